"""The records inside a batch, but for photos, which are in `photo_payloads`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Struct

from edge.catalog.edits import EditName, StoredEdit
from edge.catalog.feature import Features
from edge.errors import RejectedError
from edge.library import EventOutline
from edge.records import Edit
from edge.util.checked import Count, Line, PhotoId, checked, length, matching
from edge.util.text import clean_text

Record = dict[str, Any]  # as it is sent. The classes below are records as they are received


@contextmanager
def rejecting() -> Iterator[None]:
    """Reject a record if the block's checks find it malformed."""
    try:
        yield
    except ValueError as error:
        raise RejectedError(f"malformed: {error}") from None


class EditPayload(Struct, tag_field="kind", tag="edit"):
    counter: Count
    author: Annotated[str, matching(r"[A-Za-z0-9.]{1,64}")]
    part: Count
    edit: Annotated[str, matching(r"[a-z_]{1,64}")]
    anchor: str
    other: PhotoId | None = None
    value: str | None = None
    undone: bool | None = None
    seal: Annotated[str, matching(r"[0-9a-f]{32}")] | None = None
    aliases: Annotated[list[tuple[PhotoId, PhotoId]], length(0, 2)] | None = None
    stand_ins: Annotated[list[tuple[PhotoId, PhotoId | None]], length(0, 2)] | None = None

    def to_edit(self, features: Features) -> StoredEdit:
        """Check the anchors and the value against the edit's kind, or raise `ValueError`."""
        edit = Edit(self.edit, clean_text(self.anchor), self.other, self.value and clean_text(self.value))
        kind = features.edit_kinds.get(edit.kind)
        if not kind:
            raise ValueError(f"a `{edit.kind}` edit, which this release does not know")
        try:
            checked(edit.anchor, kind.name_type if kind.target == "name" else PhotoId)
            checked(edit.other, PhotoId if kind.target == "two photos" else None)
            checked(json.loads(edit.value or "null") if kind.is_json else edit.value, kind.value_type)
        except (ValueError, RecursionError):
            raise ValueError(f"the anchors or the value of a `{edit.kind}` edit") from None
        return StoredEdit(
            EditName(self.counter, self.author, self.part), edit, bool(self.undone), hub_signature=self.seal
        )


class RemovalPayload(Struct, tag_field="kind", tag="removal"):
    id: PhotoId
    by_hub: bool | None = None


class ReturnPayload(Struct, tag_field="kind", tag="return"):
    id: PhotoId


class EventPayload(Struct, tag_field="kind", tag="event"):
    id: PhotoId
    title: Annotated[str, length(0, 400)] | None = None
    end: Annotated[str, length(0, 32)] | None = None


class LearnedPayload(Struct, tag_field="kind", tag="learned"):
    name: Line
    content: Any = None

    def checked_content(self, features: Features) -> object:
        """Check the content against its kind, or raise `ValueError`. That of an unknown name is passed over."""
        kind = features.learned_kinds.get(self.name.partition(" ")[0])
        if not kind or self.content is None or not re.fullmatch(kind.name + kind.rest_of_name, self.name, re.ASCII):
            return None
        return kind.check(self.content)


def edit_record(stored: StoredEdit) -> Record:
    edit = stored.edit
    content = {"edit": edit.kind, "anchor": edit.anchor, "other": edit.other, "value": edit.value}
    return {"kind": "edit", **stored.name._asdict(), **content, "undone": stored.undone, "seal": stored.hub_signature}


def event_record(event_id: str, outline: EventOutline | None) -> Record:
    """Return an event's record, without the names of its people."""
    if outline is None:
        return {"kind": "event", "id": event_id, "gone": True}
    summary = {"photos": outline.photo_count, "title": outline.plain_title, "people": []}
    return {"kind": "event"} | outline.event.as_json() | summary
