"""Which members' engines to ask, and how much each counts, by how close they are to the owner.

After Choi, De Neve, Plataniotis and Ro, "Collaborative Face Recognition for Improved Face Annotation in Personal Photo
Collections Shared on Online Social Networks", IEEE Transactions on Multimedia 13(1), 2011.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations_with_replacement
from math import exp
from statistics import fmean
from typing import NamedTuple

WEIGHT_RANGE = 0.4
MIN_CONTACTS = 5  # with fewer, as in most families, every engine is asked and counts the same


class Circle(NamedTuple):
    """Who is with whom in one member's named photos."""

    member: str
    photos: int
    together: dict[str, int]  # by `pair`; a member paired with themselves counts their photos


def pair(one: str, other: str) -> str:
    return " ".join(sorted((one, other)))


def circle_of(member: str, photos: Iterable[Collection[str]], members: Collection[str] | None = None) -> Circle:
    shown = [sorted({each for each in photo if members is None or each in members}) for photo in photos]
    together = Counter(pair(*two) for photo in shown for two in combinations_with_replacement(photo, 2))
    return Circle(member, len(shown), dict(sorted(together.items())))


def weights_for(owner: Circle, contacts: Sequence[Circle], *, select: bool = True, weigh: bool = True) -> list[float]:
    """Weigh the owner's engine, then each contact's. 0 leaves an engine out."""
    if len(contacts) < MIN_CONTACTS:
        return [1.0] * (1 + len(contacts))
    everyone = [owner, *contacts]
    relevance = []
    for contact in (each.member for each in contacts):
        occurrence = owner.together.get(pair(contact, contact), 0) / max(owner.photos, 1)
        together = sum(each.together.get(pair(owner.member, contact), 0) for each in everyone)
        relevance.append(exp(occurrence + together / max(sum(each.photos for each in everyone), 1)))
    low, spread = min(relevance), max(relevance) - min(relevance)
    if not spread:
        return [1.0] * len(everyone)
    gain = WEIGHT_RANGE * weigh
    return [
        1 + gain,
        *(0 if select and each <= fmean(relevance) else 1 + gain * (each - low) / spread for each in relevance),
    ]
