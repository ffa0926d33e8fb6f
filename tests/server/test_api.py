import os
import re
import subprocess
import sys
from itertools import islice

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from adapose.model import Predictor
from adapose.packets import Packets
from adapose.server.spectra import BANDS, Spectra
from adapose.simulator.feeds import replayed_feed, simulated_feed
from adapose.simulator.room import random_room
from adapose.simulator.simulation import Simulation
from adapose.simulator.standin import StandInRouter
from support.commands import refusal
from support.documents import ROOT, blocks
from support.samples import feed_of, random_packets
from support.watching import pose_stream, serving, stream, wait_for


@pytest.fixture(scope="module")
def url(model):
    """The fixture model's own room and person, simulated as it is served."""
    with (
        StandInRouter(simulated_feed(Simulation(random_room(5), 0, 250)), port=0) as router,
        serving(model.path, "--router", router.address) as server,
    ):
        with pose_stream(server.address) as poses:
            wait_for(poses, "tracking")
        yield server.address


def test_poses_streamed_live_equal_those_computed_offline(model, simulated, packets):
    offline = Predictor(model).push(packets)
    with StandInRouter(replayed_feed(simulated.path), port=0) as router:
        address = router.address
    # The server is up first, and the stream is compared once the network's context is full.
    with (
        serving(model.path, "--router", address) as server,
        StandInRouter(replayed_feed(simulated.path), address.port),
        pose_stream(server.address) as poses,
    ):
        wait_for(poses, "tracking")
        context_steps = model.card.front_end.context_steps
        live = [pose for pose in islice(poses, context_steps, context_steps + 100) if pose["keypoints"]]
    steps = offline.time_ns.searchsorted([round(pose["time"] * 1e9) for pose in live])
    assert (np.diff(steps) == 1).sum() > 95
    np.testing.assert_allclose([pose["keypoints"] for pose in live], offline.keypoints[steps], atol=0.011)
    assert {pose["source"] for pose in live} == {"simulated"}


def test_a_simulation_sends_its_true_pose(url):
    with pose_stream(url) as poses:
        pose = next(pose for pose in poses if pose["label"] and pose["keypoints"])
    simulation = Simulation(random_room(5), 0, 250)
    (joints,), _ = simulation.motion.at(np.array([pose["time"]]))
    np.testing.assert_allclose(pose["label"], simulation.room.camera.project(joints), atol=0.02)


def test_the_link_is_measured(url, packets):
    with stream(url, "status") as statuses:
        link = next(islice(statuses, 16, None))["link"]
    assert link["packet_rate_hz"] == pytest.approx(245, abs=6)
    assert 0.003 < link["share_lost"] < 0.05
    assert link["rssi_db"] == pytest.approx(packets.rssi_db.mean(axis=0), abs=5)
    assert httpx.get(url + "api/link").json()["csi_shape"] == [3, 1, 114]
    assert httpx.get(url + "api/health").json() == {"ok": True, "problem": None}


def test_prometheus_reads_the_metrics(url):
    families = text_string_to_metric_families(httpx.get(url + "metrics").text)
    values = {sample.name: sample.value for family in families for sample in family.samples}
    assert values["adapose_healthy"] == 1
    assert 0 < values["adapose_pose_latency_seconds_count"] < values["adapose_packets_total"] / 7


def test_openapi_describes_every_field_that_is_sent(url):
    document = httpx.get(url + "openapi.json").json()
    for route in "api/pose", "api/model", "api/link", "api/health":
        reference = document["paths"][f"/{route}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        schema = document["components"]["schemas"][reference["$ref"].split("/")[-1]]
        assert set(schema["required"]) == set(httpx.get(url + route).json())


def test_the_documented_client_prints_wrists(url):
    (code,) = blocks(ROOT / "docs/server.md", "python")
    assert len(code.splitlines()) <= 10
    command = [sys.executable, "-u", "-c", code.replace("127.0.0.1:8000", url.split("/")[2])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        line = client.stdout.readline()
        client.kill()
    assert re.fullmatch(r"simulated: left wrist at \d+, \d+\n", line)


@pytest.mark.parametrize(
    ("unsuitable", "fix"),
    [(random_packets(100, (3, 2, 56)), "40 MHz"), (random_packets(100, rate_hz=50), "Raise the rate")],
    ids=["shape", "rate"],
)
def test_a_stream_that_does_not_suit_the_model_gets_the_fix_and_no_pose(model, unsuitable, fix):
    with (
        StandInRouter(feed_of(unsuitable), port=0) as router,
        serving(model.path, "--router", router.address) as server,
        pose_stream(server.address) as poses,
    ):
        pose = next(pose for pose in poses if pose["keypoints"] or fix in (pose["problem"] or ""))
        health = httpx.get(server.address + "api/health")
    assert pose["state"] == "stale"
    assert (health.status_code, health.json()["problem"]) == (503, pose["problem"])


def test_the_doppler_view_peaks_at_the_rate_of_change():
    time_ns = np.arange(1000) * 1_000_000
    csi = np.ones((1000, 3, 1, 114), np.float32)
    csi[..., :50] += 0.1 * np.sin(2 * np.pi * 26 * time_ns / 1e9)[:, None, None, None]
    (message,) = Spectra().push([Packets(time_ns, csi, np.zeros((1000, 3)))], 0)
    doppler_db = np.array(message.doppler_db)
    assert np.linspace(0, 62.5, doppler_db.shape[1])[doppler_db.argmax(axis=1)] == pytest.approx(26, abs=0.1)
    assert np.shape(message.amplitudes_db) == (len(doppler_db), 3 * BANDS)


@pytest.mark.parametrize("route", ["", "api/health", "api/pose", "api/link", "metrics", "openapi.json", "absent"])
def test_head_is_answered_as_get_is(url, route):
    with httpx.Client(base_url=url) as client:  # a body after HEAD would spoil the next answer on its connection
        head, get = client.head(route), client.get(route)
    assert (head.status_code, head.headers["content-type"]) == (get.status_code, get.headers["content-type"])


def test_a_comparison_needs_two_models(model, simulated):
    assert "needs a model" in refusal("serve", "--against", model.path, "--replay", simulated.path)


def test_serving_recording_and_scoring_import_neither_torch_nor_cv2():
    modules = ", ".join(f"adapose.cli.{name}" for name in ("serve", "collect", "apply", "simulate", "demo"))
    code = f"import sys, {modules}; print({{'torch', 'cv2', 'mmpose'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_onnx_runtime_keeps_no_identifier_or_reports(model, tmp_path):
    code = f"from adapose.model import Model, Predictor; Predictor(Model({str(model.path)!r}))"
    subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]}, check=True)
    assert not list(tmp_path.iterdir())
