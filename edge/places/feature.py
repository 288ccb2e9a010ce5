"""What places declare: the edit that names a place, and the job that has the events there derived again."""

from typing import Annotated

from edge.catalog.feature import EditKind, Feature, Job
from edge.places import sharing
from edge.places import store as place_store
from edge.places.edits import MAX_RADIUS_M, MIN_RADIUS_M
from edge.util.checked import Name, between

_Circle = tuple[
    Annotated[float, between(-90, 90)],
    Annotated[float, between(-180, 180)],
    Annotated[float, between(MIN_RADIUS_M, MAX_RADIUS_M)],
]

PLACES = Feature(
    jobs=[Job("named places", place_store.follow_edits, inputs=["edit place"], stage="before photos")],
    edit_kinds=[
        EditKind(
            "place",
            describe=lambda edits: f"{'naming' if edits[-1].value else 'removing'} the place {edits[0].anchor}",
            target="name",
            name_type=Name,
            value_type=_Circle | None,
            is_json=True,
            audience="household",
            is_for_device=sharing.is_for_device,
        )
    ],
)
