"""Laying a person's splits and merges over the clusters."""

from collections.abc import Iterable, Sequence

from edge.events.timeline import Member
from edge.records import Edit


def apply_edits(members: Sequence[Member], edits: Iterable[Edit]) -> list[list[Member]]:
    """Apply splits and merges to the clusters, and return the groups that make the events.

    Members and the result are in order of time; edits are oldest first. One whose anchor is absent waits.
    """
    clusters: dict[int, list[int]] = {}
    for index, member in enumerate(members):
        clusters.setdefault(member.cluster, []).append(index)
    group_of = [clusters[member.cluster] for member in members]
    index_of = {member.id: index for index, member in enumerate(members)}

    def settle(group: list[int]) -> None:
        for index in group:
            group_of[index] = group

    for edit in edits:
        if edit.anchor not in index_of or edit.other not in index_of:
            continue
        early, late = sorted((index_of[edit.anchor], index_of[edit.other]))
        group, together = group_of[early], group_of[early] is group_of[late]
        if edit.kind == "merge" and not together:
            settle(sorted(group + group_of[late]))
        elif edit.kind == "split" and together and early != late:
            # Photos that have since arrived between the two anchors part at their widest gap.
            between = range(group.index(early) + 1, group.index(late) + 1)
            cut = max(between, key=lambda at: members[group[at]].moment - members[group[at - 1]].moment)
            settle(group[:cut])
            settle(group[cut:])
    return [[members[index] for index in group] for first, group in enumerate(group_of) if group[0] == first]
