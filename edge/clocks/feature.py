"""What clocks declare: two jobs that re-date photos, and the edit that corrects a camera's clock."""

from typing import Annotated

from edge.catalog.feature import EditKind, Feature, Job
from edge.clocks import timing
from edge.clocks.edits import MAX_CLOCK_OFFSET
from edge.util.checked import between

_MAX_SHIFT_S = int(MAX_CLOCK_OFFSET.total_seconds())
_Limit = Annotated[int, between(-(2**40), 2**40)] | None

CLOCKS = Feature(
    jobs=[
        Job("boot time", timing.learn_boot_start, has_work=timing.has_true_time_arrived, stage="before photos"),
        Job(
            timing.HOME_ZONE_JOB,
            timing.follow_home_zone,
            version=timing.home_zone_version,
            has_work=timing.has_photos_in_another_zone,
            stage="before photos",
        ),
    ],
    edit_kinds=[
        EditKind(
            "clock",
            describe=lambda edits: f"the clock offset of {edits[0].anchor}",
            target="name",
            value_type=tuple[Annotated[int, between(-_MAX_SHIFT_S, _MAX_SHIFT_S)], _Limit, _Limit],
            is_json=True,
            audience="sender",  # two phones may be of one model
            effect=timing.apply_offset,
        )
    ],
)
