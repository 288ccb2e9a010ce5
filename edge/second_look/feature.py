"""What the second look declares: its analyzer, and the jobs that judge photos."""

from edge.catalog.feature import Feature, Job
from edge.catalog.large_model import SWITCH
from edge.second_look import judging
from edge.second_look.analyzer import SECOND_LOOK_ANALYZER

SECOND_LOOK = Feature(
    analyzers=[SECOND_LOOK_ANALYZER],
    jobs=[
        Job("judge all", judging.judge_all_photos, inputs=[SWITCH], version=judging.version, stage="before photos"),
        # Apart from the job above, whose new version would otherwise have every photo's event derived again.
        Job("judge", run_on_photos=judging.judge_photos),
    ],
)
