"""`record`: the router's records and a camera's frames, on one clock."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from adapose.clock import Probe
from adapose.collector.cameras import describe_camera
from adapose.collector.capture import Capture, Frame
from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.link.client import Event, LinkClient, Lost
from adapose.link.protocol import Batch, Status
from adapose.outputs import new_folder
from adapose.progress import progress
from adapose.session import Session, SessionInfo, SessionWriter
from adapose.session.info import INFO_FILE, VIDEO_FILE, Gap
from adapose.session.video import VideoWriter

SYNC_INTERVAL_NS = 500_000_000
START_TIMEOUT_S = 5
_SILENCE_NS = 2_000_000_000

log = logging.getLogger(__name__)


def record(
    out: Path | str,
    router: RouterAddress,
    *,
    camera: str | None = None,
    seconds: float | None = None,
    stop: threading.Event | None = None,
) -> Session:
    """Record until `seconds` have passed or `stop` is set. Nothing is created unless the router and camera work."""
    out, stop, start_ns = Path(out), stop or threading.Event(), time.monotonic_ns()

    def host_clock_ns() -> int:
        return time.monotonic_ns() - start_ns

    with ExitStack() as stack:
        with new_folder(out) as draft:
            capture = stack.enter_context(Capture(camera, host_clock_ns)) if camera else None
            link = stack.enter_context(LinkClient(router, host_clock_ns=host_clock_ns))
            status, first_events = _wait_for_csi(link, router, capture, stop)
            SessionInfo(
                source=status.source,
                origin=f"router {router}",
                camera=describe_camera(camera) if camera else None,
                image_size=capture.size if capture else None,
            ).write(draft / INFO_FILE)
        writer = stack.enter_context(SessionWriter(out))
        video = stack.enter_context(VideoWriter(out / VIDEO_FILE, capture.size)) if capture else None
        recorder = _Recorder(writer, video, host_clock_ns)
        recorder.store_events(first_events)

        description = f"Recording from a {status.source} source" + ("" if seconds else " (Ctrl-C to finish)")
        advance = stack.enter_context(progress(description, seconds))
        end_ns = host_clock_ns() + (seconds or math.inf) * 1e9
        while host_clock_ns() < end_ns and not stop.is_set():
            recorder.store_events(link.receive(timeout_s=0.02))
            for item in capture.take() if capture else ():
                recorder.store_frame(item)
            advance(recorder.sync_if_due())
    return Session(out)


def _wait_for_csi(
    link: LinkClient, router: RouterAddress, capture: Capture | None, stop: threading.Event
) -> tuple[Status, list[Event]]:
    events: list[Event] = []
    status, has_csi, deadline_s = None, False, time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline_s:
        if stop.is_set():
            raise AdaposeError("Stopped before the first packet, so no session was made.")
        if capture:
            list(capture.take())  # pictures from before the first packet pair with nothing
        for event in link.receive():
            events.append(event)
            status = event if isinstance(event, Status) else status
            has_csi = has_csi or (isinstance(event, Batch) and bool(event.records.shapes()))
        if status and has_csi:
            return status, events
    if status:
        raise AdaposeError(f"The router at {router} answers, but has no CSI. Check that the transmitter is on.")
    raise AdaposeError(f"No answer from a router at {router}. Check its address, power and cable.")


class _Recorder:
    def __init__(self, writer: SessionWriter, video: VideoWriter | None, host_clock_ns: Callable[[], int]) -> None:
        self._writer, self._video, self._host_clock_ns = writer, video, host_clock_ns
        self._synced_ns = host_clock_ns()
        self._last_batch_ns: int | None = self._synced_ns

    def store_events(self, events: list[Event]) -> None:
        now_ns = self._host_clock_ns()
        for event in events:
            match event:
                case Batch():
                    self._writer.add_batch(event)
                    self._last_batch_ns = now_ns
                case Probe():
                    self._writer.tick.probes.append(event)
                case Status():
                    self._writer.tick.status = event
                case Lost():
                    self._note(
                        Gap(
                            time_ns=now_ns,
                            stream="csi",
                            cause=f"{event.records} records were lost after the router.",
                            lost_records=event.records,
                        )
                    )
        if self._last_batch_ns is not None and now_ns - self._last_batch_ns > _SILENCE_NS:
            self._note(Gap(time_ns=self._last_batch_ns, stream="csi", cause="The router stopped sending."))
            self._last_batch_ns = None

    def store_frame(self, item: Frame | Gap) -> None:
        if isinstance(item, Gap):
            self._note(item)
        elif self._video:
            self._video.add(*item)
            self._writer.tick.frames_ns.append(item.time_ns)

    def sync_if_due(self) -> float:
        """Returns the seconds that it made safe."""
        elapsed_ns = self._host_clock_ns() - self._synced_ns
        if elapsed_ns < SYNC_INTERVAL_NS:
            return 0
        self._synced_ns += elapsed_ns
        if self._video:
            self._video.sync()
        self._writer.sync(self._synced_ns)
        return elapsed_ns / 1e9

    def _note(self, gap: Gap) -> None:
        self._writer.tick.gaps.append(gap)
        log.warning("At %.1f s: %s Recording goes on.", gap.time_ns / 1e9, gap.cause)
