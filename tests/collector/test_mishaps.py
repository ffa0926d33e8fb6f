"""What can go wrong during an hour that cannot be recorded again."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from adapose.atheros import Records
from adapose.clock import steady_ns
from adapose.collector import checking, recording
from adapose.collector.cameras import open_camera
from adapose.collector.checking import check_setup, preview_file
from adapose.collector.recording import record
from adapose.errors import AdaposeError
from adapose.packets import Packets
from adapose.playback import looped
from adapose.session import Session
from adapose.session.video import VideoWriter, read_frames
from adapose.simulator.feeds import Feed
from adapose.simulator.standin import StandInRouter
from support.agent import wait_until
from support.cable import Cable
from support.commands import ADAPOSE, run, started
from support.samples import feed_of, random_packets, write_video
from support.webcam import FakeDevice, network_camera

PACKETS = random_packets(300)


@pytest.fixture
def router():
    with StandInRouter(feed_of(PACKETS), port=0) as stand_in:
        yield stand_in


@contextmanager
def recorder(address, **options):
    """Records in the background. `until` waits for a live status; `session` is there afterwards."""
    stop, statuses = threading.Event(), []

    def until(condition):
        seen = len(statuses)
        wait_until(lambda: running.done() or any(map(condition, statuses[seen:])))

    with ThreadPoolExecutor() as pool:
        running = pool.submit(record, "session", address, stop=stop, on_status=statuses.append, **options)
        handle = SimpleNamespace(until=until, statuses=statuses)
        try:
            until(lambda status: status.seconds > 1)
            yield handle
        finally:
            stop.set()
        handle.session = running.result()


def causes(session):
    return " ".join(gap.cause for gap in session.gaps)


def test_the_live_status_tells_what_is_being_stored(router):
    with recorder(router.address, camera=str(write_video("clip.mp4", 32))) as live:
        live.until(lambda status: status.seconds > 2.5)
    status = live.statuses[-1]
    assert (status.packet_rate_hz, status.frame_rate_hz) == (pytest.approx(1000, rel=0.2), pytest.approx(30, rel=0.2))
    assert status.paired_frames == status.judged_frames > 45
    assert (status.share_lost, len(status.rssi_db)) == (0, 3)
    assert all(word in str(status) for word in ("packets/s", "lost", "RSSI", "frames/s", "paired", "clock", "GB free"))


def test_a_pulled_cable_is_noted_and_nothing_is_lost(router):
    with Cable(router.address) as cable, recorder(cable.address) as live:
        cable.is_plugged_in = False
        live.until(lambda status: not status.packet_rate_hz)
        time.sleep(0.5)
        cable.is_plugged_in = True
        live.until(lambda status: status.packet_rate_hz > 500 and not status.link_fault)  # it has caught up
    assert "stopped sending" in causes(live.session)
    assert set(np.diff(Packets.join(live.session.packets()).time_ns)) == {1_000_000}
    assert len(live.session.packet_time_ns()) > 3500


def test_a_router_restart_is_noted_and_time_runs_on():
    with ExitStack() as first_boot:
        address = first_boot.enter_context(StandInRouter(feed_of(PACKETS), port=0)).address
        with ExitStack() as second_boot, recorder(address) as live:
            first_boot.close()
            time.sleep(1)
            second_boot.enter_context(StandInRouter(feed_of(PACKETS), address.port))
            time.sleep(1.5)
    intervals_s = np.diff(live.session.packet_time_ns()) / 1e9
    assert "restarted" in causes(live.session)
    assert len(live.session.clocks) == 2
    assert intervals_s.min() > 0
    assert 1 <= intervals_s.max() < 2


def test_the_radios_wrap_and_a_change_of_shape_pass_unnoticed_by_time():
    start_ns = (2**32 - 400_000) * 1000
    odd = random_packets(100, (3, 2, 56)).shifted(start_ns + 1_000_000_000)
    pieces = [Records.encode(random_packets(1000).shifted(start_ns)), Records.encode(odd)]
    with StandInRouter(Feed(looped(lambda: pieces), "replay"), port=0) as stand_in:
        session = record("session", stand_in.address, seconds=1.6)
    records = Records.join(list(session.records()))
    assert np.diff(records.header["radio_time_us"].astype(np.int64)).min() < -(2**31)
    assert set(np.diff(records.time_ns)) == {1_000_000}
    assert (session.shape, session.shapes[3, 2, 56]) == ((3, 1, 114), 100)
    assert np.diff(session.packet_time_ns()).min() > 0


def test_a_sleep_that_the_hosts_clock_misjudges_is_noted_and_misplaces_no_packet(router, monkeypatch):
    """The recorder is held for 2.5 s, and its clock then claims that 3.3 s went by."""
    state = SimpleNamespace(is_due=False, error_ns=0)

    def clock_ns():
        if state.is_due:
            time.sleep(2.5)
            state.is_due, state.error_ns = False, 800_000_000
        return steady_ns() + state.error_ns

    monkeypatch.setattr(recording, "steady_ns", clock_ns)
    with recorder(router.address) as live:
        state.is_due = True
        live.until(lambda status: status.seconds > 6)
    assert "paused" in causes(live.session)
    offsets_s = (live.session.packet_time_ns() - Packets.join(live.session.packets()).time_ns) / 1e9
    assert set(np.round(offsets_s - offsets_s[0], 1)) == {0, 0.8}
    assert sum(map(len, live.session.records())) > 5000


@pytest.mark.parametrize(("mode", "cause"), [("frozen", "frozen"), ("silent", "stalled")])
def test_a_network_camera_that_stalls_is_a_gap_and_comes_back(router, mode, cause, caplog):
    with network_camera() as camera, recorder(router.address, camera=camera.url) as live:
        camera.mode = mode
        live.until(lambda status: not status.frame_rate_hz)
        time.sleep(0.3)
        camera.mode = "working"
        live.until(lambda status: status.frame_rate_hz > 5)
    assert cause in causes(live.session)
    assert np.diff(live.session.frame_stamp_ns).max() > 2e9
    assert not any(b"hunter2" in file.read_bytes() for file in Path().rglob("*") if file.is_file())
    assert "hunter2" not in caplog.text


def test_an_unplugged_webcam_that_looks_alive_is_a_gap_and_a_slow_one_is_named(router, monkeypatch, caplog):
    cv2, device = pytest.importorskip("cv2", exc_type=ImportError), FakeDevice(rate_hz=10)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: device)
    with recorder(router.address, camera="0") as live:
        live.until(lambda status: status.seconds > 2.5)
        device.is_plugged_in = False
        live.until(lambda status: not status.frame_rate_hz)
    assert "frozen" in causes(live.session)
    assert "frames a second" in caplog.text
    assert np.median(np.diff(live.session.frame_stamp_ns)) == pytest.approx(1e8, rel=0.2)


def test_old_pictures_that_rush_in_after_a_stall_are_not_stamped_as_new(monkeypatch):
    cv2, device = pytest.importorskip("cv2", exc_type=ImportError), FakeDevice(rate_hz=20)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: device)
    pictures = open_camera("0")
    *_, last = islice(pictures, 5)
    device.stall_s = 0.5
    before, after = (picture.to_ndarray()[0, 0, 0] // 8 for picture in (last, next(pictures)))
    assert after - before == 11


def test_a_slow_disk_drops_and_counts_frames_but_shifts_none(router, monkeypatch):
    add, stall = VideoWriter.add, threading.Event()

    def add_slowly(video, *arguments):
        if stall.is_set():
            stall.clear()
            time.sleep(1.5)
        add(video, *arguments)

    monkeypatch.setattr(VideoWriter, "add", add_slowly)
    monkeypatch.setattr("adapose.collector.capture._MAX_WAITING", 20)
    with recorder(router.address, camera=str(write_video("clip.mp4", 32))) as live:
        stall.set()
        live.until(lambda status: status.seconds > 3.5)
    assert "frames were dropped" in causes(live.session)
    frames = list(read_frames(live.session.video_path, live.session.frame_stamp_ns))
    numbers = np.unwrap([round(frame.to_ndarray(format="rgb24").mean() / 8) for _, frame in frames], period=32)
    lateness_s = live.session.frame_stamp_ns / 1e9 - numbers / 30
    assert np.percentile(abs((lateness_s - np.median(lateness_s) + 16 / 30) % (32 / 30) - 16 / 30), 90) < 0.03


def test_a_power_cut_at_any_moment_loses_at_most_the_last_second(router, monkeypatch):
    """Each cut keeps only what had been synced."""
    fsync, synced_bytes, cuts = os.fsync, {}, []

    def note_sync(descriptor):
        fsync(descriptor)
        synced_bytes[os.fstat(descriptor).st_ino] = os.fstat(descriptor).st_size

    monkeypatch.setattr(os, "fsync", note_sync)
    with recorder(router.address, camera=str(write_video("clip.mp4", 32))) as live:
        for _ in range(14):
            time.sleep(0.13)
            cuts.append((dict(synced_bytes), router.now_ns()))
    (clock,) = live.session.clocks.values()
    for number, (sizes, router_ns) in enumerate(cuts):
        copy = Path(shutil.copytree("session", f"cut-{number}", ignore=shutil.ignore_patterns("alignment.json", ".*")))
        for file in filter(Path.is_file, copy.rglob("*")):
            os.truncate(file, sizes.get(("session" / file.relative_to(copy)).stat().st_ino, 0))
        session, cut_ns = Session(copy), clock.to_host(np.array([router_ns]))[0]
        *_, (last_frame, _) = read_frames(session.video_path, session.frame_stamp_ns)
        assert cut_ns - min(session.packet_time_ns()[-1], session.frame_stamp_ns[last_frame]) < 1e9


@pytest.mark.parametrize("after_s", [0, 0.17, 0.61, 1.13])
def test_a_kill_at_any_moment_leaves_a_session_that_opens(router, after_s):
    with started(
        "record", "--out", "session", "--router", router.address, "--camera", write_video("clip.mp4", 32)
    ) as process:
        wait_until(Path("session").exists)
        time.sleep(after_s)
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert run("inspect", "session").returncode == 0
    assert len(Session("session").packet_time_ns()) >= (after_s - 1) * 1000


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="mounting a small disk needs Linux and root")
@pytest.mark.parametrize(
    "filler", ["fallocate -l 150M disk/other", "cat /dev/zero >disk/other"], ids=["nearly", "wholly"]
)
def test_a_full_disk_ends_the_recording_cleanly(router, filler):
    script = f"""
        mkdir disk && mount -t tmpfs -o size=200M none disk
        (until [ -e disk/session ]; do sleep 0.1; done; sleep 2; {filler}) 2>/dev/null &
        "$0" record --out disk/session --router {router.address} --camera {write_video("clip.mp4", 32)}
        echo "status $?" && cp -r disk/session .
    """
    result = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, ADAPOSE], capture_output=True, text=True, timeout=60
    )
    assert result.stdout == "status 1\n"
    assert "disk is full" in result.stderr
    assert "Traceback" not in result.stderr
    assert len(Session("session").packet_time_ns()) > 1000


def test_a_disk_that_would_fill_is_refused_at_the_start(router):
    with pytest.raises(AdaposeError, match="Free some space"):
        record("session", router.address, seconds=1e12)
    assert not Path("session").exists()


def test_check_lists_cameras_previews_the_view_and_records_nothing(router, monkeypatch):
    enumerator = pytest.importorskip("cv2_enumerate_cameras", exc_type=ImportError)
    monkeypatch.setattr(enumerator, "enumerate_cameras", lambda backend: [SimpleNamespace(index=2, name="Shelf Cam")])
    monkeypatch.setattr(checking, "PREVIEW_S", 1.5)
    monkeypatch.setenv("ADAPOSE_CACHE", "cache")  # other tests delete the preview in the shared one
    with network_camera() as camera:
        findings = list(check_setup(str(router.address), camera.url, Path("session"), None))
    assert [(finding.check, finding.is_fine) for finding in findings] == [
        (name, True) for name in ("cameras", "router", "disk", "camera")
    ]
    assert findings[0].detail == "2: Shelf Cam"
    assert "hunter2" not in str(findings)
    assert preview_file().stat().st_mode & 0o077 == 0
    assert not Path("session").exists()


def test_check_goes_on_past_a_fault_and_fails():
    result = run("record", "--check", "--camera", "missing.mp4")
    assert result.returncode == 1
    assert [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAILED")] == ["router", "camera"]
