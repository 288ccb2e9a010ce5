"""What a release accepts in sync. Peers tell each other, so that neither sends what the other would lose."""

from edge.catalog.feature import Features

# Raise this when a record that was rejected would now be accepted: peers then send their rejected records again.
REVISION = 1

# The fields of a photo's record that the first release passes over, such as the camera's serial number.
PHOTO_DETAILS = "photo details"

_RECORD_KINDS = ("photo", "removal", "return", "event")
_FIRST_EDITS = "label title split merge tag_add tag_remove face face_not face_erase answer clock place faces forget"

# What a peer accepts that does not say.
FIRST_ACCEPTED = (
    *_RECORD_KINDS,
    *(f"edit {kind}" for kind in _FIRST_EDITS.split()),
    *(f"learned {kind}" for kind in ("lesson", "event-classifier", "face-engine", "tag", "topics", "tracing")),
    *("analysis sight", "analysis faces"),
)


def accepted_by(features: Features) -> list[str]:
    """List all that a catalog with these features accepts."""
    return [
        f"revision {REVISION}",
        PHOTO_DETAILS,
        *_RECORD_KINDS,
        *(f"edit {kind}" for kind in features.edit_kinds),
        *(f"learned {kind}" for kind in features.learned_kinds),
        *(f"analysis {name}" for name in features.analyzers),
    ]
