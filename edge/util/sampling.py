"""Picking a few items that stand for a long list."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

Item = TypeVar("Item")


def evenly(items: Sequence[Item], limit: int) -> Sequence[Item]:
    return items[:: max(1, ceil(len(items) / limit))]
