"""The arrays of an exchange .npz, as checked numbers, text and times."""

from typing import IO

import numpy as np
from numpy.lib.npyio import NpzFile

from adapose.arrays import Array, Bools, Floats, Ints

TIME_AXES = "one time in seconds for each row"
_MAX_TIME_S = 9e9  # nanoseconds must fit 64 bits
_HARMLESS_ROUNDING_S = 0.0005
_MAX_SHARED_STAMP_S = 0.032  # one step of a model


class ContentError(Exception):
    """What is wrong inside the file, and the fix."""


class Arrays:
    """Finds arrays by their keys in any letter case, and remembers which were read."""

    def __init__(self, file: NpzFile) -> None:
        assert file.zip, "the file is open"
        self._file, self._zip = file, file.zip
        self._names: dict[str, list[str]] = {}
        self._read: set[str] = set()
        for member in self._zip.namelist():
            if member.endswith(".npy"):
                name = member.removesuffix(".npy")
                self._names.setdefault(name.lower(), []).append(name)

    def __contains__(self, key: str) -> bool:
        return key in self._names

    def __getitem__(self, key: str) -> Array:
        try:
            return np.asarray(self._file[self._name(key)])
        except ValueError as error:
            raise ContentError(
                f"`{key}` cannot be read ({error}). Save plain numbers or text, and leave out a key that is None."
            ) from error

    @property
    def unread(self) -> list[str]:
        return sorted(set(self._file) - self._read)

    def open(self, key: str) -> IO[bytes]:
        """The array's .npy file."""
        return self._zip.open(f"{self._name(key)}.npy")

    def numbers(self, key: str, shape: tuple[int | None, ...], axes: str) -> Array:
        """A real array of this shape, in which None is any length. `axes` describes it for the error."""
        if key not in self:
            raise ContentError(f"`{key}` is missing. Add it, as {axes}. The file has {sorted(self._file)}.")
        array = self[key]
        fits = array.ndim == len(shape) and all(want in (None, n) for want, n in zip(shape, array.shape, strict=True))
        if not fits or array.dtype.kind not in "biuf":
            raise ContentError(f"`{key}` is {array.dtype} of shape {list(array.shape)}. It must be numbers, as {axes}.")
        return array

    def text(self, key: str) -> str | None:
        """None if it is missing or empty. An array of several different values is no one text, and stays unread."""
        if key not in self:
            return None
        values = np.unique(self[key])
        if len(values) != 1:
            self._read.discard(self._name(key))
            return None
        value = values.item()
        return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)) or None

    def times_ns(self, key: str, *, may_repeat: bool, rows: Bools | None = None) -> Ints:
        """Rising times, of the chosen rows or of all."""
        stored = self.numbers(key, (None,), TIME_AXES)
        row_numbers = np.arange(len(stored)) if rows is None else np.flatnonzero(rows)
        time_s = stored[row_numbers].astype(np.float64)
        if not (abs(time_s) < _MAX_TIME_S).all():
            raise ContentError(f"`{key}` has a value that is not a time in seconds. Convert it, and drop NaN rows.")
        if len(time_s) > 1:
            _check_resolution(key, time_s)
        time_ns: Ints = np.rint(time_s * 1e9).astype(np.int64)
        backwards = np.flatnonzero(np.diff(time_ns) < (0 if may_repeat else 1))
        if len(backwards):
            row = backwards[0] + 1
            raise ContentError(
                f"`{key}` goes from {time_s[row - 1]} to {time_s[row]} at row {row_numbers[row]}. Times must rise."
            )
        return time_ns

    def _name(self, key: str) -> str:
        """The name under which it is stored. One in lower case wins over others."""
        names = self._names[key]
        if len(names) > 1 and key not in names:
            raise ContentError(f"it has {names}, which are the same key. Keep one.")
        name = key if key in names else names[0]
        self._read.add(name)
        return name


def _check_resolution(key: str, time_s: Floats) -> None:
    """Refuse times that were rounded by much of the interval between rows."""
    single = time_s.astype(np.float32)
    interval_s, float32_step_s = np.ptp(time_s) / (len(time_s) - 1), np.spacing(abs(single).max())
    # By value and not by type, as converting them to float64 afterwards does not bring the digits back.
    if (single == time_s).all() and float32_step_s > max(interval_s / 4, _HARMLESS_ROUNDING_S):
        raise ContentError(
            f"`{key}` is too coarse: near {abs(time_s).max():.0f} s, float32 has steps of {float32_step_s:.2g} s. "
            "Make it again from the original times, in float64."
        )
    steps_s = np.diff(time_s)
    if (steps_s == 0).mean() > 0.5 and (
        not steps_s.any() or np.median(abs(steps_s[steps_s != 0])) > _MAX_SHARED_STAMP_S
    ):
        raise ContentError(f"`{key}` is too coarse: most rows repeat the time before. Give each row its own time.")
