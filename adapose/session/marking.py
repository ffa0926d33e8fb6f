"""The faults that show in a single joint. Labelling and importing mark them alike."""

import numpy as np

from adapose.session.labels import Labels, Mark
from adapose.skeleton import ImageSize

MIN_SCORE = 0.2


def mark_outside_and_faint(labels: Labels, size: ImageSize) -> None:
    """Mark the joints that lie outside the picture, and those with a low score."""
    is_outside = ((labels.keypoints < 0) | (labels.keypoints >= size)).any(axis=-1)
    is_faint = np.isfinite(labels.keypoints).all(axis=-1) & (labels.scores < MIN_SCORE)
    labels.marks[is_outside] |= Mark.OUTSIDE.value
    labels.marks[is_faint] |= Mark.FAINT.value
