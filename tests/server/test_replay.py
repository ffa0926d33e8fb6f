import io
import shutil
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from adapose.frontend.resampling import resample
from adapose.model import Predictor
from adapose.session import Session, SessionInfo, new_session
from adapose.session.video import read_frames
from support.agent import wait_until
from support.samples import random_packets
from support.watching import pose_stream, serving


@pytest.fixture(scope="module")
def url(model, filmed):
    with serving(model.path, "--replay", filmed.path) as server:
        yield server.address


def test_a_jump_either_way_gives_the_pose_and_label_that_playing_would(url, model, filmed, packets):
    offline, labels = Predictor(model).push(packets), filmed.labels()
    with pose_stream(url) as poses:
        for time_s in 9.02, 5.01, 5.2, 11.0:
            httpx.post(url + "api/replay", json={"playing": False, "time": time_s}).raise_for_status()
            pose = next(
                pose for pose in poses if pose["paused"] and pose["keypoints"] and 0 < time_s - pose["time"] < 0.04
            )
            time_ns = np.array([round(pose["time"] * 1e9)])
            np.testing.assert_allclose([pose["keypoints"]], offline.keypoints[offline.time_ns == time_ns], atol=0.011)
            np.testing.assert_allclose([pose["label"]], resample(labels.time_ns, labels.keypoints, time_ns), atol=0.011)
            assert pose["source"] == "simulated"


def test_a_pause_where_there_is_no_pose_does_not_keep_the_last(url):
    with pose_stream(url) as poses:
        httpx.post(url + "api/replay", json={"playing": False, "time": 6})
        next(pose for pose in poses if pose["paused"] and pose["keypoints"])
        httpx.post(url + "api/replay", json={"time": 0.2})
        assert next(pose for pose in poses if pose["time"] < 1)["state"] == "warming"


def test_a_paused_replay_is_honest_about_a_gap_and_shows_a_new_model(model, packets, tmp_path):
    with new_session(tmp_path / "broken", SessionInfo(source="imported", origin="test")) as writer:
        writer.add_packets(packets[(packets.time_ns < 4e9) | (packets.time_ns > 9e9)])
    shutil.copytree(model.path, "current")
    with serving("current", "--replay", "broken") as server, pose_stream(server.address) as poses:
        assert next(poses)["problem"] is None
        httpx.post(server.address + "api/replay", json={"playing": False, "time": 7})
        pose = next(pose for pose in poses if "no packets here" in (pose["problem"] or "") and pose["time"] == 7)
        assert (pose["state"], pose["paused"], pose["source"]) == ("stale", True, "replay")

        httpx.post(server.address + "api/replay", json={"time": 3})
        before = next(pose for pose in poses if pose["keypoints"])
        Path("current/model.json").touch()
        wait_until(lambda: httpx.get(server.address + "api/model").json()["loaded_at"] > before["sent_at"])
        after = next(pose for pose in poses if pose["sent_at"] > time.time() - 0.2 > before["sent_at"] + 3)
    assert after["keypoints"] == before["keypoints"]


def test_it_starts_again_at_the_end(url):
    with pose_stream(url) as poses:
        assert httpx.post(url + "api/replay", json={"playing": True, "time": 11.3}).json()["playing"]
        next(pose for pose in poses if pose["time"] > 11.3)
        assert next(pose for pose in poses if pose["time"] < 11.3 and pose["keypoints"])["time"] < 3


@pytest.mark.parametrize("body", ['{"time": NaN}', '{"time": "soon"}', '{"speed": 2}', "[]"])
def test_a_bad_wish_is_refused(url, body):
    assert httpx.post(url + "api/replay", content=body, headers={"Content-Type": "application/json"}).status_code == 422


def test_frames_are_those_of_their_times_in_any_order(url, filmed):
    indexes = [200, 201, 230, 40, 300, 299]
    frames = read_frames(filmed.video_path, filmed.frame_stamp_ns)
    expected = {index: frame.to_ndarray(format="rgb24")[..., 0] for index, frame in frames if index in indexes}
    for index in indexes:
        jpeg = httpx.get(url + "api/replay/frame", params={"time": filmed.frame_time_ns[index] / 1e9 + 0.01}).content
        shown = np.asarray(Image.open(io.BytesIO(jpeg)), float)[..., 0]
        assert min(expected, key=lambda other: np.square(shown - expected[other]).mean()) == index
    assert httpx.get(url + "api/replay/frame?time=100").status_code == 204


def test_a_session_of_many_segments_is_entered_at_any_time(tmp_path):
    packets = random_packets(2000, (1, 1, 4), rate_hz=10).shifted(10**9)
    with new_session(tmp_path / "long", SessionInfo(source="imported", origin="test")) as writer:
        for first in range(0, 2000, 10):
            writer.add_packets(packets[first : first + 10])
            writer.sync(int(packets.time_ns[first]))
    session = Session(tmp_path / "long")
    assert session.packet_span_ns() == (10**9, 200_900_000_000)
    starts_s = [next(session.packets(int(time_s * 1e9))).time_ns[0] / 1e9 for time_s in (-5, 60.5, 60.95, 130.2, 200.9)]
    assert starts_s == [1, 60, 61, 130, 200]
