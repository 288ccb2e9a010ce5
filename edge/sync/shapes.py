"""Checking JSON from a peer against the shape that it should have."""

import re
from collections.abc import Callable
from typing import Any

from edge.errors import RejectedError
from edge.util.text import clean_text

# Returns the value to use, or raises `ValueError` with what was wanted.
Shape = Callable[[Any], Any]


def _shape(accepts: Callable[[Any], object], wanted: str) -> Shape:
    def check(value: Any) -> Any:
        if not accepts(value):
            raise ValueError(f"must be {wanted}")
        return value

    return check


flag = _shape(lambda value: type(value) is bool, "true or false")
anything: Shape = lambda value: value  # noqa: E731


def whole(low: int, high: int) -> Shape:
    return _shape(lambda value: type(value) is int and low <= value <= high, f"a whole number from {low} to {high}")


def number(low: float, high: float) -> Shape:
    check = _shape(lambda value: type(value) in (int, float) and low <= value <= high, f"from {low:g} to {high:g}")
    return lambda value: float(check(value))


def one_of(*choices: str) -> Shape:
    return _shape(lambda value: value in choices, " or ".join(choices))


def matching(pattern: str) -> Shape:
    compiled = re.compile(pattern)
    return _shape(lambda value: type(value) is str and compiled.fullmatch(value), f"text like {pattern}")


def text(max_chars: int) -> Shape:
    check = _shape(lambda value: type(value) is str and len(value) <= max_chars, f"up to {max_chars} characters")
    return lambda value: clean_text(check(value))


def base64(max_bytes: int, start: bytes = b"") -> Shape:
    encoded = _shape(lambda value: type(value) is str, "base64")
    decoded = _shape(lambda data: 0 < len(data) <= max_bytes and data.startswith(start), "of its format and size")

    def check(value: Any) -> Any:
        import pybase64  # many times faster than the standard library's; only a hub has it, or is sent pictures

        return decoded(pybase64.b64decode(encoded(value), validate=True))

    return check


def optional(shape: Shape) -> Shape:
    return lambda value: None if value is None else shape(value)


def list_of(shape: Shape, min_items: int, max_items: int) -> Shape:
    wanted = f"a list of {min_items} to {max_items}"
    check = _shape(lambda value: type(value) is list and min_items <= len(value) <= max_items, wanted)
    return lambda value: [shape(item) for item in check(value)]


def mapping(key: Shape, item: Shape, max_items: int) -> Shape:
    check = _shape(lambda value: type(value) is dict and len(value) <= max_items, f"an object of up to {max_items}")
    return lambda value: {key(name): item(each) for name, each in check(value).items()}


def row(*shapes: Shape) -> Shape:
    check = list_of(anything, len(shapes), len(shapes))
    return lambda value: [shape(item) for shape, item in zip(shapes, check(value), strict=True)]


def fields(**shapes: Shape) -> Shape:
    """Make the shape of an object with these fields.

    An absent field is `null`. Others are passed over, so that a later release can add some.
    """

    def check(value: Any) -> dict[str, Any]:
        if type(value) is not dict:
            raise ValueError("must be an object")
        checked = {}
        for name, shape in shapes.items():
            try:
                checked[name] = shape(value.get(name))
            except ValueError as error:
                raise ValueError(f"`{name}` {error}") from None
        return checked

    return check


def checked(value: Any, tag: str, shapes: dict[str, Shape], complaint: str) -> dict[str, Any]:
    """Check an object whose field `tag` says which of the shapes it must have."""
    try:
        head: dict[str, Any] = fields(**{tag: one_of(*shapes)})(value)
        body: dict[str, Any] = shapes[head[tag]](value)
    except ValueError as error:
        raise RejectedError(f"{complaint}: {error}") from None
    return head | body
