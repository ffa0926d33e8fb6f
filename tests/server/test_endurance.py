"""What happens to a server in weeks of running."""

import configparser
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import adapose.deploy
from adapose.server.broadcast import MAX_VIEWERS
from adapose.server.sources import Router
from adapose.simulator.standin import StandInRouter
from adapose.trainer.adaptation import adapt
from support.agent import receiving, wait_until
from support.cable import Cable
from support.driver import probe_records
from support.samples import feed_of
from support.watching import pose_stream, serving, stream, wait_for

SLOWED = """
import time, adapose.cli.main, onnxruntime
run = onnxruntime.InferenceSession.run
onnxruntime.InferenceSession.run = lambda *given: (outputs := run(*given), time.sleep(0.1 * len(outputs[0])))[0]
adapose.cli.main.main()
"""
IMPATIENT = "import adapose.cli.main, adapose.server.serving as serving; serving.STALLED_S = 1; adapose.cli.main.main()"


@contextmanager
def changed_server(code, model, router):
    """Yields the address of a server that `code` starts."""
    command = [sys.executable, "-c", code, "serve", model.path, "--router", str(router.address), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ExitStack() as stack:
        stack.callback(server.kill)
        yield server.stdout.readline().split()[1]


@pytest.fixture
def router(packets):
    with StandInRouter(feed_of(packets, "live"), port=0) as stand_in:
        yield stand_in


def test_the_real_agents_packets_count_as_fresh(mips_agent, packets):
    with receiving(mips_agent) as agent, ExitStack() as stack:
        agent.driver.play(probe_records(packets[:50], 250), 250)
        source, received = Router(agent.address), []
        stack.callback(source.reset)
        wait_until(lambda: received.extend(filter(None, [source.receive(at_once=False)])) or len(received) > 60)
        link = source.status()
    assert (link.state, link.source, link.csi_shape) == ("flowing", "live", (3, 1, 114))
    assert link.packet_rate_hz == pytest.approx(250, rel=0.1)


def test_a_server_that_was_held_up_skips_to_the_newest_packets(model, router):
    with serving(model.path, "--router", router.address) as server, pose_stream(server.address) as poses:
        wait_for(poses, "tracking")
        server.send_signal(signal.SIGSTOP)
        stopped_s = router.now_ns() / 1e9
        time.sleep(3)
        server.send_signal(signal.SIGCONT)
        times_s = np.array([pose["time"] for pose in islice(poses, 40) if pose["keypoints"]]) - stopped_s
    assert not ((times_s > 0.1) & (times_s < 2.4)).any()
    assert times_s[-1] > 3


def test_a_heavy_model_skips_steps_instead_of_falling_behind(model, router):
    with changed_server(SLOWED, model, router) as url, pose_stream(url) as poses:
        wait_for(poses, "tracking")
        times_s = [pose["time"] for pose in islice(poses, 30) if pose["keypoints"]]
    assert np.median(np.diff(times_s)) > 0.09
    assert len(times_s) > 25


def test_packets_that_a_network_delays_are_not_shown_as_live(model, router):
    delay_s = 0
    with (
        Cable(router.address, lambda: delay_s) as cable,
        serving(model.path, "--router", cable.address) as server,
        pose_stream(server.address) as poses,
    ):
        wait_for(poses, "tracking")
        delay_s = 0.8
        next(pose for pose in poses if "too late" in (pose["problem"] or ""))
        assert {pose["state"] for pose in islice(poses, 6)} == {"stale"}
        delay_s = 0
        assert wait_for(poses, "tracking")["latency_ms"] < 600


def test_a_new_model_is_taken_up_and_a_broken_one_is_not(model, simulated, router):
    shutil.copytree(model.path, "current")
    with serving("current", "--router", router.address) as server, pose_stream(server.address) as poses:

        def status():
            return httpx.get(server.address + "api/model").json()

        def next_states():
            now_s = time.time()
            return [pose["state"] for pose in islice((pose for pose in poses if pose["sent_at"] > now_s), 10)]

        adapt("current", [simulated.path], "current", updates=2, check=False, overwrite=True)
        wait_until(lambda: status()["adaptations"] == 1)
        assert next_states()[-1] == "tracking"

        Path("current/model.onnx").write_bytes(b"half a copy")
        wait_until(lambda: status()["problem"])
        assert "model.onnx is missing or damaged" in status()["problem"]
        assert next_states()[-1] == "tracking"


def test_a_stalled_viewer_loses_old_poses_and_the_others_lose_none(model, router):
    with serving(model.path, "--router", router.address) as server, socket.socket() as narrow:
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        narrow.connect(("127.0.0.1", urlsplit(server.address).port))
        with stream(server.address, "poses", sock=narrow, max_queue=1) as stalled, pose_stream(server.address) as poses:
            wait_for(poses, "tracking")
            times_s = [pose["time"] for pose in islice(poses, 150)]
            seen_s = []
            while not seen_s or seen_s[-1] < times_s[-1]:
                seen_s.append(next(stalled)["time"])
    assert np.isclose(np.diff(times_s), 0.032).mean() > 0.95
    assert len(seen_s) < 100


def test_viewers_past_the_limit_are_told_so(router):
    with serving("--router", router.address) as server, ExitStack() as stack:
        url = server.address.replace("http", "ws") + "ws/status"
        viewers = [stack.enter_context(connect(url, max_queue=None)) for _ in range(MAX_VIEWERS + 1)]
        with pytest.raises(ConnectionClosed, match="viewers already"):
            viewers[-1].recv(10)
        assert json.loads(viewers[-2].recv(10))["models"] == []


def test_a_viewer_that_never_reads_loses_its_place(model, router):
    def viewers():
        return float(re.search(r"^adapose_viewers (.*)", httpx.get(url + "metrics").text, re.MULTILINE)[1])

    with changed_server(IMPATIENT, model, router) as url, socket.socket() as narrow, pose_stream(url) as poses:
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        narrow.connect(("127.0.0.1", urlsplit(url).port))
        with stream(url, "poses", sock=narrow, max_queue=1, close_timeout=0):
            wait_until(lambda: viewers() == 2)
            wait_until(lambda: viewers() == 1)
        now_s = time.time()
        assert next(pose for pose in poses if pose["sent_at"] > now_s)


def test_the_systemd_unit_starts_the_server_and_knows_its_exit_status(model, router, tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(Path(adapose.deploy.__file__).with_name("adapose.service"))
    folder, command = (unit["Service"][key].replace("%h", str(tmp_path)) for key in ("WorkingDirectory", "ExecStart"))
    shutil.copytree(model.path, Path(folder, "models/current"))
    Path(folder, ".venv").symlink_to(sys.prefix)
    Path(folder, "adapose.toml").write_text(f'router = "{router.address}"')
    with subprocess.Popen([*command.split(), "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        with ExitStack() as stack:
            stack.callback(server.terminate)
            wait_for(stack.enter_context(pose_stream(server.stdout.readline().split()[1])), "tracking")
        assert server.wait(10) == int(unit["Service"]["SuccessExitStatus"])
