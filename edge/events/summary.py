"""What an event is mostly of: its typical tags, and the photos that show them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from edge.records import Tag
from edge.util.text import tag_key
from edge.vision.vocabulary import TRUE_OF_MOST_PHOTOS, event_subjects, words

MAX_EVENT_TAGS = 5
MIN_TAG_SHARE = 0.1
COVERS = 3
SUBJECT_SCORE = 0.7  # from which a photo's tag counts towards its event's subject
MAX_CLASSES_IN_TITLE = 3
_TYPICAL_WEIGHT = 0.04
# What classifiers call a picture that shows none of their classes.
_NO_CLASS = frozenset(["background", "blank", "empty", "negative", "none", "nothing", "other", "unknown"])


def typical_tags(photos: Iterable[Mapping[str, Tag]], parents: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Return the commonest tags, leaving out a parent where a more exact word says the same."""
    votes: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    count = 0
    for photo in photos:
        count += 1
        implied = {parent for key in photo for parent in parents.get(key, ())}
        for key, tag in photo.items():
            if tag.source != "model" or not (key in implied or key in TRUE_OF_MOST_PHOTOS):
                votes[key] += round(100 * tag.score)
                spelling.setdefault(key, tag.name)
    ranked = sorted(votes, key=lambda key: (-votes[key], key))[:MAX_EVENT_TAGS]
    return tuple(spelling[key] for key in ranked if votes[key] >= 100 * MIN_TAG_SHARE * count)


def subject_of(photos: Collection[Mapping[str, Tag]]) -> str | None:
    """Return the occasion or the pastime that an event is surely of, such as "wedding". The more exact word wins."""
    subjects = set(event_subjects())
    counts = Counter(key for photo in photos for key in photo.keys() & subjects if photo[key].score >= SUBJECT_SCORE)
    needed = 2 if len(photos) <= 4 else max(3, len(photos) / 3)  # at a wedding, many photos show only guests
    sure = [key for key, count in counts.items() if count >= needed]
    return max(sure, key=lambda key: (len(words()[key].ancestors), counts[key], key), default=None)


def main_classes(photos: Collection[Mapping[str, Tag]], parents: Mapping[str, Sequence[str]]) -> list[str]:
    """Return what a user's own classifier has mostly seen in these photos, the commonest first."""
    telling = [
        {key: tag for key, tag in photo.items() if tag.source == "model" and key.strip("_ ") not in _NO_CLASS}
        for photo in photos
    ]
    return list(typical_tags(filter(None, telling), parents)[:MAX_CLASSES_IN_TITLE])


def covers_of(
    photos: Mapping[str, Mapping[str, Tag]], typical: Sequence[str], quality: Mapping[str, float]
) -> tuple[str, ...]:
    """Choose an event's covers: the best shot of each third, so that a burst gives only one.

    `photos` is by id, in order of time. Showing what the event is mostly of counts for a little as well.
    """
    wanted = [tag_key(name) for name in typical]
    quality = {
        name: quality[name] + _TYPICAL_WEIGHT * sum(tags[key].score for key in wanted if key in tags)
        for name, tags in photos.items()
    }
    ids = list(photos)
    thirds = (ids[len(ids) * third // COVERS : len(ids) * (third + 1) // COVERS] for third in range(COVERS))
    best = [max(third, key=quality.__getitem__) for third in thirds if third]
    return tuple(sorted(best, key=lambda name: -quality[name]))
