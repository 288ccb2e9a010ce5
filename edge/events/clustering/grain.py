"""Choosing the grain: whether an owner's events are single outings, long ones, or whole days.

Each day is clustered into outings by itself, and gives its evidence. Merges, splits and album folders vote. Without
enough votes, an owner whose days seldom have several outings gets long ones: a second outing is then mostly what came
after a pause in the first.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edge.events.clustering.joining import Grain
from edge.events.clustering.stream import Points, cluster
from edge.util.times import HOUR_S

MIN_TELLING_DAYS = 6  # with more than one photo
MAX_SPLIT_SHARE = 0.35  # of those days, for long outings
DAYS_VOTES, OUTINGS_VOTES = 2, -2
# A merge across a shorter pause may only mend a near miss, and a split inside an outing may be for any reason.
CLEAR_PAUSE_S, WEAK_VOTE = 2 * HOUR_S, 0.5
_CAMERAS_FOLDER = re.compile(r"\d{3}\w{5}")  # such as 100CANON
_PART_OF_A_DATE = re.compile(r"\d+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")


class DayEvidence(NamedTuple):
    """What one day says of the grain."""

    is_telling: bool
    is_split: bool  # into several outings
    vote: float  # of its merges and splits: above 0 for days, and below for outings
    folders: list[str]  # all that its photos are in
    albums: list[str]  # the main folders of its outings


def _vote_of_edits(points: Points, labels: Sequence[int], edits: Iterable[tuple[str, int, int]]) -> float:
    group_of, vote = {label: label for label in labels}, 0.0
    for kind, one, other in edits:
        if kind == "split":
            vote = min(vote, -WEAK_VOTE if labels[one] == labels[other] else -1)
        else:
            kept, gone = group_of[labels[one]], group_of[labels[other]]
            group_of = {label: kept if group == gone else group for label, group in group_of.items()}
    if vote or len(group_of) == 1 or len(set(group_of.values())) > 1:
        return vote
    return 1 if np.diff(points.moment).max() >= CLEAR_PAUSE_S else WEAK_VOTE


def evidence_of(points: Points, folders: Sequence[str], edits: Iterable[tuple[str, int, int]]) -> DayEvidence:
    """Sum up a day from its photos, their folders, and each "merge" or "split" with its two photos' indices."""
    labels = cluster(points).labels.tolist()
    counts = Counter(zip(labels, folders, strict=True))
    main_folder = {
        label: folder for (label, folder), _ in sorted(counts.items(), key=lambda each: (each[1], each[0][1]))
    }
    return DayEvidence(
        len(labels) > 1,
        len(main_folder) > 1,
        _vote_of_edits(points, labels, edits),
        sorted(set(folders)),
        sorted(set(main_folder.values())),
    )


def _is_album(folder: str, days_in_folder: int) -> bool:
    """Whether a person has made a folder for one occasion. An importer's is named by its date, or holds many days."""
    name = folder.rpartition("/")[2]
    if days_in_folder != 1 or _CAMERAS_FOLDER.fullmatch(name):
        return False
    return sum(map(str.isalpha, _PART_OF_A_DATE.sub("", name.lower()))) >= 2


def choose_grain(days: Sequence[DayEvidence], max_split_share: float = MAX_SPLIT_SHARE) -> Grain:
    days_in = Counter(folder for day in days for folder in day.folders)
    votes = sum(day.vote for day in days)
    for day in (day for day in days if day.is_split and not day.vote):
        if all(_is_album(folder, days_in[folder]) for folder in day.albums):
            votes += WEAK_VOTE if len(day.albums) == 1 else -WEAK_VOTE
    if votes >= DAYS_VOTES or votes <= OUTINGS_VOTES:
        return "days" if votes > 0 else "outings"
    split = [day.is_split for day in days if day.is_telling]
    return (
        "long outings" if len(split) >= MIN_TELLING_DAYS and sum(split) <= max_split_share * len(split) else "outings"
    )
