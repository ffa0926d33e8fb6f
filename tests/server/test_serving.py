import subprocess
import sys
from contextlib import ExitStack
from itertools import islice

import httpx
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from adapose.model import Predictor
from adapose.packets import Packets
from adapose.simulator.feeds import replayed_feed
from adapose.simulator.standin import StandInRouter
from support.commands import listening
from support.samples import feed_of, random_packets
from support.watching import assert_skeleton_moves, pose_stream, wait_for


@pytest.fixture(scope="module")
def replay(model, simulated):
    with listening("serve", model.path, "--replay", simulated.path, "--port", 0) as server:
        yield server.address


def test_poses_streamed_live_equal_those_computed_offline(model, simulated):
    offline = Predictor(model).push(Packets.join(simulated.packets()))
    with StandInRouter(replayed_feed(simulated.path), port=0) as router:
        address = router.address
    # The server is up first, and the stream is compared once the network's context is full.
    with (
        listening("serve", model.path, "--router", address, "--port", 0) as server,
        StandInRouter(replayed_feed(simulated.path), address.port),
        pose_stream(server.address) as poses,
    ):
        wait_for(poses, "tracking")
        context_steps = model.card.front_end.context_steps
        live = list(islice(poses, context_steps, context_steps + 100))
    steps = offline.time_ns.searchsorted([round(pose["time"] * 1e9) for pose in live])
    assert (np.diff(steps) == 1).all()
    np.testing.assert_allclose([pose["keypoints"] for pose in live], offline.keypoints[steps], atol=0.011)
    assert {pose["source"] for pose in live} == {"simulated"}


def test_the_page_follows_the_router_away_and_back(model, simulated, page):
    packets = Packets.join(simulated.packets())
    with ExitStack() as first_boot:
        address = first_boot.enter_context(StandInRouter(feed_of(packets, "live"), port=0)).address
        with listening("serve", model.path, "--router", address, "--port", 0) as server:
            page.goto(server.address)
            assert_skeleton_moves(page)
            assert page.text_content("#source") == "live"
            assert "trained on simulated data" in page.text_content("#model")

            first_boot.close()
            page.wait_for_selector("body[data-state=stale]")
            assert not page.is_visible("#skeleton")
            assert page.text_content("#source") != "live"
            assert httpx.get(server.address + "api/pose").json()["keypoints"] is None

            with StandInRouter(feed_of(packets, "replay"), address.port):
                assert_skeleton_moves(page)
                assert page.text_content("#source") == "replay"
    page.wait_for_selector("body[data-state=offline]")
    assert not page.is_visible("#skeleton")


@pytest.mark.parametrize(
    ("packets", "fix"),
    [(random_packets(100, (3, 2, 56)), "40 MHz"), (random_packets(100, rate_hz=50), "Raise the rate")],
    ids=["shape", "rate"],
)
def test_a_stream_that_does_not_suit_the_model_gets_the_fix_and_no_pose(model, packets, fix):
    with (
        StandInRouter(feed_of(packets), port=0) as router,
        listening("serve", model.path, "--router", router.address, "--port", 0) as server,
        pose_stream(server.address) as poses,
    ):
        pose = next(pose for pose in poses if pose["problem"] or pose["keypoints"])
    assert pose["state"] == "stale"
    assert fix in pose["problem"]


def test_a_replayed_simulation_keeps_its_mark(replay):
    with pose_stream(replay) as poses:
        wait_for(poses, "tracking")
    pose = httpx.get(replay + "api/pose").json()
    assert (pose["source"], np.shape(pose["keypoints"])) == ("simulated", (17, 2))


@pytest.mark.parametrize(
    "header", [{"Host": "elsewhere.example"}, {"Origin": "http://elsewhere.example"}, {"Origin": "null"}]
)
def test_other_sites_are_refused(replay, header):
    assert httpx.get(replay + "api/pose", headers=header).status_code == 403


def test_other_sites_are_refused_a_websocket(replay):
    with pytest.raises(InvalidStatus, match="403"):
        connect(replay.replace("http", "ws") + "ws/poses", origin="http://elsewhere.example")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux answers on all of 127.0.0.0/8")
def test_any_other_address_needs_the_token(model, simulated, page):
    with listening("serve", model.path, "--replay", simulated.path, "--host", "127.0.0.2", "--port", 0) as server:
        base, _, token = server.address.partition("?token=")
        statuses = [httpx.get(base + "api/pose", params={"token": offered}).status_code for offered in ("", "é", token)]
        assert statuses == [403, 403, 200]
        page.goto(server.address)
        assert_skeleton_moves(page)
        assert page.url == base


def test_serving_recording_and_scoring_import_neither_torch_nor_cv2():
    modules = ", ".join(f"adapose.cli.{name}" for name in ("serve", "collect", "apply", "simulate", "demo"))
    code = f"import sys, {modules}; print({{'torch', 'cv2'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
