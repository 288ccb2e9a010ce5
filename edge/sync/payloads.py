"""The records inside a batch, to and from JSON."""

import json
import os
from base64 import b64encode
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from edge.catalog.change_log import Direction
from edge.catalog.edits import EditName, StoredEdit
from edge.catalog.feature import Features
from edge.clocks.edits import MAX_CLOCK_OFFSET
from edge.errors import RejectedError
from edge.ingest.photo_records import HeldFile, PhotoRecord
from edge.library import Outline
from edge.people.store import XmpRegion
from edge.places.edits import MAX_RADIUS_M, MIN_RADIUS_M
from edge.records import (
    MAX_EXPOSURE_VALUE,
    MAX_FACES,
    MAX_SHOTS,
    PERSON_PATTERN,
    Analysis,
    Appearance,
    Boot,
    Box,
    Clip,
    Concept,
    Edit,
    Embedding,
    Exposure,
    Face,
    FaceModel,
    PositionSource,
    Region,
    Stamp,
    TimeSource,
)
from edge.sync import shapes
from edge.sync.shapes import Shape, fields, flag, list_of, matching, number, one_of, optional, row, text, whole
from edge.sync.wire import MAX_MESSAGE_BYTES, count
from edge.util.checked import PhotoId, checked
from edge.util.geography import valid_position
from edge.util.text import MAX_TAG_CHARS, MAX_TITLE_CHARS, clean_text, tag_key
from edge.util.times import DAY_S, to_seconds

Record = dict[str, Any]

MAX_THUMBNAIL_BYTES = 150_000
MAX_PORTRAIT_BYTES = 10_000
MAX_EMBEDDING_BYTES = 65_536
MAX_PATH_CHARS = 4096
MAX_ITEMS = 5000

_photo_id = matching(r"[0-9a-f]{32}")
_name = text(MAX_MESSAGE_BYTES)
_seconds = whole(to_seconds(datetime(1800, 1, 1)), to_seconds(datetime(2200, 1, 1)))
_side = optional(whole(1, 2**31))
_any_path = matching(rf"[^\0]{{1,{MAX_PATH_CHARS}}}")
_amount = optional(number(1e-50, MAX_EXPOSURE_VALUE))
_place = row(number(-90, 90), number(-180, 180), number(MIN_RADIUS_M, MAX_RADIUS_M))
person_id = matching(PERSON_PATTERN)
_share, _cosine, _pack = number(0, 1), number(1e-9, 1), matching(r"[0-9a-f]{12}")
_length_s = number(-1e12, 1e12)
_person_name = matching(rf"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_TAG_CHARS}}}")
_named_box = row(person_id, _person_name, *[_share] * 4)
_max_shift_s = int(MAX_CLOCK_OFFSET.total_seconds())
_clock_offset = row(whole(-_max_shift_s, _max_shift_s), *[optional(whole(-(2**40), 2**40))] * 2)


def _concept(value: Any) -> Concept:
    """Check one concept. This is written out for speed, since a photo has dozens."""
    match value:
        case [str(name), float() | int() as score, bool(shown)] if 0 <= score <= 1:
            return Concept(clean_text(name), float(score), shown)
    raise ValueError("must each be a name, a score from 0 to 1, and true or false")


