"""A model's folder, and the JSON that describes it. docs/formats.md specifies both."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from adapose.arrays import Floats
from adapose.documents import Document, Frozen
from adapose.errors import AdaposeError
from adapose.frontend import FrontEndSpec
from adapose.outputs import restore_folder
from adapose.session.info import Study
from adapose.skeleton import JOINT_COUNT, ImageSize, Points

CARD_FILE = "model.json"
GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "weights.safetensors"
SOURCE_SAMPLE_FILE = "source-sample.safetensors"


class JointScores(Frozen):
    """docs/evaluation.md defines each score. One is None where no frame could give it."""

    pck: dict[int, float]
    mean_error: float | None


class Scores(JointScores):
    frames: int
    coverage: float
    relative_error: float | None
    limb_r2: float | None
    joints: dict[str, JointScores]


def two_places(score: float | None) -> str:
    return "-" if score is None else f"{score:z.2f}"


class Comparison(Frozen):
    """A model's scores never stand alone."""

    model: Scores
    constant_pose: Scores
    shuffled_csi: Scores
    rival: Scores | None = None
    """Another model's, where one was given."""

    @property
    def rows(self) -> dict[str, Scores]:
        controls = {"Constant pose": self.constant_pose, "Shuffled CSI": self.shuffled_csi}
        return {"Model": self.model} | ({"Other model": self.rival} if self.rival else {}) | controls

    @property
    def warning(self) -> str | None:
        if not self.beats_baselines:
            return "The model does NOT clearly beat the baselines: do not trust its poses in this room."
        if self.model.limb_r2 is not None and self.model.limb_r2 <= 0:
            return "The model finds the person, but its limbs are NO better than a stiff figure's."
        return None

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
    study: Study


class Run(Frozen):
    """One `train` or `adapt` in a model's history."""

    command: Literal["train", "adapt"]
    finished: datetime = Field(default_factory=lambda: datetime.now(UTC))
    settings: Mapping[str, str | int | float]
    sessions: list[SessionUsed]
    labelled_steps: int
    held_back_from: str | None = None
    """What `held_back` was scored on, in words."""
    held_back: Comparison | None = None
    """For `adapt`, its `model` is the one that was kept, and its `rival` the one that was not."""
    was_undone: bool = False
    """The adapted model scored worse, so this is the one from before."""

    @property
    def row_names(self) -> dict[str, str]:
        kept, dropped = ("Before", "After") if self.was_undone else ("After", "Before")
        return {"Model": f"{kept} (kept)", "Other model": dropped} if self.command == "adapt" else {}


class ModelCard(Document):
    network: str
    front_end: FrontEndSpec
    image_size: ImageSize
    mean_pose: Points = Field(min_length=JOINT_COUNT, max_length=JOINT_COUNT)
    """Of the labels from the camera view that this model draws in: the constant-pose baseline."""
    history: list[Run] = Field(min_length=1)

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
        if not self.path.exists():
            restore_folder(self.path)
        if not (self.path / CARD_FILE).is_file():
            raise AdaposeError(f"{path} is not a model: it has no {CARD_FILE}. Make one with `adapose train`.")
        self.card = ModelCard.read(self.path / CARD_FILE)

    def damaged(self, file: str) -> AdaposeError:
        return AdaposeError(f"{self.path / file} is missing or damaged. Copy the model's folder again, or retrain it.")
