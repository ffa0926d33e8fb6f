"""The commands that talk to a router, on the tests' stand-in: real SSH and the agent under emulation. It needs root."""

import hashlib
import os
from pathlib import Path

from adapose.packets import CsiShape
from adapose.simulator.room import random_room
from adapose.simulator.simulation import Simulation
from benchmarks.measure import OUTSIDE_DATA, Command, heading, row, timed
from tests.support.agent import answers, wait_until
from tests.support.driver import probe_records
from tests.support.firmware import make_image
from tests.support.network import own_network
from tests.support.router import FIRST_ADDRESS, Router

ROOT = Path(__file__).parents[1]
VIDEO = OUTSIDE_DATA / "video/one-person.mp4"


def run(scratch: Path) -> None:
    os.environ |= {"XDG_CONFIG_HOME": str(scratch / "config"), "PYTHONPATH": str(ROOT)}
    os.chdir(scratch)
    Command("simulate", "room", "--out", "room", "--seed", 48, "--seconds", 60).wait()
    Command("train", "room", "--out", "model").wait()
    Command("import", VIDEO, "--out", "clip").wait()
    Command("label", "clip", "--backend", "mediapipe").wait()  # downloads the detector, while there is a network
    heading("Command", "Cost")
    row("`router build`, cached", timed("router.build:build_agent", "router", "build", "--out", "agent"))
    Path("image").write_bytes(image := make_image())
    router = Router(scratch / "router", ROOT / "build/dropbear-old")
    router.write("board/no-driver")
    with own_network(), router:
        at = "--at", FIRST_ADDRESS
        options = "--image", "image", "--sha256", hashlib.sha256(image).hexdigest(), "--returns-at", FIRST_ADDRESS
        row("`router flash`", timed("deploy.flashing:flash", "router", "flash", *at, *options, "--yes"))
        options = "--country", "DE"
        row("`router setup`", timed("deploy.provisioning:set_up", "router", "setup", "receiver", *at, *options))
        wait_until(lambda: answers(router.address, 5577))
        packets = next(Simulation(random_room(48), 1, 250).records()).decode(CsiShape(3, 1, 114))
        router.driver.play(probe_records(packets, 250, router.uci()["wireless.adapose.maclist"]), 250)
        cost = Command("router", "doctor").wait()  # its function yields, so it cannot be timed apart
        row("`router doctor`", f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")
        row("`router status`", timed("link.survey:survey", "router", "status"))
        options = "--out", "here", "--camera", VIDEO, "--backend", "mediapipe", "--seconds", 20
        # The video has nothing to do with the CSI, so it does all of the work and then writes no model.
        cost_cell = timed("workflows.calibration:calibrate", "calibrate", "model", *options, may_refuse=True)
        row("`calibrate`, 20 s with MediaPipe", cost_cell)
        for switch in "stop", "start":
            row(f"`router {switch}`", timed(f"deploy.control:{switch}", "router", switch))
