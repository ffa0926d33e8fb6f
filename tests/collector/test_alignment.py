import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from adapose.atheros import Records
from adapose.collector.alignment.aligning import align
from adapose.collector.alignment.matching import match
from adapose.collector.alignment.signals import Signal
from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions
from adapose.collector.pairing import paired_amplitudes
from adapose.errors import AdaposeError
from adapose.link.protocol import Batch
from adapose.packets import Packets
from adapose.session import Labels, LabelsInfo, Session, SessionInfo, new_session
from adapose.session.video import read_frames
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.training import train
from support.commands import adapose, refusal
from support.samples import write_pictures


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    (path,) = simulate_room(random_room(11), tmp_path_factory.mktemp("filmed"), seconds=60, camera_delay_ms=156)
    return Session(path)


def video_of(session, start_s, end_s):
    frames = read_frames(session.video_path, session.frame_stamp_ns)
    timed = ((session.frame_stamp_ns[index] / 1e9 - 0.156, frame) for index, frame in frames)
    pictures = [
        (time_s, frame.to_ndarray(width=320, height=240, format="rgb24"))
        for time_s, frame in timed
        if start_s <= time_s < end_s
    ]
    return write_pictures("video.mp4", [(time_s - pictures[0][0], picture) for time_s, picture in pictures]), pictures[
        0
    ][0]


@pytest.mark.parametrize(("room", "delay_ms", "rate_hz"), [(12, 0, 250), (13, 75, 1000), (14, 300, 100)])
def test_a_camera_delay_is_recovered_within_16_ms(room, delay_ms, rate_hz):
    (path,) = simulate_room(random_room(room), "room", seconds=60, rate_hz=rate_hz, camera_delay_ms=delay_ms)
    assert align(path).alignment.delay_ms == pytest.approx(delay_ms, abs=16)


def test_the_delay_is_stored_applied_to_labels_and_can_be_set_by_hand(filmed):
    shutil.copytree(filmed.path, "session")
    raw = {file: file.read_bytes() for file in Path("session").rglob("*") if file.is_file()}
    assert "measured and applied" in adapose("align", "session")
    labels = Session("session").labels()
    assert labels.time_ns[0] == pytest.approx(0, abs=16e6)
    np.testing.assert_array_equal(labels.keypoints, filmed.labels().keypoints)

    assert "-20 ms, set by hand (measured: 1" in adapose("align", "session", "--camera-delay", -20)
    assert "in doubt" in adapose("inspect", "session")
    assert "milliseconds" in refusal("align", "session", "--camera-delay", 0.12)
    export_session("session", "out.npz")
    assert np.load("out.npz")["frame_time"][0] == pytest.approx(0.176)
    assert raw == {file: file.read_bytes() for file in raw}


def test_a_still_scene_gives_unknown():
    joints = np.random.default_rng(0).uniform(0, [0.4, 0.4, 1.7], (17, 3))
    np.savez("still.npz", joints=[joints, joints], fps=30)
    (path,) = simulate_room(random_room(1), "room", seconds=20, motion_file=Path("still.npz"), camera_delay_ms=100)
    alignment = align(path).alignment
    assert (alignment.delay_ms, alignment.estimate.delay_ms, str(alignment)) == (None, None, "unknown: nothing moves")


def test_a_repeated_movement_is_ambiguous():
    time_s = np.arange(0, 60, 0.01)
    estimate = match(*(Signal(time_s, np.sin(2 * np.pi * (time_s - delay_s)) ** 2) for delay_s in (0.1, 0)))
    assert "repeats" in estimate.doubt


def test_an_imported_video_is_found_anywhere_in_the_log(filmed):
    export_session(filmed.path, "log.dat")
    video, start_s = video_of(filmed, 17, 57)
    (session,) = import_sessions("log.dat", "session", video=video)
    assert session.frame_time_ns[0] / 1e9 == pytest.approx(start_s, abs=0.016)


def test_an_unrelated_pair_is_refused_for_training_until_it_is_aligned_by_hand(filmed, simulated):
    export_session(simulated.path, "log.dat")
    assert "Camera delay unknown" in adapose(
        "import", "log.dat", "--video", video_of(filmed, 0, 20)[0], "--out", "session"
    )
    session = Session("session")
    labels = Labels.unknown(LabelsInfo(made_by="test"), session.frame_stamp_ns)
    labels.set_person(slice(None), np.random.default_rng(0).uniform(0, 200, (len(labels.time_ns), 17, 2)))
    labels.write(session.labels_path)

    with pytest.raises(AdaposeError, match="share no clock"):
        train(["session"], "model")
    assert "share no clock" in refusal("export", "session", "--out", "out.npz")
    assert not json.loads(adapose("inspect", "session", "--json"))["sessions"][0]["is_fit_to_train"]
    assert "share no clock" in refusal("delete-video", "session")
    align("session", by_hand_ms=0)
    assert align("session").alignment.delay_ms == 0
    assert train(["session"], "model", updates=2).card.history[0].labelled_steps > 300


def test_at_the_papers_rates_each_frame_pairs_with_3_x_114_x_32_values():
    """Each packet's amplitude is its time in milliseconds, modulo 500."""
    time_ms = np.arange(2000)
    csi = np.broadcast_to((time_ms % 500).astype(np.complex64)[:, None, None, None], (2000, 3, 1, 114))
    records = Records.encode(Packets(time_ms * 10**6 + 500_000, csi, np.zeros((2000, 3))))
    with new_session(Path("session"), SessionInfo(source="imported", origin="test")) as writer:
        writer.tick.frames_ns = [round(frame * 1000 / 31) * 10**6 for frame in range(70)]
        for first in range(0, 2000, 300):
            writer.add_batch(Batch(0, first, records[first : first + 300]))
            writer.sync(0)
    pairs = dict(paired_amplitudes(Session("session")))
    assert list(pairs) == list(range(2, 62))
    assert {values.shape for values in pairs.values()} == {(3, 114, 32)}
    np.testing.assert_allclose(pairs[10][1, 50], np.arange(323 - 32, 323), atol=1e-3)
