import json

import numpy as np
import pytest

from edge.errors import RejectedError
from edge.sync.wire import MAX_MESSAGE_BYTES, to_json
from edge.tags import _gibbs
from edge.tags.sampler import Corpus, Priors, first_state, sample
from edge.tags.topics import TaggedPhoto, Topics, fit_topics
from tests.support import received
from tests.tags import reference


def planted(count=600, subjects=6):
    """Each subject has five words and a tag. Each of three kinds of user has two tags that have no subject."""
    rng, photos = np.random.default_rng(0), []
    for at in range(count):
        shown, user = rng.choice(subjects, 1 + at % 2, replace=False), at % 9
        words = [f"word {each}.{rng.integers(5)}" for each in shown for _ in range(5)]
        photos.append(
            TaggedPhoto(
                f"user {user}", words, [*(f"subject {each}" for each in shown), f"habit {user % 3}.{rng.integers(2)}"]
            )
        )
    return photos


@pytest.mark.parametrize(("perspectives", "gamma"), [(2, 30), (0, 30), (0, 0)])
def test_the_kernel_equals_the_reference(perspectives, gamma):
    rng, priors = np.random.default_rng(perspectives), Priors(alpha=5, gamma=gamma)
    corpus = Corpus.of(
        [(at % 3, rng.integers(6, size=rng.integers(1, 6)), rng.integers(4, size=at % 4)) for at in range(15)]
    )
    state = first_state(corpus, perspectives, 3, rng)
    if gamma:
        state.widen()
        state.sticks = np.append(state.sticks[:-1] / 2, 0.5)
    for seed in range(6):
        state.prepare()
        expected = reference.sweep(corpus, state, priors, seed)
        _gibbs.sweep(corpus, state, priors, seed)
        assert (state.word_homes.tolist(), state.tag_homes.tolist(), state.tables.tolist()) == expected


@pytest.mark.parametrize("components", [4, 30])
def test_planted_components_and_perspectives_are_recovered_from_too_few_or_too_many(components):
    stored = fit_topics(planted(), 3, components=components)
    themes = Topics(stored).themes(5)
    large = [theme for theme, share in zip(themes, stored["shares"], strict=False) if share > 0.03]
    assert {theme.tags[0] for theme in large} == {f"subject {each}" for each in range(6)}
    assert all({word[5] for word in theme.words} == {theme.tags[0][-1]} for theme in large)
    views = [theme for theme in themes if theme.kind == "perspective"]
    assert sorted((sorted(theme.tags[:2]), theme.members) for theme in views) == [
        ([f"habit {kind}.0", f"habit {kind}.1"], [f"user {kind + 3 * n}" for n in range(3)]) for kind in range(3)
    ]


def test_a_seed_repeats_and_another_differs():
    corpus = Corpus.of([(0, [at % 7, at % 3], [at % 2]) for at in range(50)])
    first, again, other = (sample(corpus, 2, 10, seed).word_homes.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_device_folds_in_a_new_photo_for_a_member_or_a_stranger():
    stored = json.loads(json.dumps(fit_topics(planted())))
    topics = Topics(received("topics", stored))
    for member, expected in (("user 4", {"subject 2", "habit 1.0", "habit 1.1"}), ("nobody", {"subject 2"})):
        chances = topics.chances(member, ["word 2.0", "word 2.3", "never seen"])
        assert {topics.tags[at] for at in np.argsort(-chances)[: len(expected)]} == expected
    assert topics.chances("user 1", []).sum() == pytest.approx(1)
    for change in ({"tags": stored["tags"][:2]}, {"shares": [0]}, {"member_perspectives": []}):
        with pytest.raises(RejectedError):
            received("topics", stored | change)


def test_a_large_model_fits_in_a_message(monkeypatch):
    monkeypatch.setattr("edge.tags.topics.SWEEPS", 3)
    rng = np.random.default_rng(0)
    photos = [
        TaggedPhoto(
            f"{at % 20:016}",
            [f"word {n}" for n in rng.integers(400, size=12)],
            [f"{n:長>100}" for n in rng.integers(3000, size=4)],
        )
        for at in range(5000)
    ]
    assert len(to_json(fit_topics(photos))) < MAX_MESSAGE_BYTES - 2000
