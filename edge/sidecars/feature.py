"""What sidecars declare: the job that marks them to be written again, and erases forgotten people from them."""

from edge.catalog import files, jobs
from edge.catalog.database import Database
from edge.catalog.feature import Feature, Job
from edge.people import forgetting
from edge.sidecars.forgetting import erase_from_sidecars


def _erase_forgotten(db: Database, _cursor: int) -> None:
    with db.writing():
        jobs.mark_done(db, "sidecars")
        forgetting.write_list(db)
        erase_from_sidecars(db)


SIDECARS = Feature(
    jobs=[
        Job(
            "sidecars",
            _erase_forgotten,
            files.mark_sidecars_due,
            inputs=["erased people", "forgotten list"],
            stage="after commit",
        )
    ]
)
