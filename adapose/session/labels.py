"""Poses for a session's frames. They live apart from the recording, which labelling never touches."""

from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from adapose.arrays import Array, Bytes, Floats, Ints
from adapose.documents import DamagedError, Document
from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.skeleton import JOINT_COUNT

_ARRAYS = ("time_ns", "state", "keypoints", "scores", "marks")


class FrameState(IntEnum):
    """Only PERSON and EMPTY are learned from and scored. The rest are the kinds of unknown."""

    UNKNOWN = 0
    PERSON = 1
    EMPTY = 2
    SECOND_PERSON = 3
    """Someone other than the subject is in view, and so in the CSI."""
    OUT_OF_VIEW = 4
    """Nobody is in view, but the CSI shows motion."""


class Mark(IntFlag):
    """What is known against one joint of one frame."""

    SWAPPED = 1
    JUMPED = 2
    OUTSIDE = 4
    FAINT = 8
    INTERPOLATED = 16
    """No fault: the joint lies between two frames in which it hardly differs."""

    FAULTS = SWAPPED | JUMPED | OUTSIDE | FAINT


class LabelsInfo(Document):
    made_by: str
    """The pose model with its weights and precision, or the file or simulation that the labels came from."""
    csi_motion_ns: tuple[tuple[int, int], ...] = ()
    """From when to when the CSI shows motion. It meets the frames on reading, as their delay can change."""


@dataclass(frozen=True)
class Labels:
    info: LabelsInfo
    time_ns: Ints
    state: Bytes
    """[frames] of `FrameState`."""
    keypoints: Floats
    """[frames, 17, 2] in pixels; NaN where a joint has no label."""
    scores: Floats
    """[frames, 17], the labeller's confidence. It is not a probability and can exceed 1."""
    marks: Bytes
    """[frames, 17] of `Mark`."""

    @classmethod
    def unknown(cls, info: LabelsInfo, time_ns: Ints) -> Self:
        joints = len(time_ns), JOINT_COUNT
        state, keypoints = np.zeros(len(time_ns), np.uint8), np.full((*joints, 2), np.nan, np.float32)
        return cls(info, time_ns, state, keypoints, np.zeros(joints, np.float32), np.zeros(joints, np.uint8))

    def set_person(self, frames: int | Array, keypoints: Floats, scores: Floats | float = 1.0) -> None:
        self.state[frames], self.keypoints[frames], self.scores[frames] = FrameState.PERSON, keypoints, scores

    def set_empty(self, frames: int | Array) -> None:
        self.state[frames], self.keypoints[frames], self.scores[frames] = FrameState.EMPTY, np.nan, 0

    def count(self, state: FrameState) -> int:
        return int((self.state == state).sum())

    @property
    def unknown_count(self) -> int:
        """Frames that are unknown, for whatever reason."""
        return len(self.state) - self.count(FrameState.PERSON) - self.count(FrameState.EMPTY)

    def at(self, time_ns: Ints) -> Self:
        """One row for each of these frames; unknown where there is none."""
        labels = self.unknown(self.info, time_ns)
        _, theirs, ours = np.intersect1d(time_ns, self.time_ns, return_indices=True)
        for name in _ARRAYS:
            getattr(labels, name)[theirs] = getattr(self, name)[ours]
        return labels

    def aligned(self, time_ns: Ints) -> Self:
        """The same frames on the CSI's clock, where an empty picture may prove not to be an empty room."""
        moves = np.ravel(self.info.csi_motion_ns).searchsorted(time_ns, "right") % 2 == 1
        state = np.where(moves & (self.state == FrameState.EMPTY), FrameState.OUT_OF_VIEW, self.state)
        return replace(self, time_ns=time_ns, state=state.astype(np.uint8))

    def trusted(self) -> Self:
        """Without the joints that are marked as faulty, or whose frame is unknown."""
        is_good = (self.state == FrameState.PERSON)[:, None] & (self.marks & Mark.FAULTS.value == 0)
        keypoints = np.where(is_good[..., None], self.keypoints, np.nan)
        return replace(self, keypoints=keypoints, scores=np.where(is_good, self.scores, 0))

    def write(self, path: Path, **notes: str) -> None:
        with new_file(path, overwrite=True) as draft:
            arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in _ARRAYS}
            draft.write_bytes(save(arrays, {"info": self.info.model_dump_json(), **notes}))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                info = LabelsInfo.parse((file.metadata() or {}).get("info", ""), path)
                return cls(info, *map(file.get_tensor, _ARRAYS))._checked()
        except (SafetensorError, DamagedError) as error:
            raise AdaposeError(f"{path} is damaged. Run `adapose label --overwrite` to make it again.") from error

    def _checked(self) -> Self:
        blank = self.unknown(self.info, np.zeros(self.time_ns.size, np.int64))
        pairs = ((getattr(self, name), getattr(blank, name)) for name in _ARRAYS)
        if any((ours.shape, ours.dtype) != (right.shape, right.dtype) for ours, right in pairs):
            raise DamagedError("its arrays do not agree")
        if (self.state > max(FrameState)).any() or np.isinf(self.keypoints).any() or not np.isfinite(self.scores).all():
            raise DamagedError("it has values that no label has")
        return self
