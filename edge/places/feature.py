"""What places declare: the edits that name a place and that give a photo a position, and the jobs that follow them."""

from typing import Annotated

from edge.catalog.edits import counted_photos, photos_with
from edge.catalog.feature import EditKind, Feature, Job
from edge.places import sharing, typed_positions
from edge.places import store as place_store
from edge.places.edits import MAX_RADIUS_M, MIN_RADIUS_M
from edge.util.checked import Name, between

_Lat = Annotated[float, between(-90, 90)]
_Lon = Annotated[float, between(-180, 180)]
_Circle = tuple[_Lat, _Lon, Annotated[float, between(MIN_RADIUS_M, MAX_RADIUS_M)]]

PLACES = Feature(
    jobs=[
        Job("named places", place_store.follow_edits, inputs=["edit place"], stage="before photos"),
        Job("typed positions", run_on_photos=typed_positions.apply_positions),
    ],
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
        ),
        EditKind(
            typed_positions.POSITION,
            describe=lambda edits: f"placing {counted_photos(edits)}",
            value_type=tuple[_Lat, _Lon] | None,
            is_json=True,
            subject=lambda edit: "\nposition",
        ),
    ],
    kept_photos=lambda db: photos_with(db, typed_positions.POSITION),
)