_PHOTO = fields(
    id=_photo_id,
    aliases=optional(list_of(_photo_id, 0, 100)),
    time=fields(
        source=one_of(*get_args(TimeSource)),
        kind=one_of("wall", "utc", "date"),
        seconds=_seconds,
        offset_s=optional(whole(-DAY_S, DAY_S)),
    ),
    boot=optional(fields(id=_name, uptime_s=number(-1e9, 1e9), trusted=flag, start_s=optional(number(-1e9, 7e9)))),
    lat=optional(number(-90, 90)),
    lon=optional(number(-180, 180)),
    position_source=optional(one_of(*get_args(PositionSource))),
    fixed=optional(flag),
    width=_side,
    height=_side,
    camera=optional(_name),
    exposure=optional(row(_amount, optional(number(0, 1)), _amount, _amount)),
    model=optional(_name),
    tagger=optional(_name),
    concepts=optional(list_of(_concept, 0, MAX_ITEMS)),
    files=list_of(
        fields(
            path=lambda value: Path(os.fsdecode(os.fsencode(_any_path(value)))),
            hash=matching(r"[0-9a-f]{64}"),
            companion=optional(flag),
            missing=optional(flag),
            keywords=optional(list_of(_name, 0, MAX_ITEMS)),
            regions=optional(list_of(_named_box, 0, MAX_ITEMS)),
        ),
        1,
        MAX_ITEMS,
    ),
    embedding=optional(fields(model=_name, scale=number(0, 1e30), values=shapes.base64(MAX_EMBEDDING_BYTES))),
    thumbnail=optional(shapes.base64(MAX_THUMBNAIL_BYTES, b"\xff\xd8\xff")),
    appearance=optional(row(matching("[0-9a-f]{128}"), _share)),
    clip=optional(
        row(
            _length_s,
            optional(_share),
            list_of(row(count, _length_s, optional(one_of("cut", "gradual"))), 0, MAX_SHOTS),
        )
    ),
    face_model=optional(row(_pack, _cosine, _cosine)),
    faces=optional(
        list_of(
            row(*[_share] * 5, shapes.base64(1024), shapes.base64(MAX_PORTRAIT_BYTES, b"\xff\xd8\xff")), 0, MAX_FACES
        )
    ),
    age_s=optional(number(-1e12, 1e12)),
)
_EDIT = fields(
    counter=count,
    author=matching(r"[A-Za-z0-9.]{1,64}"),
    part=count,
    edit=text(64),
    anchor=_name,
    other=optional(_photo_id),
    value=optional(_name),
    undone=optional(flag),
    seal=optional(matching(r"[0-9a-f]{32}")),
    aliases=optional(list_of(row(_photo_id, _photo_id), 0, 2)),
    stand_ins=optional(list_of(row(_photo_id, optional(_photo_id)), 0, 2)),
)
_REMOVAL = fields(id=_photo_id, by_hub=optional(flag))
_EVENT = fields(id=_photo_id, title=optional(text(2 * MAX_TITLE_CHARS)), end=optional(text(32)))

_RECORDS: dict[Direction, dict[str, Shape]] = {
    "up": {"photo": _PHOTO, "edit": _EDIT, "removal": _REMOVAL, "return": fields(id=_photo_id), "event": _EVENT},
    "down": {"edit": _EDIT, "removal": _REMOVAL, "learned": fields(name=text(200), content=shapes.anything)},
}


def checked_record(value: object, direction: Direction) -> Record:
    return shapes.checked(value, "kind", _RECORDS[direction], "malformed")


def photo_record(photo_record: PhotoRecord, age_s: float | None) -> Record:
    analysis, boot = photo_record.analysis, photo_record.boot
    record = {
        "kind": "photo",
        "id": photo_record.ids[0],
        "aliases": photo_record.ids[1:],
        "time": vars(photo_record.stamp),
        "boot": boot and boot._asdict() | {"trusted": bool(boot.trusted), "start_s": photo_record.boot_start_s},
        **(photo_record.position._asdict() if photo_record.position else {}),
        "position_source": photo_record.position_source,
        "fixed": photo_record.fixed,
        "width": photo_record.width,
        "height": photo_record.height,
        "camera": photo_record.camera,
        "exposure": photo_record.exposure,
        "model": analysis.model,
        "tagger": analysis.tagger,
        "concepts": analysis.concepts,
        "files": [
            {
                "path": str(file.path),
                "hash": file.image_hash.hex(),
                "companion": file.is_companion,
                "missing": file.missing,
                "keywords": file.keywords,
                "regions": [(person, name, *box) for person, (name, box) in file.regions],
            }
            for file in photo_record.files
        ],
        "age_s": None if age_s is None else round(age_s),
    }
    if analysis.embedding and analysis.thumbnail:
        record["embedding"] = vars(analysis.embedding) | {"values": b64encode(analysis.embedding.values).decode()}
        record["thumbnail"] = b64encode(analysis.thumbnail).decode()
        record["appearance"] = analysis.appearance and (analysis.appearance.colours.hex(), analysis.appearance.quality)
        record["clip"] = analysis.clip
    if analysis.face_model:
        record["face_model"] = analysis.face_model
        record["faces"] = [
            (*box, quality, b64encode(vector).decode(), b64encode(jpeg).decode())
            for box, quality, vector, jpeg in analysis.faces
        ]
    return record


