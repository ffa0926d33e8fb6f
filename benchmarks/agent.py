"""The MIPS agent under qemu, from a fake driver to `adapose record`. It takes eleven minutes."""

import os
import shutil
import time
from itertools import islice
from pathlib import Path

import psutil

from adapose.router.build import build_agent
from adapose.session import Session
from adapose.settings import secrets_file
from benchmarks.measure import heading, row, running
from tests.support.agent import TOKEN, receiving, wait_until
from tests.support.cable import Cable
from tests.support.driver import probe_frame, probe_records, record
from tests.support.samples import random_packets

DRIVER_SLOTS = 16
BREAK_S = 5


def run(scratch: Path) -> None:
    if not (qemu := shutil.which("qemu-mips-static")):
        print("Skipped: qemu-mips-static is not on the PATH.")
        return
    program = build_agent()
    print(f"The program is {program.stat().st_size / 1000:.0f} KB.\n")
    os.environ["XDG_CONFIG_HOME"] = str(scratch)
    secrets_file().parent.mkdir()
    secrets_file().write_text(f'[link_tokens]\n"127.0.0.1" = "{TOKEN}"')
    heading(
        "Load", "Offered", "Stored", "Dropped by the driver", "Lost after it", "Share of a core", "Memory, with qemu"
    )
    # The faster runs have more slots, so that the driver holds 16 ms in each and the feeder's own bursts fit.
    for rate_hz, seconds in (1000, 600), (8000, 30), (16_000, 15):
        _measure([qemu, "-cpu", "24Kc", str(program)], scratch / str(rate_hz), rate_hz, seconds)


def _measure(command: list[str], out: Path, rate_hz: int, seconds: int) -> None:
    has_break, total = rate_hz == 1000, rate_hz * seconds
    with (
        receiving(command, slots=DRIVER_SLOTS * rate_hz // 1000) as receiver,
        Cable(receiver.address) as cable,
        running(
            "record", "--out", out, "--camera", "none", "--router", cable.address if has_break else receiver.address
        ) as recorder,
    ):
        # Records of another shape get the recorder started, and are not counted.
        receiver.driver.play((record(bytes(140), probe_frame(n, boot_id=9), (1, 1, 56)) for n in range(9999)), 50)
        wait_until(out.exists)
        process = psutil.Process(receiver.process.pid)
        process.cpu_percent()
        receiver.driver.play(islice(probe_records(random_packets(997)), total), rate_hz)
        time.sleep(seconds / 2)
        cable.is_plugged_in = not has_break
        time.sleep(BREAK_S)
        cable.is_plugged_in = True
        time.sleep(seconds / 2 - BREAK_S)
        cpu_percent, memory_mb = process.cpu_percent(), process.memory_info().rss / 1e6
        time.sleep(2)
        recorder.interrupt()
    stored = sum(map(len, Session(out).packets()))
    load = f"{rate_hz} a second for {seconds} s" + (f", cable out for {BREAK_S} s" if has_break else "")
    dropped = receiver.driver.dropped
    row(load, total, stored, dropped, total - dropped - stored, f"{cpu_percent:.0f}%", f"{memory_mb:.1f} MB")
