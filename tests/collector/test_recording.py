import signal
import socket
import time
from pathlib import Path

import numpy as np
import pytest

from adapose.collector import recording
from adapose.collector.cameras import describe_camera
from adapose.collector.recording import record
from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress
from adapose.packets import Packets
from adapose.session import Session
from adapose.session.video import read_frames
from adapose.simulator.standin import StandInRouter
from support.commands import refusal, started
from support.samples import feed_of, random_packets, write_video

PACKETS = random_packets(300)


@pytest.fixture
def router():
    with StandInRouter(feed_of(PACKETS, "simulated"), port=0) as stand_in:
        yield stand_in.address


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def assert_holds_the_stream(session):
    packets = Packets.join(session.packets())
    numbers = packets.time_ns // 1_000_000
    assert (np.diff(numbers) == 1).all()
    np.testing.assert_array_equal(packets.csi, PACKETS.csi[numbers % len(PACKETS)])


def wait_for_frames(count):
    for _ in range(300):
        time.sleep(0.1)
        if Path("session").exists() and len(Session("session").frame_time_ns) >= count:
            return
    pytest.fail("the recording did not grow")


def test_packets_and_frames_are_stored_on_one_clock(router):
    session = record("session", router, camera=str(write_video("clip.mp4", frames=32)), seconds=2)
    assert (session.info.source, session.info.image_size, session.gaps) == ("simulated", (64, 48), [])
    assert_holds_the_stream(session)
    (clock,) = session.clocks.values()
    packets_ns = clock.to_host(Packets.join(session.packets()).time_ns)
    np.testing.assert_allclose(session.frame_time_ns[[0, -1]], packets_ns[[0, -1]], atol=0.4e9)
    numbers = [
        round(picture.to_ndarray(format="rgb24").mean() / 8)
        for _, picture in read_frames(session.video_path, session.frame_stamp_ns)
    ]
    assert len(numbers) == len(session.frame_time_ns) > 40
    assert np.median(np.diff(numbers) % 32) == 1


def test_a_fast_camera_is_thinned_and_a_large_one_shrunk(router):
    session = record(
        "session", router, camera=str(write_video("clip.mp4", 30, rate_hz=120, size=(1920, 100))), seconds=1.5
    )
    assert session.info.image_size == (960, 50)
    assert 20 < len(session.frame_time_ns) <= 1.5 * 32 + 5


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_session_is_whole_however_the_recorder_ends(router, ending, status):
    with started("record", "--out", "session", "--router", router, "--camera", write_video("clip.mp4", 32)) as process:
        wait_for_frames(40)
        process.send_signal(ending)
        assert process.wait(10) == status
    session = Session("session")
    assert_holds_the_stream(session)
    pictures = list(read_frames(session.video_path, session.frame_stamp_ns))
    assert len(pictures) >= len(session.frame_time_ns) - 10


def test_a_camera_that_fails_is_a_gap_and_the_csi_goes_on(router):
    clip = write_video(Path("clip.mp4"), frames=10)
    with started("record", "--out", "session", "--router", router, "--camera", clip, "--seconds", 4) as process:
        wait_for_frames(5)
        clip.unlink()
        assert process.wait(20) == 0
    session = Session("session")
    assert [gap.stream for gap in session.gaps] == ["camera"]
    assert session.packet_count > 3500


def test_nothing_is_created_without_a_router(closed_port, monkeypatch):
    monkeypatch.setattr(recording, "START_TIMEOUT_S", 0.5)
    with pytest.raises(AdaposeError, match="No answer from a router"):
        record("session", RouterAddress("127.0.0.1", closed_port))
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("camera", ["missing.mp4", __file__, "97"])
def test_nothing_is_created_without_the_camera(router, camera):
    assert "Error" in refusal("record", "--out", "session", "--router", router, "--camera", camera)
    assert list(Path().iterdir()) == []


def test_a_cameras_password_is_never_shown(router, closed_port):
    url = f"http://admin:hunter2@127.0.0.1:{closed_port}/video?key=hunter2"
    assert describe_camera(url) == f"http://127.0.0.1:{closed_port}"
    assert "hunter2" not in refusal("record", "--out", "session", "--router", router, "--camera", url)


@pytest.mark.parametrize(
    "url", ["http://camera/video?pwd=P@hunter2", "rtsp://me:hunter2/x@camera", "rtsp://me:a@hunter2@camera"]
)
def test_an_at_sign_or_slash_in_a_password_does_not_expose_it(url):
    assert "hunter2" not in describe_camera(url)


def test_a_recording_is_never_overwritten(router):
    record("session", router, seconds=0.2)
    with pytest.raises(AdaposeError, match="already exists"):
        record("session", router, seconds=0.2)
