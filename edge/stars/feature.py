"""What stars declare: two kinds of edit, and that retention spares a starred photo."""

from edge.catalog.edits import counted_photos
from edge.catalog.feature import EditKind, Feature
from edge.stars.edits import SUBJECT, starred

STARS = Feature(
    edit_kinds=[
        EditKind("star", lambda edits: f"starring {counted_photos(edits)}", subject=lambda edit: SUBJECT),
        EditKind("unstar", lambda edits: f"unstarring {counted_photos(edits)}", subject=lambda edit: SUBJECT),
    ],
    kept_photos=starred,
)
