"""Rectangles in a frame, and the square crop around one."""

from collections.abc import Iterable
from math import hypot, sqrt
from typing import NamedTuple

from edge.records import Pixels

CROP_MARGIN = 1.3  # a crop's side, over the longer side of what it is around


class Rect(NamedTuple):
    """A rectangle, as shares of the frame's width and height."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def size(self) -> float:
        """The side of a square of the same area."""
        return sqrt(self.area)

    @property
    def centre(self) -> complex:
        return complex(self.left + self.width / 2, self.top + self.height / 2)

    @property
    def is_at_edge(self) -> bool:
        """Whether the frame's edge may cut what is in it."""
        return min(self.left, self.top, 1 - self.right, 1 - self.bottom) < 0.01

    def shared_area(self, other: "Rect") -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(width, 0) * max(height, 0)

    def share_inside(self, other: "Rect") -> float:
        """How much of this rectangle lies in the other."""
        return self.shared_area(other) / self.area

    def overlap(self, other: "Rect") -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)

    def gap_to(self, other: "Rect") -> float:
        across = max(self.left, other.left) - min(self.right, other.right)
        down = max(self.top, other.top) - min(self.bottom, other.bottom)
        return hypot(max(across, 0), max(down, 0))

    def moved(self, by: complex) -> "Rect":
        return self._replace(left=self.left + by.real, top=self.top + by.imag)

    def grown(self, factor: float) -> "Rect":
        width, height = self.width * factor, self.height * factor
        return Rect(self.centre.real - width / 2, self.centre.imag - height / 2, width, height)

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Return its rows and columns in a picture of this shape: at least one of each."""

        def span(start: float, end: float, count: int) -> slice:
            first = min(max(round(start * count), 0), count - 1)
            return slice(first, max(min(round(end * count), count), first + 1))

        return span(self.top, self.bottom, shape[0]), span(self.left, self.right, shape[1])


WHOLE_FRAME = Rect(0, 0, 1, 1)


def around(rects: Iterable[Rect]) -> Rect:
    """Return the smallest rectangle that holds them all."""
    lefts, tops, rights, bottoms = zip(*((each.left, each.top, each.right, each.bottom) for each in rects), strict=True)
    return Rect(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))


def square_around(rect: Rect, shape: tuple[int, ...], margin: float = CROP_MARGIN) -> Rect:
    """Return a square around a rectangle, moved into a picture of this shape, and cut where it is larger than that."""
    side_px = margin * max(rect.width * shape[1], rect.height * shape[0])
    width, height = min(side_px / shape[1], 1), min(side_px / shape[0], 1)
    left = min(max(rect.centre.real - width / 2, 0), 1 - width)
    top = min(max(rect.centre.imag - height / 2, 0), 1 - height)
    return Rect(left, top, width, height)


def crop_around(rect: Rect, pixels: Pixels, margin: float = CROP_MARGIN) -> Pixels:
    return pixels[square_around(rect, pixels.shape, margin).slices(pixels.shape)]
