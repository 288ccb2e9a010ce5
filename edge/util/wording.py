"""Counts and lists in English."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def with_people(title: str, names: Sequence[str]) -> str:
    if not names:
        return title
    shown = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"]
    comma = "," if "," in title else ""
    return f"{title}{comma} with {joined(shown)}"


def short_id(full_id: str) -> str:
    """Return the start of a photo's or an event's id, as listings show it."""
    return full_id[:8]
