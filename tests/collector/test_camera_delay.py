"""A camera's delay is remembered for the recordings in which none can be measured."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from platformdirs import user_config_path

from adapose.collector.alignment.aligning import align, align_if_due
from adapose.collector.importing import import_sessions
from adapose.collector.recording import record
from adapose.session import Session
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.standin import StandInRouter
from support.samples import feed_of, random_packets, write_video
from support.webcam import network_camera


@pytest.fixture
def record_briefly():
    """Records for too short a time to measure a delay."""
    with StandInRouter(feed_of(random_packets(300)), port=0) as router:
        yield lambda out, camera, **options: record(out, router.address, camera=str(camera), seconds=0.3, **options)


def test_a_delay_set_by_hand_is_used_and_said_for_the_same_camera_only(record_briefly, caplog):
    with network_camera() as camera, network_camera() as other:
        earlier = record_briefly("earlier", camera.url)
        record_briefly("set", camera.url, camera_delay_ms=120)
        later, elsewhere = record_briefly("later", camera.url), record_briefly("elsewhere", other.url)
    np.testing.assert_array_equal(later.frame_stamp_ns - Session("later").frame_time_ns, 120_000_000)
    assert str(later.alignment).startswith("120 ms, remembered")
    assert "its camera's last is used: 120 ms" in caplog.text
    assert (earlier.alignment.delay_ms, elsewhere.alignment.delay_ms) == (None, None)
    assert "remembered_ms" not in json.loads(Path("set/alignment.json").read_text())
    assert not any(b"hunter2" in file.read_bytes() for file in Path().rglob("*") if file.is_file())

    align("set", by_hand_ms=90)
    assert align_if_due(Session("earlier")).alignment.delay_ms == 90
    assert align_if_due(Session("later")).alignment.delay_ms == 120  # its labels do not move unasked
    assert align("later").alignment.delay_ms == 90
    assert align("later", by_hand_ms=30).alignment.delay_ms == 30


def test_a_measured_delay_is_remembered_but_not_a_simulations_or_for_an_import(record_briefly):
    (path,) = simulate_room(random_room(13), "room", seconds=30, rate_hz=250, camera_delay_ms=75)
    measured_ms = align(path).alignment.delay_ms
    assert measured_ms == pytest.approx(75, abs=16)
    assert not list(user_config_path("adapose").glob("*"))

    camera = shutil.copy(path / "video.mkv", "clip.mkv")
    as_recorded = record_briefly("first", camera).info
    as_recorded.write(path / "session.json")
    align(path)
    assert record_briefly("second", camera).alignment.delay_ms == measured_ms
    write_video(camera, 5, size=as_recorded.image_size)
    assert import_sessions(camera, "imported")[0].alignment.delay_ms is None


def test_a_damaged_or_unwritable_memory_costs_no_recording(record_briefly, caplog):
    clip, memory = write_video("clip.mp4", 10), user_config_path("adapose") / "camera-delays.json"
    memory.mkdir(parents=True)
    assert record_briefly("first", clip, camera_delay_ms=50).alignment.delay_ms == 50
    assert "could not be kept" in caplog.text
    memory.rmdir()
    memory.write_text("{")
    assert record_briefly("second", clip).alignment.delay_ms is None
    align("first", by_hand_ms=60)
    assert align("second").alignment.delay_ms == 60
