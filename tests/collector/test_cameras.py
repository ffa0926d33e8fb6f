"""Cameras that behave as real ones do, on loopback streams and behind a stand-in for OpenCV."""

import sys
import threading
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

import pytest

from adapose.clock import steady_ns
from adapose.collector import checking
from adapose.collector.cameras import describe_camera, open_camera
from adapose.collector.capture import Capture, Frame
from adapose.collector.recording import record
from adapose.errors import AdaposeError
from adapose.simulator.standin import StandInRouter
from support.agent import wait_until
from support.commands import run
from support.samples import feed_of, random_packets
from support.webcam import FakeDevice, network_camera, rtsp_camera


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2", exc_type=ImportError)


def take(capture, frames):
    """The causes of the gaps that come before so many more frames."""
    items = []
    wait_until(lambda: items.extend(capture.take()) or sum(isinstance(item, Frame) for item in items) >= frames)
    return [item.cause for item in items if not isinstance(item, Frame)]


def test_a_still_room_on_an_h264_stream_is_recorded_and_rtsp_goes_over_tcp(monkeypatch):
    monkeypatch.setattr("adapose.collector.cameras.FROZEN_AFTER_S", 0.2)
    with rtsp_camera() as camera, Capture(camera.url, steady_ns) as capture:
        assert take(capture, 30) == []
    assert camera.transports == ["RTP/AVP/TCP"]


def test_a_damaged_picture_costs_one_frame_and_not_the_connection():
    with network_camera() as camera, Capture(camera.url, steady_ns) as capture:
        camera.damaged_pictures = 1
        wait_until(lambda: not camera.damaged_pictures)
        assert take(capture, 15) == ["1 frame from the camera came damaged."]
    assert camera.connections == 1


def test_damaged_pictures_do_not_keep_a_recording_from_starting():
    with network_camera() as camera:
        camera.damaged_pictures = 2
        with Capture(camera.url, steady_ns) as capture:
            camera.damaged_pictures = 1
            wait_until(lambda: capture.discard() or (not camera.damaged_pictures and camera.whole_in_a_row > 10))
    assert camera.connections == 1


def test_a_stream_that_has_worked_does_not_blame_the_password():
    with network_camera() as camera:
        pictures = open_camera(camera.url)
        next(pictures)
        camera.mode = "off"
        with pytest.raises(AdaposeError, match="power and the network"):
            list(pictures)


def test_a_webcam_may_take_longer_to_open_than_a_picture_may_take_to_come(cv2, monkeypatch):
    class SlowDevice(FakeDevice):
        def set(self, name, value):
            time.sleep(0.4)

    monkeypatch.setattr("adapose.collector.capture._START_TIMEOUT_S", 1)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: SlowDevice(rate_hz=100))
    with Capture("0", steady_ns) as capture:
        assert capture.size == (64, 48)


@pytest.mark.parametrize("is_allowed", [True, False])
def test_macos_is_asked_for_permission_on_the_main_thread_and_its_answer_awaited(is_allowed, cv2, monkeypatch):
    """As in OpenCV's AVFoundation backend, opening fails for as long as the question is on the screen."""
    questions = []

    def open_device(index):
        if is_allowed and questions.count(threading.main_thread()) >= 3:
            return FakeDevice(rate_hz=100)
        questions.append(threading.current_thread())
        return SimpleNamespace(isOpened=lambda: False)

    monkeypatch.setattr(cv2, "VideoCapture", open_device)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("adapose.collector.webcams._PERMISSION_RETRY_S", 0.01)
    if is_allowed:
        with Capture("0", steady_ns) as capture:
            assert take(capture, 2) == []
    else:
        monkeypatch.setattr("adapose.collector.webcams.PERMISSION_TIMEOUT_S", 0.1)
        with pytest.raises(AdaposeError, match="Privacy & Security"), Capture("0", steady_ns):
            pass


WITHOUT_A_SCHEME = [
    "127.0.0.1:8000/ok?user=admin&pwd=S3CRET",
    "127.0.0.1/user=admin_password=S3CRET_channel=1.sdp",
    "127.0.0.1/S3CRET/video.mp4",
    "127.0.0.1/ok?pwd=S3CRET&next=http://127.0.0.1",
    "127.0.0.1/ok?pwd=S3CRET" + "x" * 300,
    "admin:S3CRET@127.0.0.1",
    "rtsp:/admin:S3CRET@127.0.0.1",
    " rtsp://admin:S3CRET@127.0.0.1",
]


@pytest.mark.parametrize("address", WITHOUT_A_SCHEME)
def test_an_address_without_a_scheme_is_never_quoted(address):
    with pytest.raises(AdaposeError, match="start the address with") as refusal, Capture(address, steady_ns):
        pass
    assert "S3CRET" not in "".join(traceback.format_exception(refusal.value)) + describe_camera(address)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://admin:S3CRET", "rtsp://..."),
        ("rtsp://admin:S3CRET%40camera/live", "rtsp://..."),
        ("http://camera&pwd=S3CRET", "http://..."),
        ("http://camera:80;pwd=S3CRET", "http://..."),
        ("rtsp://admin:S3CRET@[::1]:554/live", "rtsp://[::1]:554"),
    ],
)
def test_only_a_plain_host_is_named(url, name):
    assert describe_camera(url) == name


def test_the_command_does_not_print_the_password():
    result = run("record", "--check", "--camera", WITHOUT_A_SCHEME[0])
    assert "start the address with" in result.stdout
    assert "S3CRET" not in result.stdout + result.stderr


def test_the_disk_estimate_follows_the_packet_rate_and_the_camera(monkeypatch):
    """There is room for an hour of CSI at 250 packets a second."""
    monkeypatch.setattr(checking, "free_bytes", lambda path: 1_000_000_000)
    stop = threading.Event()
    with StandInRouter(feed_of(random_packets(100, rate_hz=250)), port=0) as router:
        _, _, disk = checking.check_setup(str(router.address), None, Path("session"), None)
        assert int(disk.detail.split()[-2]) == pytest.approx(63, rel=0.25)

        settings = '[sensing]\nid = "0123abcd"\ncountry = "DE"\nrate_hz = {}\n'
        Path("adapose.toml").write_text(settings.format(1000))
        with pytest.raises(AdaposeError, match="about 16 minutes"):
            record("session", router.address, seconds=3600)
        Path("adapose.toml").write_text(settings.format(250))
        with network_camera() as camera, pytest.raises(AdaposeError, match="about 22 minutes"):
            record("session", router.address, camera=camera.url, seconds=3600)
        assert record("session", router.address, seconds=3600, stop=stop, on_status=lambda _: stop.set()).packet_count
