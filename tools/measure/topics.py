"""Tag suggestions: the perspective HDP against three baselines, and the sampler's speed."""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from edge import Engine
from edge.tags.analyzer import image_model
from edge.tags.sampler import Corpus, Priors, sample
from edge.tags.suggestions import words_of
from edge.tags.topics import HABIT_SHARE, TaggedPhoto, Topics, fit_topics
from tools.datasets import is_test_photo, parser_with_data, pixels_of, rows_of

Split = tuple[list[TaggedPhoto], list[TaggedPhoto]]

TOP = 5
SIMULATED_USERS = 20


def by_date(photos: list[TaggedPhoto]) -> Split:
    """Each user's earlier half, and the later."""
    own = defaultdict(list)
    for photo in photos:
        own[photo.member].append(photo)
    earlier, later = zip(*((each[: len(each) // 2], each[len(each) // 2 :]) for each in own.values()), strict=True)
    return [photo for each in earlier for photo in each], [photo for each in later for photo in each]


def flickr(data: Path, random: np.random.Generator) -> Split:
    """A random half of a photo's tags stands in for what it shows."""
    photos = []
    for row in rows_of(data / "user-tags/labels.csv"):
        if len(tags := random.permutation(row["tags"].split(";")).tolist()) > 1:
            photos.append(TaggedPhoto(row["user"], tags[: len(tags) // 2], tags[len(tags) // 2 :]))
    return by_date(photos)


def coco(data: Path, random: np.random.Generator) -> Split:
    """Each simulated user writes most of a photo's objects, and up to two of the four words of their kind of person."""
    split: Split = [], []
    with tempfile.TemporaryDirectory() as home, Engine(Path(home)) as engine:
        for row in rows_of(data / "tags/coco/photos.csv"):
            path, user = data / "tags/coco" / row["file"], int(random.integers(SIMULATED_USERS))
            tags = [name for name in row["coco_labels"].split(";") if name and random.random() < 0.7]
            tags += [f"habit {user % 5}.{word}" for word in random.choice(4, random.integers(3), replace=False)]
            words = words_of({each.name: each.score for each in image_model(engine._db).concepts(pixels_of(path))})
            split[is_test_photo(path)].extend([TaggedPhoto(str(user), words, tags)] * bool(tags and words))
    return split


def score(topics: Topics, photos: list[TaggedPhoto], habit_share: float, *, words_are_tags: bool) -> str:
    """Means over users. A tag that no training photo has is left out of the perplexity, and is a miss."""
    index = {tag: at for at, tag in enumerate(topics.tags)}
    surprise, hits = defaultdict[str, list[float]](list), defaultdict[str, list[bool]](list)
    for member, words, tags in photos:
        chances = topics.chances(member, words, habit_share)
        chances[[index[word] for word in words if words_are_tags and word in index]] = 0
        best = np.argsort(-chances)[:TOP]
        surprise[member] += [-np.log(chances[index[tag]] / chances.sum()) for tag in tags if tag in index]
        hits[member] += [tag in index and index[tag] in best for tag in tags]
    perplexity = np.exp(np.mean([np.mean(each) for each in surprise.values() if each]))
    return f"perplexity {perplexity:.1f}, top-{TOP} hits {np.mean([np.mean(each) for each in hits.values()]):.3f}"


def compare(training: list[TaggedPhoto], testing: list[TaggedPhoto], *, words_are_tags: bool) -> None:
    stored = fit_topics(training)
    full, count = Topics(stored), len(stored["shares"])
    models = {
        f"pHDP ({count} components)": (full, 0.0),
        "extended HDP": (Topics(fit_topics(training, 0)), 0.0),
        "50 fixed topics": (Topics(fit_topics(training, 0, priors=Priors(gamma=0), components=50)), 0.0),
        "the user's most frequent tags": (full, 1.0),
        "pHDP blended with those": (full, HABIT_SHARE),
    }
    for name, (topics, habit_share) in models.items():
        print(f"  {name}: {score(topics, testing, habit_share, words_are_tags=words_are_tags)}")


def speed(random: np.random.Generator) -> None:
    """Fifty planted components, each with ten words and two tags of its own."""
    planted = random.integers(50, size=10_000)
    corpus = Corpus.of(
        [
            (at % 20, 10 * each + random.integers(10, size=10), 2 * each + random.integers(2, size=3))
            for at, each in enumerate(planted)
        ]
    )
    start, state = time.perf_counter(), sample(corpus, 12, 100, components=60)
    rate = 100 * (len(corpus.words) + len(corpus.tags)) / (time.perf_counter() - start)
    print(f"Sampler: {rate / 1e6:.1f} million updates a second, with {np.count_nonzero(state.word_totals)} components")


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data, random = args.data, np.random.default_rng(args.seed)
    for name, (training, testing) in {"Flickr users": flickr(data, random), "COCO": coco(data, random)}.items():
        print(name)
        compare(training, testing, words_are_tags=name != "COCO")
    speed(random)


if __name__ == "__main__":
    main()
