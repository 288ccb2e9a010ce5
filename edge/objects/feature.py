"""What objects declare: their analyzer, and the edits that set empty frames aside."""

from edge.catalog.edits import counted_photos
from edge.catalog.feature import EditKind, Feature
from edge.objects.analyzer import OBJECT_ANALYZER
from edge.objects.edits import ASIDE

OBJECTS = Feature(
    analyzers=[OBJECT_ANALYZER],
    edit_kinds=[
        EditKind(ASIDE.on, lambda edits: f"setting {counted_photos(edits)} aside", subject=ASIDE.subject),
        EditKind(ASIDE.off, lambda edits: f"bringing {counted_photos(edits)} back", subject=ASIDE.subject),
    ],
)
