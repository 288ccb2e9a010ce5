"""Grouping unnamed faces. Each is compared with the groups' means, a block at a time, never with every other face."""

import numpy as np
from numpy.typing import NDArray

from edge.people.gallery import Floats
from edge.util.vectors import unit

_BLOCK = 256
NEW = -1


def _join_nearest(sums: Floats, labels: NDArray[np.int64], threshold: float) -> NDArray[np.int64]:
    """Have each row labelled `NEW` join the nearest group that is near enough, or start one.

    A label is a member's row.
    """
    labels, totals = labels.copy(), np.zeros_like(sums)
    founders = np.empty(len(sums), np.int64)
    known, inverse = np.unique(labels[labels != NEW], return_inverse=True)
    count, founders[: len(known)] = len(known), known
    np.add.at(totals, inverse, sums[labels != NEW])
    means, waiting = unit(totals), np.flatnonzero(labels == NEW)
    for rows in (waiting[start : start + _BLOCK] for start in range(0, len(waiting), _BLOCK)):
        block, before = unit(sums[rows]), count
        likeness = block @ means[:before].T
        for at, row in enumerate(rows):
            # Groups that began within this block are few, and are looked at one face at a time.
            cosines = np.concatenate([likeness[at], means[before:count] @ block[at], [threshold]])
            if (group := int(cosines.argmax())) == count:
                founders[count], count = row, count + 1
            totals[group] += sums[row]
            means[group], labels[row] = unit(totals[group]), founders[group]
    return labels


def grouped(faces: Floats, labels: NDArray[np.int64], threshold: float) -> NDArray[np.int64]:
    """Group faces, and return for each the row of some face of its group.

    Those that have a label keep together. Put the best first.
    """
    was_new = labels == NEW
    labels = _join_nearest(faces, labels, threshold)
    # A person's first two faces may be too unlike to meet, though the groups that grow from them are not.
    founders, inverse = np.unique(labels, return_inverse=True)
    sums = np.zeros((len(founders), faces.shape[1]), np.float32)
    np.add.at(sums, inverse, faces)
    order = np.argsort(-np.bincount(inverse), kind="stable")
    grown = np.bincount(inverse, was_new)[order] > 0
    merged = _join_nearest(sums[order], np.where(grown, NEW, np.arange(len(order))), threshold)
    return np.asarray(founders[order][merged][np.argsort(order)][inverse])
