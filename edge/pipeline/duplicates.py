"""Grouping copies and bursts. Each photo is proposed once and each pair checked once, and a kill loses one batch."""

import time
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from edge.catalog import finding, observations
from edge.catalog.database import Database
from edge.records import OnProgress, Photo
from edge.search import twins

BATCH_PAIRS = 50


class Duplicates(NamedTuple):
    groups: list[list[Photo]]  # each with its best first
    is_complete: bool


def propose(db: Database, deadline: float = np.inf) -> bool:
    """Returns whether it got to the end."""
    for model in finding.sketched_models(db):
        with db.reading():
            serials, photos, looks = finding.sketches(db, model, with_colours=True)
        mark = f"twins {model}"
        for stop, pairs in twins.candidates(looks, int(np.searchsorted(serials, int(db.meta(mark) or 0), "right"))):
            with db.writing():
                finding.add_candidates(db, [(int(photos[one]), int(photos[other])) for one, other in pairs])
                db.set_meta(mark, str(serials[stop - 1]))
            if time.monotonic() > deadline:
                return False
    return True


def verify(db: Database, on_progress: OnProgress, deadline: float = np.inf) -> bool:
    total, done = finding.unverified_count(db), 0
    while pairs := finding.unverified(db, BATCH_PAIRS):
        if time.monotonic() > deadline:
            return False
        pictures = {key: observations.thumbnail(db, key) for pair in pairs for key in pair}
        verdicts = [
            (bool((a := pictures[one]) and (b := pictures[other]) and twins.are_copies(a, b)), one, other)
            for one, other in pairs
        ]
        with db.writing():
            finding.set_verdicts(db, verdicts)
        on_progress(done := done + len(pairs), max(total, done))
    return True


def stacks(db: Database, among: Collection[int] | None = None) -> list[list[int]]:
    """Within `among`, only bursts. The largest comes first and, among those of one size, the best shot."""
    bursts = list(twins.burst_pairs(twins.Frame(*row) for row in finding.burst_frames(db, among, twins.BURST_GAP_S)))
    copies = finding.copy_pairs(db) if among is None else []
    groups = twins.connected(bursts + copies)
    merit = finding.merits(db, [key for group in groups for key in group])
    return [
        sorted(group, key=lambda key: (-merit[key].pixels, -merit[key].quality, key))
        for group in sorted(groups, key=min)
    ]
