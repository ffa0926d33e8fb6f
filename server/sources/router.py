"""Packets from a router, always the newest."""

import math
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from adapose.clock import Probe, steady_ns
from adapose.frontend import STEP_NS
from adapose.link.address import RouterAddress
from adapose.link.client import POLL_INTERVAL_S, Event, LinkClient
from adapose.link.protocol import Batch, TruePoses
from adapose.link.quality import find_faults
from adapose.link.stream import LATE_NS, RouterStream
from adapose.model.advice import calibrate_command
from adapose.packets import Packets
from adapose.server.messages import LinkStatus
from adapose.server.sources.base import PacketSource, Truth, describe_link
from adapose.skeleton import JOINT_COUNT

_GIVE_UP_NS = 2_000_000_000  # a new connection starts at the newest packet


class Router(PacketSource):
    def __init__(self, address: RouterAddress) -> None:
        self.address, self._closing = address, ExitStack()
        self._link: LinkClient | None = None
        self._arrived: list[Packets] = []
        self.stream = RouterStream(on_packets=self._arrived.append)
        self._boot_id = self._newest_ns = self._step_end_ns = self._age_ns = self._on_time_ns = 0

    def now_ns(self) -> int:
        return self.stream.router_ns(steady_ns())

    def receive(self, *, at_once: bool) -> Packets | None:
        link, due_ns = self._connected(), 0 if at_once else self._step_end_ns
        # Waking once a step, and not for each of its eight batches, halves the processor time.
        time.sleep(np.clip(due_ns - self.now_ns(), 0, STEP_NS) / 1e9)
        deadline_s, self._newest_ns = time.monotonic() + POLL_INTERVAL_S, -1
        while self._newest_ns < due_ns and (left_s := deadline_s - time.monotonic()) > 0:
            for event in link.receive(left_s):
                self._note(event)
        return self._take_packets()

    def status(self) -> LinkStatus:
        reading = self.stream.read(steady_ns())
        faults = find_faults(reading)
        if reading.state == "waiting":
            faults[0] = faults[0]._replace(symptom=f"The router at {self.address} does not answer.")
        latency_ms = round(self.stream.age_ns / 1e6, 1) if reading.state == "flowing" else None
        share_lost = round(reading.share_lost, 4) if reading.shape else None
        return describe_link(reading, faults, share_lost=share_lost, latency_ms=latency_ms)

    def reset(self) -> None:
        self._closing.close()
        self._link = None

    def adapt_command(self, model: Path) -> str:
        return calibrate_command(model, self.address)

    def _connected(self) -> LinkClient:
        if self._age_ns > _GIVE_UP_NS and steady_ns() - self._on_time_ns > _GIVE_UP_NS:
            self.reset()
        if not self._link:
            self._link = self._closing.enter_context(LinkClient(self.address, resume=False, host_clock_ns=steady_ns))
            self._on_time_ns, self._age_ns = steady_ns(), 0
        return self._link

    def _note(self, event: Event) -> None:
        self.stream.note(event, steady_ns())
        self.kind = self.stream.source
        match event:
            case Probe() if event.boot_id != self._boot_id:
                self._boot_id, self._step_end_ns, self.truth = event.boot_id, 0, None
            case TruePoses():
                poses = [pose or [(math.nan, math.nan)] * JOINT_COUNT for pose in event.poses.values()]
                self.truth = Truth(
                    np.array(list(event.poses)), np.reshape(poses, (-1, JOINT_COUNT, 2)) / event.image_size
                )
            case Batch():
                self._newest_ns = int(event.records.time_ns[-1])
                self._step_end_ns = (self._newest_ns // STEP_NS + 1) * STEP_NS

    def _take_packets(self) -> Packets | None:
        """Those that have arrived since the last call, and since any restart or change of CSI shape."""
        self.stream.decode()
        if not self._arrived:
            return None
        last = self._arrived[-1]
        packets = Packets.join(
            each for each in self._arrived if (each.boot_id, each.shape) == (last.boot_id, last.shape)
        )
        self._arrived.clear()
        self.position_ns, self._age_ns = int(packets.time_ns[-1]), self.stream.age_ns
        if self._age_ns < LATE_NS:
            self._on_time_ns = steady_ns()
        return packets
