"""Showing edgetag's log on stderr."""

import logging

from edge.cli.output import note, printable


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(printable(record.getMessage()))


_HANDLER = _NoteHandler()


def show_log(*, verbose: bool) -> None:
    """Show notices, such as a hub that is lost or found; with `verbose`, each step of the work too."""
    logger = logging.getLogger("edge")
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    logger.addHandler(_HANDLER)
    logger.propagate = False
