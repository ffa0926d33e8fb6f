"""Fewer frames where little moves: a batch's last frame is always estimated, and the others only if it differs."""

from itertools import pairwise

import numpy as np

from adapose.arrays import Bools, Floats
from adapose.labeler.backend import Backend
from adapose.labeler.batches import BATCH_NS, Batch
from adapose.labeler.boxes import Box
from adapose.session import Labels
from adapose.skeleton import torso_length

MAX_BRIDGED_TORSOS = 0.12


def estimate_sparsely(backend: Backend, batch: Batch, box: Box, labels: Labels) -> tuple[Floats, Bools]:
    """As `Backend.estimate`, and which of the poses are interpolated. Halves each gap until its ends agree."""
    previous = max(batch.frames[0] - 1, 0)
    time_ns = labels.time_ns[[previous, *batch.frames]]
    poses = np.full((len(time_ns), *labels.scores.shape[1:], 3), np.nan, np.float32)
    if 0 < time_ns[1] - time_ns[0] < BATCH_NS:
        poses[0] = np.column_stack([labels.keypoints[previous], labels.scores[previous]])

    known, wanted = [0], [len(poses) - 1]
    while wanted:
        poses[wanted] = backend.estimate([batch.pictures[row - 1] for row in wanted], box)
        known = sorted(known + wanted)
        gaps = [(start, end) for start, end in pairwise(known) if end - start > 1]
        wanted = [(start + end) // 2 for start, end in gaps if not _agree(poses[start], poses[end])]
    for start, end in gaps:
        shares = (time_ns[start + 1 : end] - time_ns[start]) / (time_ns[end] - time_ns[start])
        poses[start + 1 : end] = poses[start] + shares[:, None, None] * (poses[end] - poses[start])
    return poses[1:], np.isin(np.arange(1, len(poses)), known, invert=True)


def _agree(first: Floats, second: Floats) -> bool:
    shift_px = np.linalg.norm(first[:, :2] - second[:, :2], axis=1).max()
    return bool(shift_px < MAX_BRIDGED_TORSOS * torso_length(second[:, :2]))
