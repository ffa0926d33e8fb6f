"""`record`: the router's records and a camera's frames, on one clock."""

import errno
import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from adapose.atheros import Records
from adapose.clock import Probe, steady_ns
from adapose.collector.alignment.aligning import align_if_due, check_delay
from adapose.collector.alignment.remembering import RECORDED_ORIGIN
from adapose.collector.cameras import describe_camera
from adapose.collector.capture import Capture
from adapose.collector.checking import MIN_FRAME_RATE_HZ, RESERVE_BYTES, check_disk, free_bytes
from adapose.collector.monitor import LiveStatus
from adapose.collector.recorder import Recorder
from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.link.client import Event, LinkClient
from adapose.link.protocol import Batch, Status
from adapose.locks import held
from adapose.outputs import new_folder
from adapose.session import Session, SessionInfo, SessionWriter
from adapose.session.alignment import Alignment
from adapose.session.info import ALIGNMENT_FILE, INFO_FILE, VIDEO_FILE, Study
from adapose.session.video import VideoWriter

SYNC_INTERVAL_NS = 500_000_000
START_TIMEOUT_S = 5

log = logging.getLogger(__name__)


def record(
    out: Path | str,
    router: RouterAddress,
    *,
    camera: str | None = None,
    seconds: float | None = None,
    study: Study | None = None,
    camera_delay_ms: float | None = None,
    stop: threading.Event | None = None,
    on_status: Callable[[LiveStatus], object] = lambda status: None,
) -> Session:
    """Record until `seconds` have passed or `stop` is set, then measure the camera's delay.

    Nothing is created unless the router, the camera and the disk are ready. After that only a full disk ends it early.
    """
    out = Path(out)
    if camera_delay_ms is not None:
        check_delay(camera_delay_ms, has_one_clock=True)
    try:
        _record(
            out,
            router,
            camera,
            seconds,
            study or Study(),
            camera_delay_ms,
            stop or threading.Event(),
            on_status,
        )
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise AdaposeError(f"The disk is full, so recording stopped. {out} keeps what came before.") from error
    return align_if_due(Session(out))


def _record(
    out: Path,
    router: RouterAddress,
    camera: str | None,
    seconds: float | None,
    study: Study,
    camera_delay_ms: float | None,
    stop: threading.Event,
    on_status: Callable[[LiveStatus], object],
) -> None:
    start_ns = steady_ns()

    def host_clock_ns() -> int:
        return steady_ns() - start_ns

    with ExitStack() as stack:
        with new_folder(out) as draft:
            capture = stack.enter_context(Capture(camera, host_clock_ns)) if camera else None
            link = stack.enter_context(LinkClient(router, host_clock_ns=host_clock_ns))
            status, first_records, first_events = _wait_for_csi(link, router, capture, stop)
            check_disk(out, seconds, status.counters.get("probe_rate_hz"), has_camera=bool(camera))
            info = SessionInfo(
                source=status.source,
                origin=f"{RECORDED_ORIGIN}{router}",
                routers=status.routers,
                channel_mhz=first_records.channel_mhz,
                camera=describe_camera(camera) if camera else None,
                image_size=capture.size if capture else None,
                study=study,
            )
            info.write(draft / INFO_FILE)
            if camera_delay_ms is not None:
                Alignment(by_hand_ms=camera_delay_ms).write(draft / ALIGNMENT_FILE)
        stack.enter_context(held(out / INFO_FILE))
        writer = stack.enter_context(SessionWriter(out, info))
        video = stack.enter_context(VideoWriter(out / VIDEO_FILE, capture.size)) if capture else None
        synced_ns, has_warned = host_clock_ns(), False
        recorder, end_ns = Recorder(writer, video, synced_ns), synced_ns + (seconds or math.inf) * 1e9
        recorder.store(synced_ns, first_events, [])

        while host_clock_ns() < end_ns and not stop.is_set():
            events, pictures = link.receive(timeout_s=0.02), list(capture.take()) if capture else []
            recorder.store(now_ns := host_clock_ns(), events, pictures)
            if now_ns - synced_ns < SYNC_INTERVAL_NS:
                continue
            recorder.sync(synced_ns := now_ns)
            on_status(live := recorder.monitor.status(now_ns, free_bytes(out)))
            if live.free_bytes < RESERVE_BYTES:
                raise OSError(errno.ENOSPC, "nearly full")
            if not has_warned and live.seconds > 2 and live.frame_rate_hz and live.frame_rate_hz < MIN_FRAME_RATE_HZ:
                has_warned = True
                log.warning("The camera gives only %.0f frames a second. More light may help.", live.frame_rate_hz)


def _wait_for_csi(
    link: LinkClient, router: RouterAddress, capture: Capture | None, stop: threading.Event
) -> tuple[Status, Records, list[Event]]:
    events: list[Event] = []
    status, records, deadline_s = None, None, time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline_s:
        if stop.is_set():
            raise AdaposeError("Stopped before the first packet, so no session was made.")
        if capture:
            capture.discard()  # pictures from before the first packet pair with nothing
        for event in link.receive():
            events.append(event)
            status = event if isinstance(event, Status) else status
            records = event.records if isinstance(event, Batch) and event.records.shapes() else records
        if status and records and any(isinstance(event, Probe) for event in events):
            return status, records, events
    if status:
        raise AdaposeError(f"The router at {router} answers, but has no CSI. Run `adapose router doctor`.")
    raise AdaposeError(
        f"No answer from a router at {router}. Check its cable and power; after `router stop`, start it."
    )
