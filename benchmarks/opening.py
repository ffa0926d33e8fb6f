"""Opening an hour's session: its frames, counts and fitted clock. The packets are not read, so it has few."""

import time
from pathlib import Path

from adapose.atheros import Records
from adapose.clock import Probe
from adapose.link.protocol import Batch, Status
from adapose.session import Session, SessionInfo, new_session
from tests.support.samples import random_packets


def run(scratch: Path) -> None:
    records = Records.encode(random_packets(5))
    status = Status(source="live", counters={f"counter_{number}": 10**6 for number in range(12)})
    with new_session(scratch / "hour", SessionInfo(source="live", origin="benchmark")) as writer:
        for number, start_ns in enumerate(range(0, 3600 * 10**9, 500_000_000)):
            writer.add_batch(Batch(1, number * 5, records.shifted(start_ns)))
            writer.tick.frames_ns = list(range(start_ns, start_ns + 500_000_000, 31_250_000))
            writer.tick.probes = [Probe(1, at, at + 200_000, at + 500_000) for at in writer.tick.frames_ns[:15:3]]
            writer.tick.status = status if number % 2 else None
            writer.sync(start_ns)
    start_s = time.perf_counter()
    session = Session(scratch / "hour")
    next(session.packets())
    print(
        f"{len(session.frame_time_ns)} frames and {len(session.clocks)} clock in {time.perf_counter() - start_s:.2f} s."
    )
