"""Short names for array types, whose axes docstrings give. NaN means "not known" throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Complexes: TypeAlias = NDArray[np.complexfloating[Any, Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]


def any_known(rows: Array) -> Bools:
    """For each index of the first axis."""
    return np.asarray(np.isfinite(rows).any(axis=tuple(range(1, rows.ndim))))


def all_known(rows: Array) -> Bools:
    """For each index of the first axis."""
    return np.asarray(np.isfinite(rows).all(axis=tuple(range(1, rows.ndim))))


def smoothed(values: Floats, width: float) -> Floats:
    """A series under a Gaussian filter whose standard deviation is `width` samples."""
    reach = round(3 * width)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return np.convolve(np.pad(values, reach, "reflect"), kernel / kernel.sum(), "valid")
