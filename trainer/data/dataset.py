"""Consecutive steps of one or more sessions, and which of them may be used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from adapose.arrays import Array, Bools, Floats, Ints, any_known
from adapose.errors import AdaposeError
from adapose.session import Session
from adapose.trainer.data.rows import RowFile, unknown_rows
from adapose.trainer.overlap import Landmarks

_CHUNK_BYTES = 4_000_000
_MAX_SAMPLED_POSES = 20_000


class Part(NamedTuple):
    session: Session
    steps: slice
    time_ns: Ints
    landmarks: Landmarks


@dataclass(frozen=True)
class Dataset:
    """A subset is a copy with narrower masks, so no rows are ever moved. Rows of NaN keep the sessions apart."""

    rows: RowFile | Array
    is_measured: Bools
    has_label: Bools
    """A pose, or an empty room."""
    has_pose: Bools
    parts: Sequence[Part] = ()

    @classmethod
    def of(cls, rows: Array) -> Self:
        return cls(rows, *masks_of(rows))

    def __len__(self) -> int:
        return len(self.is_measured)

    def require_poses(self) -> Self:
        if not self.has_pose.any():
            raise AdaposeError("No labelled frame shows a person while there is CSI. Check the camera's view.")
        return self

    def only(self, steps: Bools) -> Self:
        return replace(self.labelled_only_at(steps), is_measured=self.is_measured & steps)

    def labelled_only_at(self, steps: Bools) -> Self:
        return replace(self, has_label=self.has_label & steps, has_pose=self.has_pose & steps)

    def steps_of(self, sessions: Sequence[Session]) -> Bools:
        steps = np.zeros(len(self), bool)
        for part in self.parts:
            steps[part.steps] = part.session in sessions
        return steps

    def repeated_steps(self, first: Sequence[Session] = ()) -> Bools:
        """The steps that another session recorded too.

        Each moment counts in one session: in one of `first` if possible, and otherwise in the most labelled.
        """
        is_repeated, earlier = np.zeros(len(self), bool), Landmarks.join([])
        ranked = sorted(self.parts, key=lambda part: (part.session not in first, -self.has_label[part.steps].sum()))
        for part in ranked:
            is_repeated[part.steps] = part.landmarks.shared_with(earlier, part.time_ns)
            earlier = Landmarks.join([earlier, part.landmarks])
        return is_repeated

    def label_share_of(self, part: Part) -> float:
        """The share of a session's steps in use that have a label."""
        return int(self.has_label[part.steps].sum()) / max(1, int(self.is_measured[part.steps].sum()))

    def with_label_share(self, share: float, seed: int) -> Self:
        """A random share of the labels; at least one pose unless the share is zero."""
        steps = np.zeros(len(self), bool)
        for kind, least in (self.has_pose, int(share > 0)), (self.has_label & ~self.has_pose, 0):
            candidates = np.random.default_rng(seed).permutation(np.flatnonzero(kind))
            steps[candidates[: max(least, round(share * len(candidates)))]] = True
        return self.labelled_only_at(steps)

    def read(self, firsts: Sequence[int], count: int) -> Array:
        """[len(firsts), count] rows, unknown beyond either end and without the labels that are masked."""
        steps = np.add.outer(firsts, np.arange(count))
        rows = np.empty(steps.shape, self.rows.dtype)
        as_bytes = rows.view(f"V{rows.itemsize}")  # NumPy would copy field by field, ten times more slowly
        for clip, first in enumerate(firsts):
            start, stop = min(max(first, 0), len(self)), max(min(first + count, len(self)), 0)
            if stop - start < count:
                rows[clip] = unknown_rows(count, rows.dtype)
            as_bytes[clip, start - first : stop - first] = self.rows[start:stop].view(as_bytes.dtype)
        is_masked = ~self.has_label[steps.clip(0, len(self) - 1)]
        rows["keypoints"][is_masked] = rows["presence"][is_masked] = np.nan
        return rows

    def chunks(self, steps: Bools) -> Iterator[Array]:
        """These steps' rows, a few megabytes at a time."""
        size = max(1, _CHUNK_BYTES // self.rows.dtype.itemsize)
        for first in range(0, len(self), size):
            if (wanted := steps[first : first + size]).any():
                yield self.rows[first : first + len(wanted)][wanted]

    def sampled(self, steps: Bools, most: int) -> Iterator[Array]:
        """Like `chunks`, for at most this many of the steps, evenly spread."""
        candidates, is_chosen = np.flatnonzero(steps), np.zeros(len(self), bool)
        is_chosen[candidates[:: len(candidates) // most + 1]] = True
        return self.chunks(is_chosen)

    def sampled_poses(self) -> Floats:
        """[poses, 17, 2], evenly spread."""
        return np.concatenate([rows["keypoints"].copy() for rows in self.sampled(self.has_pose, _MAX_SAMPLED_POSES)])


def masks_of(rows: Array) -> tuple[Bools, Bools, Bools]:
    """`is_measured`, `has_label` and `has_pose`."""
    return np.isfinite(rows["features"][:, -1]), np.isfinite(rows["presence"]), any_known(rows["keypoints"])
