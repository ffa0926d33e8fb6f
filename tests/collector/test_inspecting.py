import json
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from adapose.collector.deleting import delete_video
from adapose.collector.importing import import_sessions
from adapose.collector.inspecting import inspect_session
from adapose.collector.pictures import read_video
from adapose.errors import AdaposeError
from adapose.session import Session
from adapose.session.comparison import differences
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.standin import StandInRouter
from adapose.trainer.training import train
from support.commands import adapose
from support.samples import feed_of, random_packets, write_pictures, write_video


def edited(session, path, **changes):
    shutil.copytree(session.path, path)
    session.info.model_copy(update=changes).write(Path(path, "session.json"))
    return Session(path)


def test_a_recording_keeps_its_study_and_inspect_shows_it():
    with StandInRouter(feed_of(random_packets(100))._replace(routers="pair 7"), port=0) as router:
        study = "--person", "[bold]P1", "--room", "café", "--action", "wave"
        adapose(
            "record",
            "--out",
            "s",
            "--router",
            router.address,
            "--camera",
            write_video("clip.mp4", 9),
            "--seconds",
            1.5,
            "--camera-delay",
            40,
            *study,
        )
    text, (report,) = adapose("inspect", "s"), json.loads(adapose("inspect", "s", "--json"))["sessions"]
    for words in (
        "person [bold]P1, room café, action wave",
        "pair 7",
        "3x1x114",
        "drift",
        "40 ms, set by hand",
        "NOT fit",
        "adapose label",
    ):
        assert words in text
    assert report["packets"]["rate_hz"] == pytest.approx(1000, rel=0.01)
    assert report["paired_frames"] >= report["frames"]["count"] - 4 > 30


def test_a_labelled_session_is_fit_and_a_model_is_described(simulated, model):
    report = inspect_session(simulated)
    assert report.is_fit_to_train
    assert report.labels.person + report.labels.empty + report.labels.unknown == report.frames.count == 372
    assert "SIMULATED" in adapose("inspect", model.path)


@pytest.mark.parametrize(
    ("csi_s", "spread", "problem"),
    [(3, 50, "have packets around them"), (10, 0.1, "hardly moves"), (10, np.nan, "No frame shows")],
)
def test_a_session_that_would_mislead_a_model_is_not_fit(csi_s, spread, problem):
    rng, packets = np.random.default_rng(0), random_packets(100 * csi_s, (1, 1, 8), rate_hz=100)
    keypoints = rng.uniform(100, 300, (17, 2)) + spread * rng.normal(size=(100, 17, 2))
    np.savez(
        "in.npz",
        csi=packets.csi,
        csi_time=packets.time_ns / 1e9,
        frame_time=np.arange(100) / 10,
        keypoints=keypoints,
        image_size=[640, 640],
    )
    assert problem in inspect_session(import_sessions("in.npz", "session")[0]).problems[0]


def test_a_break_is_listed_and_cut_labels_are_a_problem_not_a_crash(simulated):
    packets = random_packets(400, (1, 1, 8), rate_hz=100)
    np.savez("in.npz", csi=packets.csi, csi_time=packets.time_ns / 1e9 + 3 * (np.arange(400) > 200))
    assert inspect_session(import_sessions("in.npz", "session")[0]).packets.breaks == [(2.0, 3.01)]
    cut = edited(simulated, "cut")
    cut.labels_path.write_bytes(cut.labels_path.read_bytes()[:500])
    assert "label --overwrite" in inspect_session(cut).problems[0]


def test_inspect_and_train_name_the_session_whose_set_up_differs(simulated, caplog):
    for name in "ac":
        edited(simulated, f"study/{name}")
    edited(simulated, "study/b", channel_mhz=5220, routers="another pair")
    expected = "study/b has channel (MHz) 5220, where study/a has 5180."
    assert expected in adapose("inspect", "study")
    train(["study"], "model", updates=1)
    assert expected in caplog.text
    assert "study/b has pair of routers another pair" in caplog.text
    assert "study/c has" not in caplog.text


def test_a_nudged_camera_is_named_but_other_people_and_light_are_not(data):
    pictures = [
        frame.to_ndarray(format="rgb24") for frame in islice(read_video(data / "video/come-and-go.mp4"), 0, None, 10)
    ]
    takes = {
        "first": [picture[:400, :720] for picture in pictures[:45]],
        "later": [picture[:400, :720] for picture in pictures[45:90]],
        "dimmer": [picture[:400, :720] // 2 for picture in pictures[90:]],
        "nudged": [picture[:400, 12:732] for picture in pictures[45:90]],
        "tilted": [picture[8:408, :720] for picture in pictures[:45]],
    }
    sessions = []
    for name, take in takes.items():
        sessions += import_sessions(write_pictures(f"{name}.mp4", enumerate(map(np.ascontiguousarray, take))), name)
    assert [line.split()[0] for line in differences(sessions)] == ["nudged", "tilted"]


def test_the_picture_is_drawn_and_deleting_the_video_keeps_labels_and_delay(monkeypatch):
    monkeypatch.setenv("ADAPOSE_CACHE", "cache")  # other tests leave a camera's preview in the shared one
    (path,) = simulate_room(random_room(3), "room", seconds=15, camera_delay_ms=50)
    adapose("inspect", path, "--picture", "picture.png")
    assert len(Image.open("picture.png").getcolors(1 << 24)) > 300

    labels = Session(path).labels()
    import_sessions(write_video("clip.mp4", 5), "room/unlabelled")
    with pytest.raises(AdaposeError, match="not labelled"):
        delete_video(["room"])
    assert delete_video([path]) == [path / "video.mkv"]
    session = Session(path)
    assert (session.video_path.exists(), session.is_measured) == (False, True)
    np.testing.assert_array_equal(session.labels().keypoints, labels.keypoints)


@pytest.mark.parametrize(("frozen", "is_problem"), [(np.s_[:], True), (np.s_[3000:], True), (np.s_[-100:], False)])
def test_one_packet_repeated_for_most_of_a_session_is_a_problem(frozen, is_problem):
    packets = random_packets(9000, (1, 1, 8), rate_hz=100)
    packets.csi[frozen] = packets.csi[0]
    np.savez("in.npz", csi=packets.csi, csi_time=packets.time_ns / 1e9)
    assert ("same CSI" in inspect_session(import_sessions("in.npz", "session")[0]).problems[0]) == is_problem
