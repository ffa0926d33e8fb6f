import shutil
from pathlib import Path

import pytest

from adapose.cli.banner import banner
from adapose.model import Model
from adapose.routine import ROUTINE, ROUTINE_S, prompt_at
from adapose.session import FrameState, Session
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.standin import StandInRouter
from adapose.trainer.networks.recipes import ClipRecipe
from adapose.workflows import calibration
from support.commands import listening, refusal
from support.copies import contents
from support.samples import feed_of, random_packets


def test_the_routine_lasts_two_minutes_and_goes_round_again():
    assert ROUTINE_S == 120
    assert [prompt_at(time_s) for time_s in (0, 4.5, 5, 119, 121)] == [
        ("Stand in view", 5),
        ("Stand in view", 0.5),
        ("Go to the left", 3),
        (ROUTINE[-1].words, 1),
        ("Stand in view", 4),
    ]


@pytest.mark.parametrize(("columns", "rows"), [(80, 20), (200, 50), (3, 1)])
def test_a_prompt_fills_the_terminal_without_overflowing(columns, rows):
    lines = banner("Swing right leg", columns, rows).split("\n")
    assert [len(line) for line in lines] == [columns] * rows
    assert rows == 1 or sum(bool(line.strip()) for line in lines) > rows / 2


@pytest.mark.usefixtures("mediapipe")
def test_a_video_that_is_unrelated_to_the_csi_costs_neither_the_model_nor_the_video(model, data):
    before = contents(shutil.copytree(model.path, "here"))
    with listening("simulate", "router", "--port", 0, "--seed", 6) as router:
        options = "--out", "here", "--overwrite", "--router", router.address, "--seconds", 10, "--camera-delay", 80
        options += "--camera", data / "video/one-person.mp4"
        assert "no backend" in refusal("calibrate", "here", *options, "--backend", "guess")
        assert not list(Path().glob("here?*"))  # it failed before anybody had to move
        message = refusal("calibrate", "here", *options, "--backend", "mediapipe", "--discard-video")
    assert message.index("Stand in view") < message.index("Go to the left") < message.index("So no model was written")
    assert contents("here") == before
    session = Session(*Path().glob("here?*"))
    assert session.video_path.exists()
    assert session.labels().count(FrameState.PERSON) > 100
    assert session.alignment.delay_ms == 80


@pytest.mark.usefixtures("mediapipe")
def test_a_recording_that_passes_the_check_replaces_the_model_and_loses_its_video(guided_model, monkeypatch):
    def record(out, *_, **__):
        """The stand-in router cannot drive a camera, so this gives a simulated session with its video and labels."""
        (made,) = simulate_room(random_room(6), "made", seconds=60, rate_hz=100, guided=True, camera_delay_ms=0)
        return Session(made.rename(out))

    monkeypatch.setattr(calibration, "record", record)
    monkeypatch.setattr(ClipRecipe, "default_updates", lambda *_: 100)
    shutil.copytree(guided_model.path, "here")
    with StandInRouter(feed_of(random_packets(100)), port=0) as router:
        options = {"backend": "mediapipe", "discard_video": True, "overwrite": True}
        adapted, session = calibration.calibrate("here", "here", router.address, "0", **options)
    assert adapted.card == Model("here").card
    assert [run.failure for run in adapted.card.history] == [None, None]
    assert not session.video_path.exists()


def test_a_router_of_another_shape_is_refused_before_anybody_has_to_move(model):
    with StandInRouter(feed_of(random_packets(100, (3, 2, 56))), port=0) as router:
        assert "40 MHz" in refusal("calibrate", model.path, "--out", "here", "--router", router.address, "--camera", 0)
    assert not list(Path().glob("here*"))
