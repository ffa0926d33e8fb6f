"""Telling the subject from bystanders, by place and by the colours of their clothes."""

from typing import Self

import numpy as np

from adapose.arrays import Bytes
from adapose.documents import Frozen
from adapose.labeler.boxes import Box

Colours = list[float]
"""The square root of a colour histogram, so that the dot product of two is 1 for equal ones."""

MIN_OVERLAP = 0.2
_ALIKE = 0.8
_REMEMBERED_BYSTANDERS = 16


class Cast(Frozen):
    """Who has been seen so far. A bystander is anyone who was in view together with the subject."""

    subject: Colours | None = None
    bystanders: tuple[Colours, ...] = ()

    def pick(self, picture: Bytes, people: list[Box], last_box: Box | None) -> tuple[Box | None, Self]:
        """The subject among these people, if they are one of them."""
        colours = {box: _colours(picture, box) for box in people}
        candidates = [box for box in people if not self._is_bystander(colours[box])]
        if not candidates:
            return None, self
        if self.subject is None:
            found = max(candidates, key=lambda box: box.area)
        else:
            nearness = {box: box.overlap(last_box) if last_box else 0 for box in candidates}
            likeness = {box: _likeness(colours[box], self.subject) for box in candidates}
            found = max(candidates, key=lambda box: nearness[box] + likeness[box])
            if last_box and nearness[found] < MIN_OVERLAP and likeness[found] < _ALIKE:
                return None, self._with_bystanders(list(colours.values()))  # they came in as the subject went
        if any(box.shared_area(found) for box in people if box != found) and self.subject:
            return found, self  # each box shows some of the other's colours
        others = [colours[box] for box in people if box != found]
        return found, self._with_bystanders(others).model_copy(update={"subject": colours[found]})

    def _is_bystander(self, colours: Colours) -> bool:
        to_beat = max(_ALIKE, _likeness(colours, self.subject)) if self.subject else 1
        return any(_likeness(colours, bystander) > to_beat for bystander in self.bystanders)

    def _with_bystanders(self, seen: list[Colours]) -> Self:
        kept = [old for old in self.bystanders if all(_likeness(old, new) < 0.95 for new in seen)]
        return self.model_copy(update={"bystanders": (*kept, *seen)[-_REMEMBERED_BYSTANDERS:]})


def _colours(picture: Bytes, box: Box) -> Colours:
    middle = picture[box.padded(-box.width / 4, -box.height / 6).pixels()]  # the rest is mostly background
    counts = np.bincount((middle // 64 @ (16, 4, 1)).ravel(), minlength=64)
    colours: Colours = np.sqrt(counts / max(counts.sum(), 1)).tolist()
    return colours


def _likeness(first: Colours, second: Colours) -> float:
    return float(np.dot(first, second))
