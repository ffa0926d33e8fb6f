"""One live frame on one thread: 32 ms of packets through the front end and the network."""

import time
from pathlib import Path
from statistics import median

from adapose.model import Predictor
from adapose.session import Session
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.training import train
from benchmarks.measure import heading, row

FRAMES = {"compact": 300, "wpnet": 20}


def run(scratch: Path) -> None:
    (path,) = simulate_room(random_room(45), scratch / "room", seconds=12, rate_hz=1000)
    frames = [batch[first : first + 32] for batch in Session(path).packets() for first in range(0, len(batch) - 31, 32)]
    medians_ms = {}
    for network, count in FRAMES.items():
        predictor, times_ms = Predictor(train([path], scratch / network, network=network, updates=1)), []
        for packets in frames[:count]:
            start_s = time.perf_counter()
            if len(predictor.push(packets).time_ns) == 1:
                times_ms.append(1000 * (time.perf_counter() - start_s))
        medians_ms[network] = median(times_ms)
    heading("Network", "Median", "Against `wpnet`")
    for network, median_ms in medians_ms.items():
        row(f"`{network}`", f"{median_ms:.2f} ms", f"{medians_ms['wpnet'] / median_ms:.0f}")
