"""What the two kernels compute, in plain Python that recounts everything at every step."""

import itertools

import numpy as np

_MASK = 2**64 - 1


def uniforms(state):
    while True:
        state = (state + 0x9E3779B97F4A7C15) & _MASK
        mixed = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _MASK
        yield ((mixed ^ mixed >> 31) >> 11) / 2**53


def sweep(corpus, state, priors, seed):
    """Returns the words' homes, the tags' homes, and the tables."""
    draws, words, tags, sticks = uniforms(seed), state.word_homes.copy(), state.tag_homes.copy(), state.sticks.copy()
    (vocabulary, slots), views, tables = state.word_counts.shape, state.user_counts.shape[1], np.zeros(len(sticks) - 1)
    tag_users = np.repeat(corpus.users, np.diff(corpus.tag_starts))

    def count(homes, size):
        return np.bincount(homes[homes >= 0], minlength=size)

    def pick(weights):
        return int(np.searchsorted(np.cumsum(weights), next(draws) * sum(weights), "right"))

    for photo, user in enumerate(corpus.users):
        own_words, own_tags = (range(*starts[photo : photo + 2]) for starts in (corpus.word_starts, corpus.tag_starts))
        for at in own_words:
            old, taken = words[at], count(tags[own_tags] - views, slots)
            if count(words[own_words], slots)[old] == 1 and taken[old]:
                continue
            words[at] = -1
            here, totals = count(words[own_words], slots), count(words, slots)
            if not totals[old] and priors.gamma:
                sticks[-1], sticks[old] = sticks[-1] + sticks[old], 0
            likelihood = (count(words[corpus.words == corpus.words[at]], slots) + priors.word) / (
                totals + vocabulary * priors.word
            )
            weights = (
                (sticks[:-1] > 0) * (here + priors.alpha * sticks[:-1]) * likelihood * (1 + 1 / here.clip(1)) ** taken
            )
            free = np.flatnonzero((sticks[:-1] == 0) & (totals == 0))
            words[at] = pick([*weights, *[priors.alpha * sticks[-1] / vocabulary] * bool(len(free))])
            if words[at] == slots:
                words[at], sticks[free[0]] = free[0], sticks[-1] * (1 - next(draws) ** (1 / priors.gamma))
                sticks[-1] -= sticks[free[0]]
        here = count(words[own_words], slots)
        for at in own_tags:
            tags[at] = -1
            own, by_user = (
                count(tags[own_tags], views + slots),
                count(tags[tag_users == user], views + slots)[:views] + priors.user,
            )
            by_view = (own[:views].sum() + priors.switch) * by_user / (by_user.sum() or 1)
            by_content = (own[views:].sum() + priors.switch) * here / len(own_words)
            same = count(tags[corpus.tags == corpus.tags[at]], views + slots) + priors.tag
            tags[at] = pick(
                [*by_view, *by_content] * same / (count(tags, views + slots) + len(state.tag_counts) * priors.tag)
            )
        for home in dict.fromkeys(words[own_words]):
            mass = priors.alpha * sticks[home]
            tables[home] += 1 + sum(next(draws) < mass / (mass + seated) for seated in range(1, here[home]))
    return words.tolist(), tags.tolist(), tables.tolist()


def expected_counts(answers, prior, learn, guess, slip):
    """By summing over every moment at which the skill could have been learned."""
    counts, total = np.zeros((4, 2)), 0
    for moment in range(len(answers) + 1):
        known = [at >= moment for at in range(len(answers))]
        steps = [after for before, after in itertools.pairwise(known) if not before]
        guesses, slips = (
            [answer != state for answer, state in zip(answers, known, strict=True) if state == kind]
            for kind in (False, True)
        )
        events = [known[:1], steps, guesses, slips]
        chance = np.prod(
            [
                p if event else 1 - p
                for p, each in zip((prior, learn, guess, slip), events, strict=True)
                for event in each
            ]
        )
        counts, total = counts + chance * np.array([(sum(each), len(each)) for each in events]), total + chance
    return counts / total
