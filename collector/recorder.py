"""Puts what arrives into a session, and notices what does not arrive."""

import logging
from typing import Literal

from adapose.clock import Probe
from adapose.collector.capture import Frame
from adapose.collector.monitor import Monitor
from adapose.link.client import Event, Lost
from adapose.link.protocol import Batch, Status
from adapose.session import SessionWriter
from adapose.session.info import Gap
from adapose.session.video import VideoWriter

SILENCE_NS = 2_000_000_000
_SILENCES: dict[Literal["csi", "camera"], str] = {"csi": "The router stopped sending.", "camera": "The camera stalled."}

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, writer: SessionWriter, video: VideoWriter | None, now_ns: int) -> None:
        self._writer, self._video = writer, video
        self.monitor = Monitor(now_ns, has_camera=video is not None)
        self._awake_ns, self._boot_id = now_ns, 0
        self._heard_ns = {stream: now_ns for stream in _SILENCES if video or stream == "csi"}

    def store(self, now_ns: int, events: list[Event], pictures: list[Frame | Gap]) -> None:
        if now_ns - self._awake_ns > SILENCE_NS:
            seconds = (now_ns - self._awake_ns) / 1e9
            self._note(Gap(time_ns=self._awake_ns, stream="host", cause=f"The computer paused for {seconds:.0f} s."))
            self._heard_ns = dict.fromkeys(self._heard_ns, now_ns)
        self._awake_ns = now_ns
        for event in events:
            self._store_event(event, now_ns)
        for picture in pictures:
            self._store_picture(picture)
        for stream, heard_ns in list(self._heard_ns.items()):
            if now_ns - heard_ns > SILENCE_NS:
                self._note(Gap(time_ns=heard_ns, stream=stream, cause=_SILENCES[stream]))
                del self._heard_ns[stream]

    def sync(self, now_ns: int) -> None:
        if self._video:
            self._video.sync()
        self._writer.sync(now_ns)

    def _store_event(self, event: Event, now_ns: int) -> None:
        self.monitor.note_event(event, now_ns)
        match event:
            case Batch():
                self._writer.add_batch(event)
                self._heard_ns["csi"] = now_ns
            case Probe():
                self._writer.tick.probes.append(event)
                if self._boot_id not in (0, event.boot_id):
                    self._note(Gap(time_ns=now_ns, stream="csi", cause="The router restarted."))
                self._boot_id = event.boot_id
            case Status():
                self._writer.tick.status = event
            case Lost():
                cause = f"{event.records} records were lost after the router."
                self._note(Gap(time_ns=now_ns, stream="csi", cause=cause, lost_records=event.records))

    def _store_picture(self, picture: Frame | Gap) -> None:
        if isinstance(picture, Gap):
            self._note(picture)
            self._heard_ns.pop("camera", None)
        elif self._video:
            self._video.add(*picture)
            self._writer.tick.frames_ns.append(picture.time_ns)
            self.monitor.note_frame(picture.time_ns)
            self._heard_ns["camera"] = picture.time_ns

    def _note(self, gap: Gap) -> None:
        self._writer.tick.gaps.append(gap)
        log.warning("At %.1f s: %s Recording goes on.", gap.time_ns / 1e9, gap.cause)
