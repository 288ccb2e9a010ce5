"""Laying a person's splits and merges over the clusters."""

from collections.abc import Iterable, Sequence

from edge.events.timeline import TimelineEntry
from edge.records import Edit


def apply_edits(entries: Sequence[TimelineEntry], edits: Iterable[Edit]) -> list[list[TimelineEntry]]:
    """Apply splits and merges to the clusters, and return the groups that make the events.

    Entries and the result are in order of time; edits are oldest first. One whose anchor is absent waits.
    """
    clusters: dict[int, list[int]] = {}
    for index, entry in enumerate(entries):
        clusters.setdefault(entry.cluster, []).append(index)
    group_of = [clusters[entry.cluster] for entry in entries]
    index_of = {entry.id: index for index, entry in enumerate(entries)}

    def assign(group: list[int]) -> None:
        for index in group:
            group_of[index] = group

    for edit in edits:
        if edit.anchor not in index_of or edit.other not in index_of:
            continue
        early, late = sorted((index_of[edit.anchor], index_of[edit.other]))
        group, together = group_of[early], group_of[early] is group_of[late]
        if edit.kind == "merge" and not together:
            assign(sorted(group + group_of[late]))
        elif edit.kind == "split" and together and early != late:
            # Photos that have since arrived between the two anchors part at their widest gap.
            between = range(group.index(early) + 1, group.index(late) + 1)
            cut = max(between, key=lambda at: entries[group[at]].moment - entries[group[at - 1]].moment)
            assign(group[:cut])
            assign(group[cut:])
    return [[entries[index] for index in group] for first, group in enumerate(group_of) if group[0] == first]
