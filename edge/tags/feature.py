"""What tags declare: the image analyzer, the jobs of custom tags and of trust, and the edits of tags."""

import json
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from edge.catalog.edits import counted_photos, photos_with
from edge.catalog.feature import EditKind, Feature, Job
from edge.records import Edit
from edge.tags import by_name, custom
from edge.tags.analyzer import IMAGE_ANALYZER
from edge.tags.custom_store import LABEL_SKILL
from edge.tags.learned import LEARNED_KINDS
from edge.util.checked import Name, length
from edge.util.text import MAX_TAG_CHARS, tag_key
from edge.util.wording import short_id


def _describe_removal(edits: Sequence[Edit]) -> str:
    names = ", ".join(dict.fromkeys(f'"{edit.value}"' for edit in edits))
    return f"removing {names} from {counted_photos(edits)}"


def _tag_in(edit: Edit) -> str:
    return tag_key(edit.value or "")


def _subject_of_answer(edit: Edit) -> str | None:
    """Return a line break, which no tag has, for an answer about a tag. One about a label belongs to the event."""
    skill, _ = json.loads(edit.value or "")
    return None if skill.startswith(LABEL_SKILL) else "\n"


TAGS = Feature(
    analyzers=[IMAGE_ANALYZER],
    jobs=[
        Job(
            "tags",
            custom.tag_all_photos,
            custom.tag_photos,
            inputs=["learned tag", "received tag", "learned named-tag"],
        ),
        Job("trust", custom.update_trust, inputs=["edit answer", "learned tracing", "received tracing"]),
    ],
    edit_kinds=[
        EditKind(
            "tag_add",
            describe=lambda edits: f'adding "{edits[0].value}" to {counted_photos(edits)}',
            value_type=Name,
            subject=_tag_in,
        ),
        # A keyword of any length can be removed.
        EditKind("tag_remove", _describe_removal, value_type=Annotated[str, Meta(min_length=1)], subject=_tag_in),
        EditKind(
            "answer",
            describe=lambda edits: f"saying what event {short_id(edits[0].anchor)} is not",
            value_type=tuple[Annotated[str, length(0, 2 * MAX_TAG_CHARS)], bool],
            is_json=True,
            subject=_subject_of_answer,
        ),
        by_name.edit_kind("tag"),
    ],
    learned_kinds=LEARNED_KINDS,
    kept_photos=lambda db: photos_with(db, "tag_add"),
)
