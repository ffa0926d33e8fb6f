"""What was worked out from a session's video: how late its frames are, and where the camera looked."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from adapose.documents import Document, Frozen

Milliseconds = Annotated[float, Field(ge=-1e12, le=1e12)]  # as nanoseconds it must fit 64 bits


class DelayEstimate(Frozen):
    delay_ms: Milliseconds | None
    """The best match of motion in the video with motion in the CSI. None if either has no motion."""
    doubt: str | None
    """Why it is not to be used; None if it is."""


class ViewProfile(Frozen):
    """The background's edges, summed down each column and along each row. It shows a nudge, and is not a picture."""

    columns: list[float]
    rows: list[float]


class Alignment(Document):
    estimate: DelayEstimate | None = None
    by_hand_ms: Milliseconds | None = None
    view: ViewProfile | None = None
    remembered_ms: Milliseconds | None = None
    """The delay that the same camera had in another session. It is used if this one has none of its own."""

    @property
    def delay_ms(self) -> float | None:
        """What is taken off each frame's stamp. For an imported video it is minus the time of its start in the CSI."""
        return next((ms for ms in (self.by_hand_ms, self.measured_ms, self.remembered_ms) if ms is not None), None)

    @property
    def measured_ms(self) -> float | None:
        """The delay that was measured in this session, if it can be trusted."""
        return self.estimate.delay_ms if self.estimate and not self.estimate.doubt else None

    @property
    def is_contradicted(self) -> bool:
        """Whether a trusted measurement is more than half a frame from what was set by hand."""
        measured_ms = self.measured_ms
        return measured_ms is not None and self.by_hand_ms is not None and abs(measured_ms - self.by_hand_ms) > 16

    def write(self, path: Path) -> None:
        """Write the JSON, without `remembered_ms` where it is not in use: every reader of version 1 then takes it."""
        is_in_use = self.remembered_ms is not None and self.by_hand_ms is None
        text = self.model_dump_json(indent=2, exclude=None if is_in_use else {"remembered_ms"})
        path.write_text(text + "\n", encoding="utf-8")

    def __str__(self) -> str:
        found = self.estimate.delay_ms if self.estimate else None
        doubt = self.estimate.doubt if self.estimate else "not measured"
        if self.by_hand_ms is not None:
            return f"{self.by_hand_ms:.0f} ms, set by hand" + ("" if doubt else f" (measured: {found:.0f} ms)")
        if not doubt:
            return f"{found:.0f} ms, measured and applied"
        if self.remembered_ms is not None:
            return f"{self.remembered_ms:.0f} ms, remembered from this camera's last session (here unknown: {doubt})"
        return f"unknown: {doubt}" + ("" if found is None else f" (best match {found:.0f} ms, not applied)")
