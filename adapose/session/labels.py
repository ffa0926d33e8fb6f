"""Poses for a session's frames. They live apart from the recording, which labelling never touches."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from adapose.arrays import Array, Floats, Ints
from adapose.documents import Document
from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.skeleton import JOINT_COUNT

_ARRAYS = ("time_ns", "state", "keypoints", "scores")


class FrameState(IntEnum):
    UNKNOWN = 0
    PERSON = 1
    EMPTY = 2


class LabelsInfo(Document):
    made_by: str
    """The pose model with its weights and precision, or the file or simulation that the labels came from."""


@dataclass(frozen=True)
class Labels:
    info: LabelsInfo
    time_ns: Ints
    state: Array
    """[frames] of `FrameState`."""
    keypoints: Floats
    """[frames, 17, 2] in pixels; NaN where a joint has no label."""
    scores: Floats
    """[frames, 17], the labeller's confidence. It is not a probability and can exceed 1."""

    @classmethod
    def unknown(cls, info: LabelsInfo, time_ns: Ints) -> Self:
        frames = len(time_ns)
        keypoints = np.full((frames, JOINT_COUNT, 2), np.nan, np.float32)
        return cls(info, time_ns, np.zeros(frames, np.uint8), keypoints, np.zeros((frames, JOINT_COUNT), np.float32))

    def set_person(self, frames: int | Array, keypoints: Floats, scores: Floats | float = 1.0) -> None:
        self.state[frames], self.keypoints[frames], self.scores[frames] = FrameState.PERSON, keypoints, scores

    def set_empty(self, frames: int | Array) -> None:
        self.state[frames], self.keypoints[frames], self.scores[frames] = FrameState.EMPTY, np.nan, 0

    def count(self, state: FrameState) -> int:
        return int((self.state == state).sum())

    def at(self, time_ns: Ints) -> Self:
        """One row for each of these frames; unknown where there is none."""
        labels = self.unknown(self.info, time_ns)
        _, theirs, ours = np.intersect1d(time_ns, self.time_ns, return_indices=True)
        for name in _ARRAYS:
            getattr(labels, name)[theirs] = getattr(self, name)[ours]
        return labels

    def write(self, path: Path) -> None:
        with new_file(path, overwrite=True) as draft:
            arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in _ARRAYS}
            draft.write_bytes(save(arrays, {"info": self.info.model_dump_json()}))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                info = LabelsInfo.parse((file.metadata() or {}).get("info", ""), path)
                return cls(info, *map(file.get_tensor, _ARRAYS))
        except SafetensorError as error:
            raise AdaposeError(f"{path} is damaged. Run `adapose label --overwrite` to make it again.") from error
