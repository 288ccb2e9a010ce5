"""What search declares: the job that notes which photos have changed, for the index that a process keeps."""

from edge.catalog.feature import Feature, Job
from edge.search import store

SEARCH = Feature(
    jobs=[Job("search", run_on_photos=store.note_changes)],
    before_removal=lambda db, photo: store.note_changes(db, [photo]),
)
