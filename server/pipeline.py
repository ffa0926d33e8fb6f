"""From a source, through the models, to the broadcasts. A thread receives and estimates; the event loop sends."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.link.stream import LATE_NS
from adapose.packets import Packets
from adapose.server.broadcast import Broadcast
from adapose.server.messages import Health, LinkStatus, PoseMessage, SignalMessage, StatusMessage
from adapose.server.served_model import ServedModel
from adapose.server.sources import PacketSource, Replay
from adapose.server.spectra import Spectra

_STATUS_INTERVAL_S = 0.25
_SIGNAL_INTERVAL_S = 0.125
_RELOAD_INTERVAL_S = _RETRY_S = 1.0
_NO_SIGNAL = SignalMessage(time=0, amplitudes_db=[], doppler_db=[])

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, source: PacketSource, models: Sequence[Path]) -> None:
        self.source, self.models = source, [ServedModel(path, source, beside=models) for path in models]
        self.replay = source if isinstance(source, Replay) else None
        self.link = source.status()
        self.statuses = Broadcast(self._status())
        self.signal = Broadcast(_NO_SIGNAL)
        self.on_pose: Callable[[int, PoseMessage], None] = lambda model, pose: None
        self._spectra, self._stopping = Spectra(), threading.Event()
        self._undrawn: list[Packets] = []

    def health(self) -> Health:
        problem = next(filter(None, [self.link.problem, *(model.poses.latest.problem for model in self.models)]), None)
        return Health(ok=not problem, problem=problem)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        thread = threading.Thread(target=self._run, args=[asyncio.get_running_loop()], name="pipeline", daemon=True)
        thread.start()
        chores = {self._remind: _STATUS_INTERVAL_S, self._draw: _SIGNAL_INTERVAL_S, self._reload: _RELOAD_INTERVAL_S}
        tasks = [asyncio.create_task(_repeat(*chore)) for chore in chores.items()]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self._stopping.set()
            thread.join()

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        logged = ""
        while not self._stopping.is_set():
            try:
                self._follow(loop)
            except Exception as error:  # whatever it was, viewers hear of it and the server goes on
                if str(error) != logged:
                    log.error("%s", logged := str(error), exc_info=not isinstance(error, AdaposeError))
                self.link = LinkStatus(state="waiting", source=self.source.kind, problem=str(error) or repr(error))
                self._stopping.wait(_RETRY_S)
            finally:
                self.source.reset()

    def _follow(self, loop: asyncio.AbstractEventLoop) -> None:
        # The first status waits, so that a refusal's message stays up while the link is tried again.
        status_due_s, is_behind = time.monotonic() + _RETRY_S, False
        trackers, signal_viewers = [model.tracker for model in self.models], 0
        while not self._stopping.is_set():
            before = trackers, signal_viewers
            trackers, signal_viewers = [model.tracker for model in self.models], self.signal.viewer_count
            if not self.source.is_playing and (trackers, signal_viewers) != before:
                self.source.reset()  # a newcomer needs the packets that led up to the pause
            packets = self.source.receive(at_once=is_behind)
            if time.monotonic() > status_due_s or (packets and self.link.problem):
                self.link, status_due_s = self.source.status(), time.monotonic() + _STATUS_INTERVAL_S
            if not packets:
                continue
            newest_ns = int(packets.time_ns[-1])
            # A backlog is context for the next pose, but gets none of its own.
            is_usable = self.source.now_ns() - newest_ns < LATE_NS and not self.link.problem
            for index, tracker in enumerate(trackers):
                for pose in tracker.push(packets, is_usable=is_usable):
                    loop.call_soon_threadsafe(self._publish, index, pose)
            is_behind = any(tracker.predictor.front_end.is_behind(newest_ns) for tracker in trackers)
            if signal_viewers:
                self._undrawn.append(packets)

    def _publish(self, model: int, pose: PoseMessage) -> None:
        self.models[model].poses.publish(pose)
        self.on_pose(model, pose)

    def _status(self) -> StatusMessage:
        replay = self.replay.transport() if self.replay else None
        return StatusMessage(link=self.link, models=[model.status for model in self.models], replay=replay)

    async def _remind(self) -> None:
        self.statuses.publish(self._status())
        for model in self.models:
            if reminder := model.tracker.reminder(self.link):
                model.poses.publish(reminder)

    async def _draw(self) -> None:
        pieces, self._undrawn = self._undrawn, []
        for message in [*self._spectra.push(pieces, self.source.shown_offset_ns)] or [_NO_SIGNAL]:
            self.signal.publish(message)

    async def _reload(self) -> None:
        for model in self.models:
            await asyncio.to_thread(model.reload_if_changed, self.link)


async def _repeat(chore: Callable[[], Awaitable[None]], interval_s: float) -> None:
    while True:
        try:
            await chore()
        except Exception:  # one bad turn must not end it for weeks
            log.exception("The server goes on after this error:")
        await asyncio.sleep(interval_s)
