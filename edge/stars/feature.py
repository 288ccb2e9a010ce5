"""What stars declare: two kinds of edit, and that retention spares a starred photo."""

from edge.catalog.edits import counted_photos
from edge.catalog.feature import EditKind, Feature
from edge.stars.edits import STAR

STARS = Feature(
    edit_kinds=[
        EditKind(STAR.on, lambda edits: f"starring {counted_photos(edits)}", subject=STAR.subject),
        EditKind(STAR.off, lambda edits: f"unstarring {counted_photos(edits)}", subject=STAR.subject),
    ],
    kept_photos=STAR.photos,
)
