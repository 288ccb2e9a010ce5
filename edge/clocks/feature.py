"""What clocks declare: the jobs that re-date photos, and the edits of a camera's clock and of a photo's date."""

from datetime import datetime
from typing import Annotated, Literal

from edge.catalog.edits import counted_photos, photos_with
from edge.catalog.feature import EditKind, Feature, Job
from edge.clocks import clips, timing, typed_dates
from edge.clocks.edits import MAX_CLOCK_OFFSET
from edge.clocks.store import BODY_CLOCK, MODEL_CLOCK
from edge.util.checked import between, length
from edge.util.times import DAY_S, to_seconds

_MAX_SHIFT_S = int(MAX_CLOCK_OFFSET.total_seconds())
_Shift = Annotated[int, between(-_MAX_SHIFT_S, _MAX_SHIFT_S)]
_Seconds = Annotated[int, between(to_seconds(datetime(1800, 1, 1)), to_seconds(datetime(2200, 1, 1)))]
_Offset = Annotated[int, between(-DAY_S, DAY_S)] | None
_Limit = Annotated[int, between(-(2**40), 2**40)] | None


def _clock_kind(name: str, value_type: object) -> EditKind:
    return EditKind(
        name,
        describe=lambda edits: f"the clock offset of {edits[0].anchor}",
        target="name",
        value_type=value_type,
        is_json=True,
        audience="sender",  # two phones may be of one model
        effect=timing.apply_offset,
    )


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
        Job("typed dates", run_on_photos=typed_dates.apply_dates),
        Job("clip times", run_on_photos=clips.follow_stills),
    ],
    edit_kinds=[
        _clock_kind(MODEL_CLOCK, tuple[_Shift, _Limit, _Limit]),
        _clock_kind(BODY_CLOCK, tuple[_Shift, _Limit, _Limit, Annotated[str, length(1, 200)] | None]),
        EditKind(
            typed_dates.DATE,
            describe=lambda edits: f"dating {counted_photos(edits)}",
            value_type=tuple[Literal["wall", "date", "month", "year"], _Seconds, _Offset] | None,
            is_json=True,
            subject=lambda edit: "\ndate",
        ),
    ],
    kept_photos=lambda db: photos_with(db, typed_dates.DATE),
)
