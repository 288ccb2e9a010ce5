# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""One sweep of the sampler in edge.tags.sampler, which explains the model. tests/tags has the same in plain Python."""

from libc.math cimport pow
from libc.stdint cimport int32_t, uint64_t


cdef inline double uniform(uint64_t *state) noexcept nogil:
    """SplitMix64, so that a seed means the same on every machine."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t mixed = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return ((mixed ^ (mixed >> 31)) >> 11) / 9007199254740992.0


cdef inline int pick(const double *cumulative, int count, uint64_t *state) noexcept nogil:
    cdef double target = uniform(state) * cumulative[count - 1]
    cdef int chosen = 0
    while chosen < count - 1 and cumulative[chosen] <= target:
        chosen += 1
    return chosen


def sweep(corpus, state, priors, uint64_t seed):
    cdef const int32_t[::1] words = corpus.words, word_starts = corpus.word_starts
    cdef const int32_t[::1] tags = corpus.tags, tag_starts = corpus.tag_starts, users = corpus.users
    cdef int32_t[::1] word_homes = state.word_homes, tag_homes = state.tag_homes
    cdef int32_t[:, ::1] word_counts = state.word_counts, tag_counts = state.tag_counts, user_counts = state.user_counts
    cdef int32_t[::1] word_totals = state.word_totals, tag_totals = state.tag_totals, tables = state.tables
    cdef int32_t[::1] words_here = state.words_here, tags_here = state.tags_here
    cdef double[::1] sticks = state.sticks, cumulative = state.cumulative
    cdef double alpha = priors.alpha, gamma = priors.gamma, word_prior = priors.word, tag_prior = priors.tag
    cdef double switch_prior = priors.switch, user_prior = priors.user
    cdef double all_words = word_prior * word_counts.shape[0], all_tags = tag_prior * tag_counts.shape[0]
    # A tag's home is one of the first `views` columns if it is a perspective, and else `views` plus a component.
    cdef int views = user_counts.shape[1], slots = word_totals.shape[0]
    cdef int photo, at, word, tag, user, home, k, free, length, by_view, by_content, user_total, seated
    cdef double total, weight

    with nogil:
        tables[:] = 0
        for photo in range(users.shape[0]):
            user, length = users[photo], word_starts[photo + 1] - word_starts[photo]
            by_view = by_content = 0
            for at in range(word_starts[photo], word_starts[photo + 1]):
                if word_homes[at] >= 0:
                    words_here[word_homes[at]] += 1
            for at in range(tag_starts[photo], tag_starts[photo + 1]):
                if tag_homes[at] >= views:
                    tags_here[tag_homes[at] - views] += 1
                    by_content += 1
                elif tag_homes[at] >= 0:
                    by_view += 1

            for at in range(word_starts[photo], word_starts[photo + 1]):
                word, home = words[at], word_homes[at]
                if home >= 0:
                    if words_here[home] == 1 and tags_here[home]:
                        continue  # a tag has taken its component from this word alone
                    words_here[home] -= 1
                    word_counts[word, home] -= 1
                    word_totals[home] -= 1
                    if not word_totals[home] and gamma:
                        sticks[slots] += sticks[home]
                        sticks[home] = 0
                total, free = 0, -1
                for k in range(slots):
                    if sticks[k] > 0:
                        weight = (words_here[k] + alpha * sticks[k]) * (word_counts[word, k] + word_prior)
                        weight /= word_totals[k] + all_words
                        if tags_here[k]:
                            weight *= pow(1 + 1.0 / words_here[k], tags_here[k])
                        total += weight
                    elif free < 0 and not word_totals[k]:
                        free = k
                    cumulative[k] = total
                cumulative[slots] = total + alpha * sticks[slots] / word_counts.shape[0]
                home = pick(&cumulative[0], slots + (free >= 0), &seed)
                if home == slots:
                    home = free
                    sticks[home] = sticks[slots] * (1 - pow(uniform(&seed), 1 / gamma))
                    sticks[slots] -= sticks[home]
                word_homes[at] = home
                words_here[home] += 1
                word_counts[word, home] += 1
                word_totals[home] += 1

            for at in range(tag_starts[photo], tag_starts[photo + 1]):
                tag, home = tags[at], tag_homes[at]
                if home >= 0:
                    tag_counts[tag, home] -= 1
                    tag_totals[home] -= 1
                    if home < views:
                        user_counts[user, home] -= 1
                        by_view -= 1
                    else:
                        tags_here[home - views] -= 1
                        by_content -= 1
                total, user_total = 0, 0
                for k in range(views):
                    user_total += user_counts[user, k]
                for k in range(views + slots):
                    if k < views:
                        weight = (by_view + switch_prior) * (user_counts[user, k] + user_prior)
                        weight /= user_total + views * user_prior
                        total += weight * (tag_counts[tag, k] + tag_prior) / (tag_totals[k] + all_tags)
                    elif words_here[k - views]:
                        weight = (by_content + switch_prior) * words_here[k - views] / length
                        total += weight * (tag_counts[tag, k] + tag_prior) / (tag_totals[k] + all_tags)
                    cumulative[k] = total
                home = tag_homes[at] = pick(&cumulative[0], views + slots, &seed)
                tag_counts[tag, home] += 1
                tag_totals[home] += 1
                if home < views:
                    user_counts[user, home] += 1
                    by_view += 1
                else:
                    tags_here[home - views] += 1
                    by_content += 1

            # The tables of the Chinese restaurant franchise, from which the sticks are drawn anew.
            for at in range(word_starts[photo], word_starts[photo + 1]):
                home = word_homes[at]
                for seated in range(words_here[home]):
                    tables[home] += not seated or uniform(&seed) * (alpha * sticks[home] + seated) < alpha * sticks[home]
                words_here[home] = tags_here[home] = 0
