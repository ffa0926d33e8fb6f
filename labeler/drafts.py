"""Unfinished labels, kept beside the session so that an interrupted run goes on where it stopped."""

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

DRAFT_FILE = "labels.unfinished"
SAVE_EVERY_S = 10


@dataclass
class Draft:
    path: Path
    settings: str
    labels: Labels
    trail: Trail
    _saved_s: float

    def advance(self, trail: Trail) -> None:
        self.trail = trail
        if time.monotonic() - self._saved_s >= SAVE_EVERY_S:
            self.labels.write(self.path, settings=self.settings, trail=trail.model_dump_json())
            self._saved_s = time.monotonic()


@contextmanager
def drafting(session: Session, made_by: str, first_frame: int) -> Iterator[Draft]:
    """A draft is taken up only by a run with the same settings, and is deleted once the block has succeeded."""
    path, settings = session.path / DRAFT_FILE, f"{made_by}, from frame {first_frame}"
    labels, trail = Labels.unknown(LabelsInfo(made_by=made_by), session.frame_stamp_ns), Trail(next_frame=first_frame)
    with suppress(FileNotFoundError, SafetensorError, ValidationError, AdaposeError), safe_open(path, "numpy") as file:
        notes = file.metadata()
        if notes.get("settings") == settings and np.array_equal(file.get_tensor("time_ns"), labels.time_ns):
            labels, trail = Labels.read(path), Trail.model_validate_json(notes["trail"])
    yield Draft(path, settings, labels, trail, time.monotonic())
    path.unlink(missing_ok=True)
