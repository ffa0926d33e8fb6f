"""Stored or computed packets, released at the pace of their own times."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, Protocol, Self, TypeVar

from adapose.arrays import Ints
from adapose.errors import AdaposeError


class Timed(Protocol):
    @property
    def time_ns(self) -> Ints: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice) -> Self: ...
    def shifted(self, delta_ns: int) -> Self: ...


Piece = TypeVar("Piece", bound=Timed)


def looped(read: Callable[[], Iterable[Piece]]) -> Iterator[Piece]:
    """Repeat `read()` for ever. Wherever its time runs backwards, it continues one packet interval later instead."""
    shift_ns, last_ns, interval_ns = 0, None, 1_000_000
    while True:
        is_first = True
        for piece in filter(len, read()):
            start_ns = int(piece.time_ns[0])
            if last_ns is not None and (is_first or start_ns + shift_ns < last_ns):
                shift_ns = last_ns + interval_ns - start_ns
            span_ns = int(piece.time_ns[-1]) - start_ns
            if span_ns > 0:
                interval_ns = span_ns // (len(piece) - 1)
            last_ns, is_first = start_ns + span_ns + shift_ns, False
            yield piece.shifted(shift_ns)
        if is_first:
            raise AdaposeError("There are no packets to replay. Choose a recording that holds CSI.")


class Playback(Generic[Piece]):
    """A clock that starts at the first packet of an endless series, and hands out packets as it reaches them."""

    def __init__(self, pieces: Iterator[Piece]) -> None:
        self._pieces = filter(len, pieces)
        self._pending = next(self._pieces)
        self._offset_ns = int(self._pending.time_ns[0]) - time.monotonic_ns()

    def now_ns(self) -> int:
        return time.monotonic_ns() + self._offset_ns

    def take_due(self) -> Piece:
        """The next packets whose time has come, perhaps none."""
        if not len(self._pending):
            self._pending = next(self._pieces)
        count = int(self._pending.time_ns.searchsorted(self.now_ns(), side="right"))
        due, self._pending = self._pending[:count], self._pending[count:]
        return due
