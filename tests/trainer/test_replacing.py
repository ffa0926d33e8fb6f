"""A model is checked on labels that it has not learned, and only a good one takes the place of another."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.skeleton import MIRRORED
from adapose.trainer import adaptation
from adapose.trainer.adaptation import adapt
from adapose.trainer.evaluation import evaluate
from adapose.trainer.loop.objective import Objective
from adapose.trainer.rooms import as_source
from adapose.trainer.training import train
from support.commands import adapose, refusal
from support.copies import arrays_of, contents, cut, imported


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    """A guided recording in another room than that of `guided`."""
    return simulate_room(random_room(6), tmp_path_factory.mktemp("hall"), seconds=120, rate_hz=100, guided=True)[0]


@pytest.fixture(scope="module")
def in_hall(guided_model, hall, tmp_path_factory):
    return adapt(guided_model.path, hall, tmp_path_factory.mktemp("in-hall"), updates=150)


def with_unrelated_labels(session):
    """The labels of somebody who improvised in another recording."""
    (other,) = simulate_room(random_room(7), "unrelated", seconds=60, rate_hz=10, first_person=3)
    ours, theirs = cut(arrays_of(session), 0, 60), arrays_of(other)
    return imported("mismatched", ours | {key: theirs[key] for key in ("frame_time", "keypoints", "scores", "present")})


@pytest.mark.parametrize("mine", ["logs/notes.txt", "model.onnx", "model.json"])
def test_only_a_model_is_ever_replaced(mine, simulated):
    Path("folder", mine).parent.mkdir(parents=True)
    Path("folder", mine).write_text("{}")
    with pytest.raises(AdaposeError, match="holds"):
        train(simulated.path, "folder", overwrite=True, check=False, updates=1)
    assert Path("folder", mine).read_text() == "{}"


def test_a_good_model_replaces_another_whatever_a_file_manager_left(model, guided):
    Path(shutil.copytree(model.path, "model"), ".DS_Store").touch()
    assert train(guided, "model", overwrite=True, updates=60).card.history[0].held_back.beats_baselines
    assert Model("model").card != model.card


def test_a_model_that_fails_its_controls_replaces_none_unless_asked(model, guided):
    before = contents(shutil.copytree(model.path, "model"))
    message = refusal("train", guided, "--out", "model", "--overwrite", "--updates", 1)
    assert "does not beat the baselines" in message
    assert contents("model") == before
    assert Model("model-rejected").card.history[0].settings["updates"] == 1
    train(guided, "model", overwrite=True, check=False, updates=1)
    assert Model("model").card.history[0].settings["updates"] == 1


def test_labels_that_do_not_belong_to_the_csi_replace_nothing(guided_model, hall):
    before, mismatched = contents(shutil.copytree(guided_model.path, "model")), with_unrelated_labels(hall)
    for options in {"out": "model", "overwrite": True}, {"out": "model-2", "must_pass": True}:
        with pytest.raises(AdaposeError, match="does NOT show in the CSI"):
            adapt("model", mismatched, **options)
    assert contents("model") == before
    assert [path.name for path in Path().glob("model*")] == ["model"]
    assert "does NOT show in the CSI" in adapose("train", mismatched, "--out", "new", "--updates", 2)


def test_good_sessions_do_not_hide_one_with_unrelated_labels(guided, hall, caplog):
    run = train([guided, with_unrelated_labels(hall)], "model", updates=1).card.history[0]
    assert run.label_match == "contradicted"
    assert "The labels of mismatched do not move" in caplog.text


def test_somebody_who_stands_still_contradicts_nothing(hall):
    def standing(keypoints):
        return keypoints[300] + np.random.default_rng(0).normal(0, 2, keypoints.shape)

    still = imported("still", cut(arrays_of(hall), 0, 60), keypoints=standing)
    assert train(still, "model", updates=1).card.history[0].label_match == "unknown"


def test_source_sessions_do_not_teach_the_held_back_labels(guided_model, guided, hall, monkeypatch):
    def counted(model, data):
        source_poses.append(int(data.has_pose.sum()))
        return as_source(model, data)

    source_poses = []
    monkeypatch.setattr(adaptation, "as_source", counted)
    adapt(guided_model.path, hall, "model", source=[guided, hall], updates=1)
    assert source_poses == [guided_model.card.history[0].labelled_steps]
    with pytest.raises(AdaposeError, match="Give others"):
        adapt(guided_model.path, hall, "other", source=hall)


@pytest.mark.parametrize("network", ["compact", "wpnet-small"])
def test_true_labels_are_not_taken_for_unrelated_ones_even_with_an_unknown_delay(network, guided):
    late = imported("late", cut(arrays_of(guided), 0, 30), frame_time=lambda time_s: time_s + 0.15)
    assert train(late, "model", network=network, updates=1).card.history[0].label_match == "shown"


def test_a_result_that_cannot_be_checked_replaces_nothing(guided_model, hall):
    before = contents(shutil.copytree(guided_model.path, "model"))
    with pytest.raises(AdaposeError, match=r"too few labels.*--no-check"):
        adapt("model", hall, "model", overwrite=True, label_share=0)
    assert contents("model") == before


def test_an_adaptation_that_is_undone_changes_no_file(in_hall, hall, monkeypatch):
    def misleading(self, update):
        clips = draw(self, update)
        return [each._replace(keypoints=each.keypoints + 9) for each in clips]

    draw, before = Objective.draw, contents(shutil.copytree(in_hall.path, "model"))
    monkeypatch.setattr(Objective, "draw", misleading)
    (elsewhere,) = simulate_room(random_room(5), "elsewhere", seconds=20, rate_hz=100, first_person=4)
    assert adapt("model", elsewhere, "model", overwrite=True, updates=30).card.history[-1].was_undone
    assert contents("model") == before
    assert adapt("model", elsewhere, "copy", updates=30).card == Model("copy").card
    assert {name for name, digest in contents("copy").items() if digest != before[name]} == {Path("model.json")}


def test_the_same_labels_again_or_none_in_its_own_room_leave_a_model_as_it_is(in_hall, hall):
    before = contents(shutil.copytree(in_hall.path, "model"))
    clip = imported("clip", cut(arrays_of(hall), 10, 70))
    assert "learned from this recording already" in adapose("adapt", "model", clip, "--out", "model", "--overwrite")
    (unlabelled,) = simulate_room(random_room(6), "later", seconds=10, rate_hz=100, first_person=4, labelled_share=0)
    assert adapt("model", unlabelled, "model", overwrite=True).card.history[-1].was_undone
    assert contents("model") == before


def test_only_new_labels_check_an_adaptation(guided_model, hall):
    adapt(guided_model.path, imported("start", cut(arrays_of(hall), 0, 80)), "half", updates=5)
    run = adapt("half", hall, "whole", updates=5).card.history[-1]
    new_poses = np.isfinite(cut(arrays_of(hall), 80, 120)["keypoints"]).all(axis=(1, 2)).sum()
    assert run.held_back.model.frames == pytest.approx(new_poses / 7, abs=66)


@pytest.mark.parametrize("command", ["train", "adapt"])
def test_held_back_labels_are_learned_after_the_check_and_not_before(command, guided_model, hall, monkeypatch):
    def watched(self, update):
        clips = draw(self, update)
        labelled = clips[command == "adapt"]
        seen[update >= self.check_update].update(labelled.steps[labelled.presence == 1].tolist())
        return clips

    draw, seen = Objective.draw, {False: set(), True: set()}
    monkeypatch.setattr(Objective, "draw", watched)
    options = {"sessions": imported("clip", cut(arrays_of(hall), 0, 30)), "out": "model", "updates": 80}
    run = (train(**options) if command == "train" else adapt(guided_model.path, **options)).card.history[-1]
    assert len(seen[True] - seen[False]) >= run.held_back.model.frames > 100
    assert len(seen[True] | seen[False]) == run.labelled_steps


def test_one_guided_recording_gets_a_fair_check(guided_model):
    scores = guided_model.card.history[0].held_back
    assert scores.warning is None
    assert scores.model.limb_r2 > max(0, scores.mean_posture.limb_r2)


def test_an_adapted_model_keeps_its_new_room_through_a_short_clip_there(in_hall, hall):
    (later,) = simulate_room(random_room(6), "later", seconds=8, rate_hz=100, first_person=4)
    adapt(in_hall.path, later, "again", updates=150, check=False)
    assert evaluate("again", hall).model.mean_error < 1.4 * evaluate(in_hall.path, hall).model.mean_error


def test_each_room_and_camera_has_its_own_scaling_and_view(guided, hall, caplog):
    far = {"keypoints": lambda points: points * 3 + [900, 0], "image_size": lambda size: size * [5, 3]}
    nameless = imported("nameless", arrays_of(guided), room=None), imported("far", arrays_of(hall), room=None, **far)
    assert len(train(nameless, "model", updates=200).card.rooms) == 2
    assert "2 rooms or camera views" in caplog.text
    for session in nameless:
        result = evaluate("model", session)
        assert result.model.pck[50] > 90
        assert result.constant_pose.mean_error < 1.5  # the control is that of this room, not a blend
        assert len(result.cautions) == 1  # that it learned from them

    (later,) = simulate_room(random_room(5), "later", seconds=8, rate_hz=100, first_person=4)
    assert len(adapt("model", later, "adapted", updates=30, check=False).card.rooms) == 2
    assert evaluate("adapted", "far").model.pck[50] > 80


def test_a_second_camera_in_one_room_does_not_blur_the_first(guided):
    whole = arrays_of(guided)
    mirrored = {
        "keypoints": lambda points: (points * [-2, 2] + [1280, 0])[:, MIRRORED],
        "image_size": lambda size: 2 * size,
    }
    (later,) = simulate_room(random_room(5), "later", seconds=60, rate_hz=100, first_person=4)
    card = train([imported("mirrored", arrays_of(later), **mirrored), guided], "model", updates=200).card
    assert (card.image_size, card.other_rooms) == (tuple(whole["image_size"]), [])
    assert evaluate("model", guided).model.pck[50] > 90
