"""A photo's tags: the model's, under taught ones, under the file's keywords, under a person's edits."""

from collections import defaultdict
from collections.abc import Collection

from edge.catalog.database import LIST, Database, listed
from edge.records import Tag

APPLIED = "standing = 'sure' AND NOT EXISTS (SELECT 1 FROM trust WHERE skill = 'tag ' || tag AND bar > score)"
_SOURCE_ORDER = ("user", "file", "personal", "model")


def tags_of(db: Database, photos: Collection[int]) -> dict[int, dict[str, Tag]]:
    """Resolve these photos' tags, by photo and then by folded name, a person's own tags first."""
    keys = listed(photos)
    found: dict[int, dict[str, Tag]] = {photo: {} for photo in photos}
    for photo, tag, name, score in db.rows(
        f"SELECT photo, tag, name, score FROM concepts WHERE photo IN {LIST} AND +shown", keys
    ):
        found[photo][tag] = Tag(name, score, "model")
    for photo, tag, name, chance in db.rows(
        f"SELECT photo, tag, name, chance FROM personal WHERE photo IN {LIST} AND {APPLIED}", keys
    ):
        found[photo].setdefault(tag, Tag(name, chance, "personal"))
    for photo, tag, name in db.rows(
        f"SELECT photo, tag, name FROM copies JOIN keywords ON copy = key WHERE photo IN {LIST}"
        " ORDER BY missing DESC, name DESC",
        keys,
    ):
        found[photo][tag] = Tag(name, 1.0, "file")
    for photo, tag, name, kind in db.rows(
        "SELECT photo, tag, value, kind FROM ids CROSS JOIN edits ON anchor = id"
        f" WHERE photo IN {LIST} AND +tag IS NOT NULL AND NOT undone ORDER BY counter, author",
        keys,
    ):
        if kind == "tag_add":
            found[photo][tag] = Tag(name, 1.0, "user")
        else:
            found[photo].pop(tag, None)

    def rank(item: tuple[str, Tag]) -> tuple[int, float, str]:
        return _SOURCE_ORDER.index(item[1].source), -item[1].score, item[0]

    return {photo: dict(sorted(tags.items(), key=rank)) for photo, tags in found.items()}


def edited(db: Database, photos: Collection[int]) -> dict[int, set[str]]:
    """Return the folded tags that a person has added or removed."""
    found = defaultdict(set)
    select = f"SELECT photo, tag FROM ids CROSS JOIN edits ON anchor = id WHERE photo IN {LIST} AND NOT undone"
    for photo, tag in db.rows(f"{select} AND +tag IS NOT NULL", listed(photos)):
        found[photo].add(tag)
    return found


def photos_mentioning(db: Database, photos: Collection[int], tags: Collection[str]) -> set[int]:
    """Return those of these photos that may have one of these tags, from any source."""
    keys, wanted = "(SELECT value FROM json_each(?1))", "(SELECT value FROM json_each(?2))"
    sources = "concepts", "personal", "copies CROSS JOIN keywords ON copy = key", "ids CROSS JOIN edits ON anchor = id"
    selects = (f"SELECT photo FROM {source} WHERE photo IN {keys} AND +tag IN {wanted}" for source in sources)
    return set(db.column(" UNION ".join(selects), listed(photos), listed(tags)))


def suggested(db: Database, photos: Collection[int]) -> dict[int, list[Tag]]:
    """Return taught tags that are likely, but neither applied nor answered for."""
    select = f"SELECT photo, tag, name, chance FROM personal WHERE photo IN {LIST} AND standing != 'possible'"
    rows = db.rows(f"{select} AND NOT ({APPLIED}) ORDER BY score DESC, tag", listed(photos))
    found, keys = defaultdict(list), {row[0] for row in rows}
    standing, answered = (tags_of(db, keys), edited(db, keys)) if rows else ({}, {})
    for photo, tag, name, chance in rows:
        if tag not in standing[photo] and tag not in answered[photo]:
            found[photo].append(Tag(name, chance, "personal"))
    return found


def model_concepts(db: Database, photos: Collection[int]) -> dict[int, dict[str, float]]:
    found: dict[int, dict[str, float]] = defaultdict(dict)
    for photo, tag, score in db.rows(f"SELECT photo, tag, score FROM concepts WHERE photo IN {LIST}", listed(photos)):
        found[photo][tag] = score
    return found


def concepts_of(db: Database, standing: dict[int, dict[str, Tag]]) -> list[dict[str, float]]:
    """Return, for each photo in a result of `tags_of`, the scores of its tags and of the concepts too weak to show."""
    weak: dict[int, dict[str, float]] = defaultdict(dict)
    for photo, tag, score in db.rows(
        f"SELECT photo, tag, score FROM concepts WHERE photo IN {LIST} AND NOT shown", listed(standing)
    ):
        weak[photo][tag] = score
    return [weak[photo] | {key: tag.score for key, tag in tags.items()} for photo, tags in standing.items()]


def added_after(db: Database, photo: int, counter: int | None) -> set[str]:
    select = "SELECT tag FROM ids CROSS JOIN edits ON anchor = id WHERE photo = ? AND kind = 'tag_add' AND +counter > ?"
    return set(db.column(f"{select} AND NOT undone", photo, counter))


def photos_tagged(db: Database, spellings: Collection[str], unless_removed: Collection[str]) -> set[int]:
    """Return photos with any of these folded tags, except those from which a person took one of `unless_removed`."""
    tags = listed(spellings)
    machine = db.column(
        f"SELECT photo FROM concepts WHERE shown AND tag IN {LIST}"
        f" UNION SELECT photo FROM keywords JOIN copies ON key = copy WHERE tag IN {LIST}"
        f" UNION SELECT photo FROM personal WHERE tag IN {LIST} AND {APPLIED}",
        *(tags, tags, tags),
    )
    latest: dict[int, dict[str, str]] = defaultdict(dict)
    for photo, tag, kind in db.rows(
        f"SELECT photo, tag, kind FROM edits JOIN ids ON id = anchor WHERE tag IN {LIST} AND NOT undone"
        " ORDER BY counter, author",
        tags,
    ):
        latest[photo][tag] = kind
    found = set(machine) - latest.keys()
    for photo, standing in tags_of(db, latest).items():
        removed = any(latest[photo].get(tag) == "tag_remove" for tag in unless_removed)
        if "tag_add" in latest[photo].values() or (standing.keys() & spellings and not removed):
            found.add(photo)
    return found