def photo_record_from(record: Record) -> PhotoRecord:
    boot, position = record["boot"], valid_position(record["lat"], record["lon"])
    concepts = {tag_key(concept.name): concept for concept in record["concepts"] or () if concept.name}
    embedding = record["embedding"] and Embedding(**record["embedding"])
    return PhotoRecord(
        ids=tuple(dict.fromkeys([record["id"], *(record["aliases"] or ())])),
        stamp=Stamp(**record["time"]),
        boot=boot and Boot(boot["id"], boot["uptime_s"], boot["trusted"]),
        boot_start_s=boot and boot["start_s"],
        position=position,
        position_source=(record["position_source"] or "file") if position else None,
        fixed=bool(record["fixed"]),
        width=record["width"],
        height=record["height"],
        camera=record["camera"] or None,
        exposure=Exposure(*record["exposure"] or ()),
        analysis=Analysis(
            record["model"] or "",
            record["tagger"] or "",
            embedding,
            record["thumbnail"],
            (*concepts.values(),),
            record["face_model"] and FaceModel(*record["face_model"]),
            tuple(Face(Box(*face[:4]), *face[4:]) for face in record["faces"] or ()),
            record["appearance"] and Appearance(bytes.fromhex(record["appearance"][0]), record["appearance"][1]),
            record["clip"] and Clip.from_list(record["clip"]),
        ),
        files=tuple(
            HeldFile(
                file["path"],
                bytes.fromhex(file["hash"]),
                bool(file["companion"]),
                bool(file["missing"]),
                tuple(filter(None, file["keywords"] or ())),
                tuple(XmpRegion(person, Region(name, Box(*box))) for person, name, *box in file["regions"] or ()),
            )
            for file in record["files"]
        ),
    )


def edit_record(stored: StoredEdit) -> Record:
    edit = stored.edit
    content = {"edit": edit.kind, "anchor": edit.anchor, "other": edit.other, "value": edit.value}
    return {"kind": "edit", **stored.name._asdict(), **content, "undone": stored.undone, "seal": stored.seal}


def edit_from(record: Record, features: Features) -> StoredEdit:
    edit = Edit(record["edit"], record["anchor"], record["other"], record["value"])
    kind = features.edit_kinds.get(edit.kind)
    if not kind:
        raise RejectedError(f"a `{edit.kind}` edit, which this release does not know")
    try:
        checked(edit.anchor, kind.name_type if kind.target == "name" else PhotoId)
        checked(edit.other, PhotoId if kind.target == "two photos" else None)
        checked(json.loads(edit.value or "null") if kind.is_json else edit.value, kind.value_type)
    except (ValueError, RecursionError):
        raise RejectedError(f"malformed: the anchor or the value of a `{edit.kind}` edit") from None
    name = EditName(record["counter"], record["author"], record["part"])
    return StoredEdit(name, edit, bool(record["undone"]), seal=record["seal"])


def event_record(event_id: str, outline: Outline | None) -> Record:
    if outline is None:
        return {"kind": "event", "id": event_id, "gone": True}
    return (
        {"kind": "event"}
        | outline.event.as_json()
        | {"photos": outline.photo_count, "title": outline.plain_title, "people": []}
    )
