"""What originals declare: which of a camera's photos are sent, and moving a removed photo's files to the trash."""

from contextlib import suppress

from edge.catalog import jobs
from edge.catalog.database import Database
from edge.catalog.feature import Feature, Job
from edge.errors import LibraryError
from edge.originals import sending, trash
from edge.originals.folder import LibraryFolder


def _move_to_trash(db: Database, _cursor: int) -> None:
    with db.writing():
        jobs.mark_done(db, trash.MOVES)
    with suppress(LibraryError):  # the hub does it once the library's drive is back
        LibraryFolder(db.settings).catch_up(db)


ORIGINALS = Feature(
    jobs=[
        Job("notable photos", run_on_photos=sending.mark_notable),
        Job(trash.MOVES, _move_to_trash, inputs=[trash.MOVES], stage="after commit"),
    ]
)
