from pathlib import Path

import pytest

from adapose.cli.banner import banner
from adapose.model import Model
from adapose.routine import ROUTINE, ROUTINE_S, prompt_at
from adapose.session import FrameState, Session
from adapose.simulator.standin import StandInRouter
from support.commands import listening, refusal, run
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
def test_calibrate_records_labels_adapts_and_discards_the_video(model, data):
    with listening("simulate", "router", "--port", 0, "--seed", 6, "--rate", 250) as router:
        options = "--router", router.address, "--camera", data / "video/one-person.mp4", "--seconds", 9
        assert "no backend" in refusal("calibrate", model.path, "--out", "here", *options, "--backend", "guess")
        assert not list(Path().glob("here*"))  # it failed before anybody had to move
        result = run("calibrate", model.path, "--out", "here", *options, "--backend", "mediapipe", "--discard-video")
    assert result.returncode == 0, result.stderr
    assert result.stderr.index("Stand in view") < result.stderr.index("Go to the left")
    assert "After (kept)" in result.stdout
    session = Session(*Path().glob("here-session-*"))
    assert not session.video_path.exists()
    assert session.labels().count(FrameState.PERSON) > 200
    assert Model("here").card.image_size == session.info.image_size


def test_a_router_of_another_shape_is_refused_before_anybody_has_to_move(model):
    with StandInRouter(feed_of(random_packets(100, (3, 2, 56))), port=0) as router:
        assert "40 MHz" in refusal("calibrate", model.path, "--out", "here", "--router", router.address, "--camera", 0)
    assert not list(Path().glob("here*"))
