"""`record` and `serve` on a stand-in router at 1000 packets a second."""

import time
from pathlib import Path

import psutil
from websockets.sync.client import connect

from adapose.server.tracker import PoseMessage
from adapose.session import Session
from benchmarks.measure import Command, heading, row, running

SECONDS = 20


def run(scratch: Path) -> None:
    Command("simulate", "room", "--out", scratch / "room", "--seed", 42, "--rate", 1000, "--seconds", 60).wait()
    Command("train", scratch / "room", "--out", scratch / "model").wait()
    heading("Command", "Delivers", "Share of a core", "Peak memory")
    with running("simulate", "router", "--port", 0, "--replay", scratch / "room/person-000") as router:
        address = router.address()
        cost = Command(
            "record", "--out", scratch / "session", "--router", address, "--camera", "none", "--seconds", SECONDS
        ).wait()
        session = Session(scratch / "session")
        delivered = f"{session.packet_count / SECONDS:.0f} packets a second, {len(session.gaps)} gaps"
        row("`record --camera none`", delivered, f"{cost.cpu_seconds / cost.seconds:.0%}", f"{cost.peak_mb:.0f} MB")

        with running("serve", scratch / "model", "--router", address, "--port", 0) as server:
            with connect(server.address().replace("http", "ws") + "ws/poses") as poses:
                while PoseMessage.model_validate_json(poses.recv()).state != "tracking":
                    pass
                process, count, end_s = psutil.Process(server.process.pid), 0, time.monotonic() + SECONDS
                process.cpu_percent()
                while time.monotonic() < end_s:
                    count += PoseMessage.model_validate_json(poses.recv()).state in ("tracking", "empty")
                cpu_percent = process.cpu_percent()
            row(
                "`serve`",
                f"{count / SECONDS:.1f} poses a second",
                f"{cpu_percent:.0f}%",
                f"{server.interrupt().peak_mb:.0f} MB",
            )
