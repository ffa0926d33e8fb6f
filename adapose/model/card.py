"""A model's folder, and the JSON that describes it. docs/formats.md specifies both."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from adapose.arrays import Floats
from adapose.documents import Document, Frozen
from adapose.errors import AdaposeError
from adapose.frontend import FrontEndSpec
from adapose.session import ImageSize

CARD_FILE = "model.json"
GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "weights.safetensors"
SOURCE_SAMPLE_FILE = "source-sample.safetensors"


class Scores(Frozen):
    """docs/training.md defines each. A score is None where no frame could give it."""

    frames: int
    coverage: float
    pck: dict[int, float]
    mean_error: float | None
    limb_r2: float | None


class Comparison(Frozen):
    """A model's scores never stand alone."""

    model: Scores
    constant_pose: Scores
    shuffled_csi: Scores

    @property
    def beats_baselines(self) -> bool:
        """By a twentieth of the error at least, since a model that has learned nothing can win by a hair."""
        errors = [scores.mean_error or 0.0 for scores in (self.constant_pose, self.shuffled_csi)]
        is_closer = self.model.mean_error is not None and self.model.mean_error < 0.95 * min(errors)
        return is_closer and self.model.pck[50] >= self.constant_pose.pck[50]


class SessionUsed(Frozen):
    fingerprint: str
    name: str
    is_simulated: bool


class Run(Frozen):
    """One `train` or `adapt` in a model's history."""

    command: Literal["train", "adapt"]
    finished: datetime = Field(default_factory=lambda: datetime.now(UTC))
    settings: dict[str, str | int | float]
    sessions: list[SessionUsed]
    labelled_steps: int
    held_back: Comparison | None = None


class ModelCard(Document):
    network: str
    front_end: FrontEndSpec
    image_size: ImageSize
    mean_pose: list[tuple[float, float]]
    """Of the labels from the camera view that this model draws in: the constant-pose baseline."""
    history: list[Run]

    @property
    def is_simulated(self) -> bool:
        """Whether any of what it learned came from a simulation."""
        return any(session.is_simulated for run in self.history for session in run.sessions)

    def in_pixels_of(self, size: ImageSize, keypoints: Floats) -> Floats:
        """The model's poses as the same view would show them at another resolution."""
        return keypoints * np.divide(size, self.image_size, dtype=np.float32)


class Model:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not (self.path / CARD_FILE).is_file():
            raise AdaposeError(f"{path} is not a model: it has no {CARD_FILE}. Make one with `adapose train`.")
        self.card = ModelCard.read(self.path / CARD_FILE)

    def damaged(self, file: str) -> AdaposeError:
        return AdaposeError(f"{self.path / file} is missing or damaged. Copy the model's folder again, or retrain it.")
