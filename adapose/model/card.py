"""A model's folder, and the JSON that describes it. docs/formats.md specifies both."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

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
LANDMARKS_FILE = "landmarks.safetensors"
BASELINE_MARGIN = 0.05  # a model that has learned nothing can win by a hair
HELD_BACK_LABELS = "labels that were held back"
TOO_FEW_LABELS = "There are too few labels to check a model on. Those of recordings that it has learned do not count."
UNRELATED_LABELS = (
    "The labels' motion does NOT show in the CSI, so no score on them can be trusted. The video may be of another room "
    "or time, or nobody moved."
)
ROW_NAMES = {
    "model": "Model",
    "rival": "Other model",
    "mean_posture": "Mean posture",
    "constant_pose": "Constant pose",
    "shuffled_csi": "Shuffled CSI",
}

LabelMatch = Literal["shown", "contradicted", "unknown"]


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
    penalised_error: float | None = None
    """The mean error over all frames, with a penalty for each that has no pose. Two models are compared by it."""


def two_places(score: float | None) -> str:
    return "-" if score is None else f"{score:z.2f}"


class Comparison(Frozen):
    """A model's scores never stand alone."""

    model: Scores
    constant_pose: Scores
    shuffled_csi: Scores
    mean_posture: Scores | None = None
    """The constant pose, moved to the model's own hips. A model of format version 1 has none."""
    rival: Scores | None = None
    """Another model's, where one was given."""

    @property
    def rows(self) -> dict[str, Scores]:
        return {name: scores for field, name in ROW_NAMES.items() if (scores := getattr(self, field))}

    @property
    def is_rival_better(self) -> bool:
        ours, theirs = self.model.penalised_error, self.rival.penalised_error if self.rival else None
        return ours is not None and theirs is not None and theirs < ours

    @property
    def warning(self) -> str | None:
        if not self.beats_baselines:
            return "The model does NOT clearly beat the baselines: do not trust its poses in this room."
        if self.model.limb_r2 is not None and self.model.limb_r2 <= 0:
            return "The model finds the person, but its limbs are NO better than a stiff figure's."
        return None

    @property
    def beats_baselines(self) -> bool:
        """Whether its error is clearly below the constant pose's and shuffled CSI's, and its PCK@50 no worse."""
        errors = [scores.mean_error or 0.0 for scores in (self.constant_pose, self.shuffled_csi)]
        is_closer = self.model.mean_error is not None and self.model.mean_error < (1 - BASELINE_MARGIN) * min(errors)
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
    """The adapted model scored worse, or there was nothing new to learn, so this is the one from before."""
    label_match: LabelMatch = "unknown"
    """Whether the labels' motion shows in the CSI. If that is contradicted, `held_back` says nothing."""
    has_landmarks: bool = False
    """Whether the model can recognise any part of these sessions. A run of format version 1 stored none."""

    @property
    def failure(self) -> str | None:
        """Why the model is not known to be good. None if it beat the baselines on labels that it had not learned."""
        if self.label_match == "contradicted":
            return UNRELATED_LABELS
        if not self.held_back:
            return TOO_FEW_LABELS
        if self.held_back.beats_baselines:
            return None
        model, constant, shuffled = (
            f"{two_places(row.mean_error)} and {row.pck[50]:.0f}%"
            for row in (self.held_back.model, self.held_back.constant_pose, self.held_back.shuffled_csi)
        )
        return (
            f"The model does not beat the baselines on {self.held_back_from}. Error and PCK@50: model {model}; "
            f"constant pose {constant}; shuffled CSI {shuffled}."
        )

    @property
    def row_names(self) -> dict[str, str]:
        kept, dropped = ("Before", "After") if self.was_undone else ("After", "Before")
        return {"Model": f"{kept} (kept)", "Other model": dropped} if self.command == "adapt" else {}


class RoomCard(Frozen):
    image_size: ImageSize
    mean_pose: Points = Field(min_length=JOINT_COUNT, max_length=JOINT_COUNT)


class ModelCard(Document):
    NEWEST_VERSION = 2

    format_version: int = NEWEST_VERSION
    network: str
    front_end: FrontEndSpec
    image_size: ImageSize
    mean_pose: Points = Field(min_length=JOINT_COUNT, max_length=JOINT_COUNT)
    """Of the labels from the camera view that this model draws in: the constant-pose baseline."""
    other_rooms: list[RoomCard] = []
    """The same for each further room. The model gives their poses at `image_size` too."""
    history: list[Run] = Field(min_length=1)

    @property
    def rooms(self) -> list[RoomCard]:
        return [RoomCard(image_size=self.image_size, mean_pose=self.mean_pose), *self.other_rooms]

    @property
    def is_simulated(self) -> bool:
        """Whether any of what it learned came from a simulation."""
        return any(session.is_simulated for run in self.history for session in run.sessions)

    def as_newest_version(self) -> Self:
        """Each version only adds to the one before, so the number is all that changes."""
        return self.model_copy(update={"format_version": self.NEWEST_VERSION})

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
