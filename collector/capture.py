"""Reads a camera in a thread of its own, so that a slow disk never shifts a frame's time."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, Self

import av

from adapose.collector.cameras import Pictures, describe_camera, open_camera
from adapose.collector.decoding import Loss
from adapose.collector.pictures import SizeKeeper, Thinner, size_of, upright_and_small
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
        self._thinner = Thinner()
        self._sizes: SizeKeeper | None = None
        self._failure: str | None = None
        """Why the camera gives no pictures at present."""
        self._dropped = 0

    def __enter__(self) -> Self:
        with _explained():
            pictures = open_camera(self._camera)  # here, because macOS asks for permission only on the main thread
        self._thread = threading.Thread(target=self._run, args=[pictures], name="camera", daemon=True)
        self._thread.start()
        try:
            first = self._waiting.get(timeout=_START_TIMEOUT_S)
        except queue.Empty:
            first = Gap(time_ns=0, stream="camera", cause=f"No picture from {describe_camera(self._camera)}. Check it.")
        if isinstance(first, Gap):
            self._stopping.set()
            raise AdaposeError(first.cause)
        self.size = size_of(first.picture)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=2)  # a stalled driver may never return

    def take(self) -> Iterator[Frame | Gap]:
        """What has come since the last call."""
        for _ in range(self._waiting.qsize()):
            yield self._waiting.get()

    def require_working(self) -> None:
        """Raise the camera's failure, if it has one at present. A few lost frames are none."""
        if failure := self._failure:
            raise AdaposeError(failure)

    def discard(self) -> None:
        """Drop the pictures so far. A failure is raised, as it is on entering."""
        for _ in self.take():
            pass
        self.require_working()

    def _run(self, opened: Pictures | None) -> None:
        while not self._stopping.is_set():
            try:
                with _explained(), closing(opened or open_camera(self._camera)) as pictures:
                    for picture in pictures:
                        if isinstance(picture, Loss):
                            self._report_gap(picture.cause)
                        else:
                            self._offer(self._host_clock_ns(), picture)
                        if self._stopping.is_set():
                            return
            except AdaposeError as error:
                if not self._failure:
                    self._failure = str(error)
                    self._report_gap(self._failure)
            opened = None
            self._stopping.wait(_RETRY_S)

    def _offer(self, time_ns: int, picture: av.VideoFrame) -> None:
        if not self._thinner.admits(time_ns):
            return
        if self._waiting.qsize() >= _MAX_WAITING:
            self._dropped += 1
            return
        if self._dropped:
            self._report_gap(f"{self._dropped} frames were dropped, because they could not be saved in time.")
        picture = upright_and_small(picture)
        self._failure, self._dropped = None, 0
        self._sizes = self._sizes or SizeKeeper(size_of(picture))
        if change := self._sizes.change(picture):
            self._report_gap(change.cause)
        if self._sizes.admits(picture):
            self._waiting.put(Frame(time_ns, picture))

    def _report_gap(self, cause: str) -> None:
        self._waiting.put(Gap(time_ns=self._host_clock_ns(), stream="camera", cause=cause))


@contextmanager
def _explained() -> Iterator[None]:
    """Turn whatever a camera raises into an AdaposeError that is safe to show."""
    try:
        yield
    except AdaposeError:
        raise
    except ImportError as error:
        raise AdaposeError(explain_import_error(error)) from error
    except Exception as error:  # a driver's. Its text may hold the camera's password
        raise AdaposeError(f"The camera failed ({type(error).__name__}). Check its cable.") from None
