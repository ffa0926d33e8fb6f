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
_LEVELS = 5
_REMEMBERED_BYSTANDERS = 16


class Cast(Frozen):
    """Who has been seen so far. A bystander is anyone who was in view together with the subject."""

    subject: Colours | None = None
    bystanders: tuple[Colours, ...] = ()
    has_company: bool = False
    """Whether the last look showed anyone but the subject."""

    def pick(self, picture: Bytes, people: list[Box], last_box: Box | None) -> tuple[Box | None, Self]:
        """The subject among these people, if they are one of them."""
        colours = {box: _colours(picture, box) for box in people}
        found = self._find(colours, last_box)
        cast = self.model_copy(update={"has_company": len(people) > bool(found)})
        if not found:
            return None, cast
        # Where two overlap, each box has some of the other's colours.
        distinct = [box for box in people if box != found and not _middle(box).shared_area(_middle(found))]
        is_clear = not self.subject or not any(box.shared_area(found) for box in people if box != found)
        seen = [colours[box] for box in distinct]
        kept = [old for old in self.bystanders if all(_likeness(old, new) < 0.95 for new in seen)]
        bystanders = (*kept, *seen)[-_REMEMBERED_BYSTANDERS:]
        return found, cast.model_copy(
            update={"subject": colours[found] if is_clear else self.subject, "bystanders": bystanders}
        )

    def _find(self, colours: dict[Box, Colours], last_box: Box | None) -> Box | None:
        if self.subject is None:
            return max(colours, key=lambda box: box.area, default=None)
        merits = {}
        for box, theirs in colours.items():
            likeness, nearness = _likeness(theirs, self.subject), box.overlap(last_box) if last_box else 0
            is_bystander = any(_likeness(theirs, other) > max(_ALIKE, likeness) for other in self.bystanders)
            # Place alone is proof only if nobody else was about; and with no last place, the room was empty.
            follows_on = not self.has_company and (not last_box or nearness >= MIN_OVERLAP)
            if not is_bystander and (follows_on or likeness >= _ALIKE):
                merits[box] = likeness + nearness
        return max(merits, key=merits.__getitem__, default=None)


def _middle(box: Box) -> Box:
    """The rest is mostly background."""
    return box.padded(-box.width / 4, -box.height / 6)


def _colours(picture: Bytes, box: Box) -> Colours:
    # Dividing by the room's brighter parts undoes a change of light or exposure.
    white = np.quantile(picture[::8, ::8], 0.8, axis=(0, 1)).clip(1)
    levels = (picture[_middle(box).pixels()][::2, ::2].reshape(-1, 3) / white).clip(0, 1) * (_LEVELS - 1)
    # Each pixel is shared between its two nearest levels, so that a small change of colour is a small change here.
    red, green, blue = (1 - abs(levels.T[..., None] - np.arange(_LEVELS))).clip(0)
    counts = np.einsum("pr,pg,pb->rgb", red, green, blue).ravel()
    colours: Colours = np.sqrt(counts / max(counts.sum(), 1)).tolist()
    return colours


def _likeness(first: Colours, second: Colours) -> float:
    return float(np.dot(first, second))
