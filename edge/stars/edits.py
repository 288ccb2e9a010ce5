"""Starring and unstarring photos, as edits."""

from edge.catalog.marks import Mark

STAR = Mark(on="star", off="unstar")
