"""Alignment against known truth: packet times through a bad network, and camera delays in rooms kept for this."""

import random
from pathlib import Path
from unittest.mock import patch

import numpy as np

from adapose.clock import steady_ns
from adapose.collector.alignment.aligning import align
from adapose.collector.recording import record
from adapose.packets import Packets
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.standin import StandInRouter
from benchmarks.measure import heading, row
from tests.support.cable import Cable
from tests.support.samples import feed_of, random_packets

DRIFT, MAX_DELAY_S = 100e-6, 0.02
ROOMS = range(500, 516)


def run(scratch: Path) -> None:
    heading("Recording", "Largest error of a packet's time")
    for seconds in 20, 60:
        row(f"{seconds} s", f"{_packet_time_error_ms(scratch / str(seconds), seconds):.2f} ms")

    errors_ms = []
    for room, delay_ms in zip(ROOMS, np.linspace(0, 300, len(ROOMS)), strict=True):
        (path,) = simulate_room(random_room(room), scratch / f"room-{room}", seconds=60, camera_delay_ms=delay_ms)
        if (found_ms := align(path).alignment.delay_ms) is not None:
            errors_ms.append(abs(found_ms - delay_ms))
    print(f"\nCamera delay: applied in {len(errors_ms)} of {len(ROOMS)} one-minute recordings, with errors of", end=" ")
    print(f"{np.median(errors_ms):.0f} ms (median) and {max(errors_ms):.0f} ms (largest).")


def _packet_time_error_ms(out: Path, seconds: int) -> float:
    readings: list[int] = []

    def drifting_ns() -> int:
        readings[1:] = [round(steady_ns() * (1 + DRIFT))]
        return readings[-1]

    with (
        StandInRouter(feed_of(random_packets(300)), port=0) as router,
        Cable(router.address, lambda: random.uniform(0, MAX_DELAY_S)) as cable,
        patch("adapose.collector.recording.steady_ns", drifting_ns),
    ):
        router_ahead_ns = router.now_ns() - steady_ns()
        session = record(out, cable.address, seconds=seconds)
    # The recorder's first reading is its time zero.
    true_ns = (Packets.join(session.packets()).time_ns - router_ahead_ns) * (1 + DRIFT) - readings[0]
    return float(abs(session.packet_time_ns() - true_ns).max() / 1e6)
