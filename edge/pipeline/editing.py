"""Turning what a person asks for into edits, after checking that it makes sense."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from edge.catalog import clocks, edits, events, observations, personal, queries, tags, timeline
from edge.catalog.database import Database
from edge.errors import UsageError
from edge.events.labels import spelled_as_known
from edge.events.neighbours import stand_in
from edge.pipeline.learning import own_labels
from edge.pipeline.reclustering import neighbours
from edge.records import LABEL_SKILL, TAG_SKILL, ClockOffset, Edit, Member
from edge.text import clean_text, tag_key
from edge.times import DAY_S, to_seconds
from edge.vision.vocabulary import find_word

MAX_TAG_CHARS = 100
MAX_TITLE_CHARS = 200
MAX_CLOCK_OFFSET = timedelta(days=36525)


def checked_text(text: str, noun: str, max_chars: int) -> str:
    if len(text) > max_chars:
        raise UsageError(f"a {noun} may have at most {max_chars} characters; this one has {len(text):,}")
    if any(unicodedata.category(letter) == "Cs" for letter in text):
        raise UsageError(
            f"the {noun} has bytes that are not text in this locale; set LANG to a UTF-8 one, such as C.UTF-8"
        )
    if not clean_text(text):
        raise UsageError(f"the {noun} is empty")
    return clean_text(text)


def _id_of(db: Database, key: int) -> str:
    return observations.stored(db, key).id


def label(db: Database, event: int, text: str | None) -> None:
    if text is None or tag_key(text) == "none":
        text = None
    else:
        text = checked_text(text, "label", MAX_TAG_CHARS)
        text = spelled_as_known(text, own_labels(db))
    anchor, before = _id_of(db, event), events.one(db, event)
    answers = (
        [personal.answer_edit(anchor, LABEL_SKILL + before.label, before.label == text)]
        if before.label and not before.lesson
        else []
    )
    edits.record(db, [Edit("label", anchor, value=text), *answers])


def deny_label(db: Database, event: int, name: str) -> None:
    """Say only that the event is not this. Unlike a label, that teaches nothing about other events."""
    name = checked_text(name, "label", MAX_TAG_CHARS)
    edits.record(db, [personal.answer_edit(_id_of(db, event), LABEL_SKILL + name, False)])


def rename(db: Database, event: int, title: str) -> None:
    edits.record(db, [Edit("title", _id_of(db, event), value=checked_text(title, "title", MAX_TITLE_CHARS))])


def split(db: Database, event: int, photo: int) -> int:
    """`photo` starts the second part. Returns the photo that ends the first."""
    members = queries.member_keys(db, event)
    if photo not in members:
        raise UsageError("that photo is not in that event")
    if photo == members[0]:
        raise UsageError("that photo already starts the event; name the first photo of the second part")
    before = members[members.index(photo) - 1]
    edits.record(db, [Edit("split", _id_of(db, before), _id_of(db, photo))])
    return before


def merge(db: Database, keys: Sequence[int]) -> None:
    first, *others = dict.fromkeys(keys)
    if not others:
        raise UsageError("name at least two different events")
    edits.record(db, [Edit("merge", _id_of(db, first), _id_of(db, other)) for other in others])


def _answers(db: Database, tag: str, photos: Sequence[int], *, was_right: bool) -> list[Edit]:
    """One for each photo that the engine was sure of. A suggestion counts only if it was right: it claimed little."""
    standing, answered = tags.tags_of(db, photos), tags.edited(db, photos)
    counting = ("sure", "likely") if was_right else ("sure",)
    claimed = [each.photo for each in personal.scores_of(db, photos) if each.tag == tag and each.standing in counting]
    open_ones = [
        key
        for key in claimed
        if tag not in answered[key] and (tag not in standing[key] or standing[key][tag].source != "file")
    ]
    return [personal.answer_edit(_id_of(db, key), TAG_SKILL + tag, was_right) for key in open_ones]


def add_tag(db: Database, name: str, photos: Sequence[int]) -> None:
    name = checked_text(name, "tag", MAX_TAG_CHARS)
    added = [Edit("tag_add", _id_of(db, photo), value=name) for photo in dict.fromkeys(photos)]
    edits.record(db, added + _answers(db, tag_key(name), photos, was_right=True))


def remove_tag(db: Database, name: str, photos: Sequence[int]) -> None:
    """A synonym will do, unless the photo has a tag that is spelled just so."""
    key = tag_key(clean_text(name))
    word = find_word(key)
    removals, scored = [], {each.photo: each.name for each in personal.scores_of(db, photos) if each.tag == key}
    for photo, standing in tags.tags_of(db, photos).items():
        if tag := standing.get(key) or (word and standing.get(word.name)):
            removals.append(Edit("tag_remove", _id_of(db, photo), value=tag.name))
        elif photo in scored:
            removals.append(Edit("tag_remove", _id_of(db, photo), value=scored[photo]))
    if not removals:
        raise UsageError(f"{'none of these photos has' if len(photos) > 1 else 'that photo lacks'} the tag {name!r}")
    edits.record(db, removals + _answers(db, key, photos, was_right=False))


def deny_tag(db: Database, name: str, photo: int) -> None:
    """Keep a tag off a photo, whether or not it has the tag now."""
    removal = Edit("tag_remove", _id_of(db, photo), value=checked_text(name, "tag", MAX_TAG_CHARS))
    edits.record(db, [removal, *_answers(db, tag_key(name), [photo], was_right=False)])


def camera_named(db: Database, camera: str) -> str:
    name = next((known.name for known in clocks.cameras(db) if tag_key(known.name) == tag_key(camera)), None)
    if name is None:
        raise UsageError(f"no photo is from a camera called {camera!r}; `edgetag clock list` shows their names")
    return name


def clock_edit(db: Database, camera: str, offset: timedelta, first: date | None, last: date | None) -> Edit:
    name = camera_named(db, camera)
    if abs(offset) > MAX_CLOCK_OFFSET or (first and last and first > last):
        raise UsageError("an offset is at most 100 years, and its first day may not come after its last")
    first_s, last_s = (to_seconds(datetime.combine(day, time())) if day else None for day in (first, last))
    shift = ClockOffset(round(offset.total_seconds()), first_s, None if last_s is None else last_s + DAY_S)
    return clocks.offset_edit(name, shift)


def remove_photos(db: Database, photos: Sequence[int]) -> None:
    doomed = set(photos)
    heirs = _heirs(db, {photo for photo in doomed if edits.anchors_an_event(db, photo)}, doomed)
    for photo in doomed:
        edits.release(db, photo, heirs.get(photo))
    disturb_around(db, doomed)
    for photo in doomed:
        observations.delete_photo(db, photo)


def disturb_around(db: Database, doomed: set[int]) -> None:
    """Before photos leave the timeline: has all that they had a part in worked out again."""
    # Events are redone as a whole, so one look at each is enough.
    affected: set[int] = set()
    for photo in doomed:
        if photo not in affected:
            affected.update(member.key for member in timeline.companions(db, [photo]))
    db.mark_pending(affected | neighbours(db, doomed))


def _heirs(db: Database, anchors: set[int], doomed: set[int]) -> dict[int, str]:
    """For each anchor, the nearest photo of its event that stays, so that the event keeps its edits."""
    members, staying = timeline.companions(db, anchors), defaultdict[int | None, list[Member]](list)
    for member in members:
        if member.key not in doomed:
            staying[member.event].append(member)
    return {
        each.key: stand_in(each, staying[each.event]).id
        for each in members
        if each.key in anchors and staying[each.event]
    }
