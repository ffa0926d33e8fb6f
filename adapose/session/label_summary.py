"""How good a session's labels are, in numbers."""

from typing import Self

import numpy as np

from adapose.documents import Frozen
from adapose.session.labels import FrameState, Labels, Mark


class LabelSummary(Frozen):
    made_by: str
    person: int
    empty: int
    unknown: int
    second_person: int
    out_of_view: int
    """This and `second_person` are among the unknown."""
    median_score: float | None
    marked_shares: dict[str, float]
    """Of the joints in frames with a person, for each mark that occurs."""

    @classmethod
    def of(cls, labels: Labels) -> Self:
        is_person = labels.state == FrameState.PERSON
        marks, scores = labels.marks[is_person], labels.scores[np.isfinite(labels.keypoints[..., 0])]
        counts = {str(mark.name).lower(): np.count_nonzero(marks & mark.value) for mark in Mark}
        return cls(
            made_by=labels.info.made_by,
            person=labels.count(FrameState.PERSON),
            empty=labels.count(FrameState.EMPTY),
            unknown=labels.unknown_count,
            second_person=labels.count(FrameState.SECOND_PERSON),
            out_of_view=labels.count(FrameState.OUT_OF_VIEW),
            median_score=round(float(np.median(scores)), 3) if len(scores) else None,
            marked_shares={name: round(count / marks.size, 5) for name, count in counts.items() if count},
        )

    @property
    def frames_in_words(self) -> str:
        reasons = {"with a second person": self.second_person, "with motion out of view": self.out_of_view}
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
        return f"{self.person} with a person, {self.empty} empty, {self.unknown} unknown" + f" ({why})" * bool(why)

    @property
    def joints_in_words(self) -> str:
        if self.median_score is None:
            return "none"
        marked = ", ".join(f"{share:.1%} {name}" for name, share in self.marked_shares.items())
        return f"median score {self.median_score:.2f}; {marked or 'none marked'}"

    @property
    def advice(self) -> str | None:
        """What to do, if a third or more of the frames are unknown."""
        if self.unknown < (self.person + self.empty) / 2 or not self.unknown:
            return None
        if self.second_person > self.unknown / 2:
            return (
                "Many frames show a second person; `adapose preview` shows who was followed. If the other is a poster, "
                "a mirror or far off, label again with --allow-bystanders. If the wrong one was followed, use --start."
            )
        if self.out_of_view > self.unknown / 2:
            return "The CSI often shows motion that the camera does not. Let it see the whole room, and stop any fan."
        return "Many frames have no label. Is the video dark or cut short, or the person hidden? See `adapose preview`."
