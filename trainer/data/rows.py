"""One row for each 32 ms step: its features and its label. NaN is "not known" throughout."""

from pathlib import Path

import numpy as np

from adapose.arrays import Array
from adapose.skeleton import JOINT_COUNT


def row_type(feature_count: int) -> np.dtype[np.void]:
    """`presence` is 1 with a person and 0 for an empty room."""
    return np.dtype(
        [
            ("keypoints", np.float32, (JOINT_COUNT, 2)),
            ("scores", np.float16, JOINT_COUNT),
            ("presence", np.float16),
            ("features", np.float16, feature_count),
        ]
    )


def unknown_rows(shape: int | tuple[int, ...], dtype: np.dtype[np.void]) -> Array:
    return np.full(shape, np.nan, dtype)


class RowFile:
    """Reads like an array of rows. A memory map would let the process grow with every row that it touched."""

    def __init__(self, path: Path, dtype: np.dtype[np.void]) -> None:
        self._file, self.dtype = path.open("rb", buffering=0), dtype

    def __getitem__(self, steps: slice) -> Array:
        self._file.seek(int(steps.start) * self.dtype.itemsize)
        return np.frombuffer(self._file.read(int(steps.stop - steps.start) * self.dtype.itemsize), self.dtype)

    def close(self) -> None:
        self._file.close()
