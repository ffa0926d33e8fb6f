"""Upright rectangles in a picture."""

import math
from typing import NamedTuple, Self

from adapose.arrays import Floats


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: Floats) -> Self:
        return cls(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def padded(self, x_px: float, y_px: float) -> "Box":
        return Box(self.left - x_px, self.top - y_px, self.right + x_px, self.bottom + y_px)

    def shared_area(self, other: "Box") -> float:
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:])).area

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared and shared / (self.area + other.area - shared)

    def pixels(self, shrink: int = 1) -> tuple[slice, slice]:
        """Its rows and columns, in the picture or in a copy that is smaller by this factor."""
        left, top, right, bottom = (max(edge / shrink, 0) for edge in self)
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
