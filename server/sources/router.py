"""Packets from a router, always the newest."""

import math
import time
from collections import Counter, deque
from contextlib import ExitStack

import numpy as np

from adapose.atheros import Records
from adapose.clock import Probe, steady_ns
from adapose.frontend import STEP_NS
from adapose.link.address import RouterAddress
from adapose.link.client import POLL_INTERVAL_S, Event, LinkClient
from adapose.link.protocol import Batch, Status, TruePoses
from adapose.link.quality import Tally, antenna_problem
from adapose.packets import CsiShape, Packets
from adapose.server.messages import LinkState, LinkStatus
from adapose.server.sources.base import LATE_NS, PacketSource, Truth
from adapose.server.sources.meter import Meter
from adapose.skeleton import JOINT_COUNT

_GIVE_UP_NS = 2_000_000_000  # a new connection starts at the newest packet
_PROBLEMS: dict[LinkState, str] = {
    "waiting": "The router at {} does not answer. Check its power and its cable, or run `adapose router doctor`.",
    "silent": "The router at {} answers, but hears nothing. Check the transmitter, or run `adapose router doctor`.",
    "late": "Packets from {} come too late to show. Connect it by cable, or lower the packet rate.",
}


class Router(PacketSource):
    def __init__(self, address: RouterAddress) -> None:
        self._address, self._closing = address, ExitStack()
        self._link: LinkClient | None = None
        self._meter, self.tally = Meter(), Tally()
        self._tallies: deque[tuple[int, int]] = deque(maxlen=20)
        self._shapes: Counter[CsiShape] = Counter()
        self._boot_id = self._step_end_ns = self._age_ns = self._connected_ns = 0
        self._leads_ns = deque([0], maxlen=50)
        self._heard_ns = self._packets_ns = self._fresh_ns = -math.inf

    def now_ns(self) -> int:
        # Only the way to the router delays this reading of its clock, so no queue of records can hide its own age.
        return steady_ns() + min(self._leads_ns)

    def receive(self, *, at_once: bool) -> Packets | None:
        link, due_ns = self._connected(), 0 if at_once else self._step_end_ns
        # Waking once a step, and not for each of its eight batches, halves the processor time.
        time.sleep(np.clip(due_ns - self.now_ns(), 0, STEP_NS) / 1e9)
        batches: list[Batch] = []
        deadline_s = time.monotonic() + POLL_INTERVAL_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            batches += filter(None, map(self._note, link.receive(left_s)))
            if batches and batches[-1].records.time_ns[-1] >= due_ns:
                break
        return self._decode([batch.records for batch in batches if batch.boot_id == self._boot_id])

    def status(self) -> LinkStatus:
        if state := self._trouble():
            self._tallies.clear()  # what an outage loses says nothing of the radio
            return LinkStatus(state=state, source=self.kind, problem=_PROBLEMS[state].format(self._address))
        self._tallies.append((self.tally.received, self.tally.lost))
        received, lost = (now - then for now, then in zip(self._tallies[-1], self._tallies[0], strict=True))
        status = self._meter.measured(
            LinkStatus(
                state="flowing",
                source=self.kind,
                share_lost=round(lost / max(1, lost + received), 4),
                latency_ms=round(self._age_ns / 1e6, 1),
            )
        )
        levels = [level for level in status.rssi_db if level is not None]
        return status.model_copy(update={"advice": antenna_problem(levels) if levels else None})

    def reset(self) -> None:
        self._closing.close()
        self._link = None

    def _connected(self) -> LinkClient:
        if self._age_ns > _GIVE_UP_NS and steady_ns() - max(self._fresh_ns, self._connected_ns) > _GIVE_UP_NS:
            self.reset()
        if not self._link:
            self._link = self._closing.enter_context(LinkClient(self._address, resume=False, host_clock_ns=steady_ns))
            self._connected_ns, self._age_ns = steady_ns(), 0
        return self._link

    def _note(self, event: Event) -> Batch | None:
        self._heard_ns = steady_ns()
        self.tally.note(event)
        match event:
            case Probe():
                if event.boot_id != self._boot_id:
                    self._boot_id, self._step_end_ns, self.truth = event.boot_id, 0, None
                    self._leads_ns = deque([event.router_ns - event.sent_ns], self._leads_ns.maxlen)
                self._leads_ns.append(event.router_ns - event.sent_ns)
            case Status():
                self.kind = event.source
                self._shapes = +Counter({shape: count // 2 for shape, count in self._shapes.items()})
            case TruePoses():
                poses = [pose or [(math.nan, math.nan)] * JOINT_COUNT for pose in event.poses.values()]
                self.truth = Truth(
                    np.array(list(event.poses)), np.reshape(poses, (-1, JOINT_COUNT, 2)) / event.image_size
                )
            case Batch() if self.kind:
                return event
        return None

    def _decode(self, pieces: list[Records]) -> Packets | None:
        """Those of the shape that has lately been commonest."""
        if not pieces:
            return None
        records = Records.join(pieces)
        self._step_end_ns = (int(records.time_ns[-1]) // STEP_NS + 1) * STEP_NS
        self._shapes.update(records.shapes())
        if not self._shapes or not len(packets := records.decode(self._shapes.most_common(1)[0][0], self._boot_id)):
            return None
        self._meter.add(packets)
        self.position_ns = int(packets.time_ns[-1])
        self._packets_ns, self._age_ns = steady_ns(), max(0, self.now_ns() - self.position_ns)
        if self._age_ns < LATE_NS:
            self._fresh_ns = self._packets_ns
        return packets

    def _trouble(self) -> LinkState | None:
        since_ns = steady_ns() - LATE_NS
        if self._fresh_ns > since_ns:
            return None
        if self._packets_ns > since_ns:
            return "late"
        return "silent" if self._heard_ns > max(since_ns, self._packets_ns + LATE_NS / 2) else "waiting"
