"""Reads a camera in a thread of its own, so that a slow disk never shifts a frame's time."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple, Self

import av

from adapose.collector.cameras import describe_camera, open_camera
from adapose.collector.pictures import Thinner, upright_and_small
from adapose.errors import AdaposeError, explain_import_error
from adapose.session.info import Gap
from adapose.skeleton import ImageSize

_MAX_WAITING = 128
_START_TIMEOUT_S = 15
_RETRY_S = 1.0


class Frame(NamedTuple):
    time_ns: int
    picture: av.VideoFrame


class Capture:
    """Entering waits for the first picture. After that a failure is a gap, and the camera is opened again."""

    size: ImageSize

    def __init__(self, camera: str, host_clock_ns: Callable[[], int]) -> None:
        self._camera, self._host_clock_ns = camera, host_clock_ns
        self._waiting: queue.SimpleQueue[Frame | Gap] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thinner = Thinner()
        self._is_in_gap, self._dropped = False, 0

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            first = self._waiting.get(timeout=_START_TIMEOUT_S)
        except queue.Empty:
            first = Gap(time_ns=0, stream="camera", cause=f"No picture from {describe_camera(self._camera)}. Check it.")
        if isinstance(first, Gap):
            self._stopping.set()
            raise AdaposeError(first.cause)
        self.size = ImageSize(first.picture.width, first.picture.height)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=2)  # a stalled driver may never return

    def take(self) -> Iterator[Frame | Gap]:
        """What has come since the last call."""
        for _ in range(self._waiting.qsize()):
            yield self._waiting.get()

    def discard(self) -> None:
        """Drop the pictures so far. A failure among them is raised, as it is on entering."""
        for item in self.take():
            if isinstance(item, Gap):
                raise AdaposeError(item.cause)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with closing(open_camera(self._camera)) as pictures:
                    for picture in pictures:
                        self._offer(self._host_clock_ns(), picture)
                        if self._stopping.is_set():
                            return
            except AdaposeError as error:
                self._report_gap(str(error))
            except ImportError as error:
                self._report_gap(explain_import_error(error))
            except Exception as error:  # a driver's. Its text may hold the camera's password
                self._report_gap(f"The camera failed ({type(error).__name__}). Check its cable.")
            self._stopping.wait(_RETRY_S)

    def _offer(self, time_ns: int, picture: av.VideoFrame) -> None:
        if not self._thinner.admits(time_ns):
            return
        if self._waiting.qsize() >= _MAX_WAITING:
            self._dropped += 1
            return
        if self._dropped:
            self._report_gap(f"{self._dropped} frames were dropped, because they could not be saved in time.")
        self._is_in_gap, self._dropped = False, 0
        self._waiting.put(Frame(time_ns, upright_and_small(picture)))

    def _report_gap(self, cause: str) -> None:
        if not self._is_in_gap:
            self._is_in_gap = True
            self._waiting.put(Gap(time_ns=self._host_clock_ns(), stream="camera", cause=cause))
