"""Unfinished labels, kept beside the session so that an interrupted run goes on where it stopped."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from adapose.errors import AdaposeError
from adapose.labeler.following import Trail
from adapose.session import Labels, LabelsInfo, Session

SAVE_EVERY_S = 10


@dataclass
class Draft:
    path: Path
    labels: Labels
    trail: Trail
    _saved_s: float = -math.inf

    def advance(self, trail: Trail) -> None:
        self.trail = trail
        if time.monotonic() - self._saved_s >= SAVE_EVERY_S:
            self.labels.write(self.path, trail=trail.model_dump_json())
            self._saved_s = time.monotonic()


@contextmanager
def drafting(session: Session, made_by: str, first_frame: int) -> Iterator[Draft]:
    """A draft is taken up only by a run with the same settings, and is deleted once the block has succeeded."""
    path = session.draft_labels_path
    labels, trail = Labels.unknown(LabelsInfo(made_by=made_by), session.frame_stamp_ns), Trail(next_frame=first_frame)
    with suppress(FileNotFoundError, SafetensorError, ValidationError, AdaposeError), safe_open(path, "numpy") as file:
        saved = Labels.read(path)
        if saved.info == labels.info and np.array_equal(saved.time_ns, labels.time_ns):
            labels, trail = saved, Trail.model_validate_json(file.metadata()["trail"])
    yield Draft(path, labels, trail)
    path.unlink(missing_ok=True)
