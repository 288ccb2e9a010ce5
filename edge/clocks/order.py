"""Putting photos and events in the order in which they happened, where clocks have jumped back."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")

# SQL for a photo's instant, if its clock and its zone are known.
UTC_S = "iif(clock = 'set', wall_s - offset_s, NULL)"


def as_happened(items: Sequence[Item], when: Callable[[Item], tuple[int, int | None, bool]]) -> list[Item]:
    """Reorder items that are sorted by local time, so that their instants run forward.

    The two differ in the repeated hour in autumn, and after a flight to the west. An item without a known zone moves
    with the nearest one that has one, but never passes another of its own sort.

    `when` gives an item's local time, its instant, and whether it is from a camera that is carried. A fixed one stays
    at home, so its zone says nothing about the travellers'.
    """
    local, utc, carried = np.array([when(item) for item in items], np.float64).reshape(-1, 3).T
    is_known = ~np.isnan(utc)
    if np.all(np.diff(utc[is_known]) >= 0):
        return list(items)
    guides = np.flatnonzero(is_known & (carried == 1))
    guides = guides if len(guides) else np.flatnonzero(is_known)
    halfway = (local[guides][1:] + local[guides][:-1]) / 2
    nearest = guides[np.searchsorted(halfway, local[~is_known])]
    utc[~is_known] = np.maximum.accumulate(local[~is_known] + (utc - local)[nearest])
    return [items[at] for at in np.argsort(utc, kind="stable")]
