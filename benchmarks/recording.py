"""`record` from the stand-in router: half an hour with a camera, and 100 minutes' worth of CSI alone in five."""

import time
from pathlib import Path

import numpy as np
import psutil

from adapose.atheros import Records
from adapose.session import Session
from adapose.session.video import read_frames
from benchmarks.measure import Command, heading, row, running
from tests.support.agent import wait_until
from tests.support.samples import random_packets

CASES = [(20_000, False, 300), (1000, True, 1800)]


def run(scratch: Path) -> None:
    Command("simulate", "room", "--out", scratch / "room", "--seed", 43, "--seconds", 20, "--camera-delay", 0).wait()
    heading("Load", "Stored", "Lost", "Share of a core", "Memory: early, late, peak", "Disk")
    for rate_hz, has_camera, seconds in CASES:
        log, out = scratch / f"{rate_hz}.dat", scratch / str(rate_hz)
        log.write_bytes(Records.encode(random_packets(rate_hz, rate_hz=rate_hz)).entries().tobytes())
        camera = scratch / "room/person-000/video.mkv" if has_camera else "none"
        with (
            running("simulate", "router", "--port", 0, "--replay", log) as router,
            running(
                "record", "--out", out, "--router", router.address(), "--camera", camera, "--seconds", seconds
            ) as recorder,
        ):
            wait_until(out.exists)
            process, memory_mb, start_s = psutil.Process(recorder.process.pid), [], time.monotonic()
            process.cpu_percent()
            for _ in range(seconds * 10 - 10):
                time.sleep(max(0, start_s + (len(memory_mb) + 1) / 10 - time.monotonic()))
                memory_mb.append(process.memory_info().rss / 1e6)
            cpu_percent, early_mb, late_mb = process.cpu_percent(), memory_mb[len(memory_mb) // 10], memory_mb[-1]
            while process.status() != psutil.STATUS_ZOMBIE:  # it goes on to measure the camera's delay
                memory_mb.append(process.memory_info().rss / 1e6)
                time.sleep(0.1)
            recorder.wait()
        session = Session(out)
        numbers = np.concatenate([records.time_ns for records in session.records()]) // (10**9 // rate_hz)
        pictures = sum(1 for _ in read_frames(session.video_path, session.frame_stamp_ns)) if has_camera else 0
        row(
            f"{rate_hz} packets{' and 31 VGA frames' * has_camera} a second for {seconds} s",
            f"{len(numbers)} packets, {pictures} frames",
            f"{np.ptp(numbers) + 1 - len(numbers)} packets, {max(0, 31 * seconds - pictures) * has_camera} frames",
            f"{cpu_percent:.0f}%",
            f"{early_mb:.0f}, {late_mb:.0f}, {max(memory_mb):.0f} MB",
            f"{sum(file.stat().st_size for file in out.rglob('*')) / 1e6:.0f} MB",
        )
