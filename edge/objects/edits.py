"""Setting photos aside and bringing them back, as edits. One that is set aside is in no event, listing or search."""

from edge.catalog.marks import Mark

ASIDE = Mark(on="set_aside", off="bring_back")
