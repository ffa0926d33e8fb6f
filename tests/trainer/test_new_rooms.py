"""Noticing another room, and learning it from few labels."""

import numpy as np
import pytest
import torch

from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.model.predictor import has_room_changed
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.adaptation import adapt
from adapose.trainer.checkpoint import load_model, load_source_sample
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.rows import row_type, unknown_rows
from adapose.trainer.data.scaling import WHITENING_FLOOR, Domain, InputScaling
from adapose.trainer.evaluation import evaluate
from adapose.trainer.loop.self_training import staying_x
from adapose.trainer.prediction import predict
from adapose.trainer.scoring.results import Frames
from support.commands import listening
from support.copies import arrays_of, cut, imported
from support.watching import assert_skeleton_moves


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    return simulate_room(random_room(6), tmp_path_factory.mktemp("elsewhere"), seconds=14)[0]


def test_another_room_is_noticed_until_the_model_is_adapted_to_it(model, simulated, elsewhere, caplog):
    predict(model.path, simulated.path)
    adapted = adapt(model.path, [elsewhere], "adapted", updates=2, label_share=0)
    predict(adapted.path, elsewhere)
    assert "adapose adapt" not in caplog.text
    assert adapted.card.history[-1].settings["output_weight"] == 0
    predict(model.path, elsewhere)
    assert "adapose adapt" in caplog.text


def test_more_of_the_same_room_keeps_its_fingerprint(model, simulated, elsewhere):
    same, other = (
        load_model(adapt(model.path, [session], name, updates=2, label_share=0, check=False))
        for name, session in [("same", simulated.path), ("other", elsewhere)]
    )
    assert torch.equal(same.rooms[0].inputs.whitening, load_model(model).rooms[0].inputs.whitening)
    same_weights, other_weights = (each.network.place.entry.weight[:, :144].norm() for each in (same, other))
    assert other_weights < 0.1 * same_weights
    same_sample, other_sample = (load_source_sample(Model(name)).data.rows["features"] for name in ("same", "other"))
    assert np.nanmax(abs(same_sample[:, :144])) > np.nanmax(abs(other_sample[:, :144])) == 0


def test_radii_are_scaled_to_hold_nine_in_ten_joints(model):
    loaded, labels = load_model(model), np.arange(1001.0)[:, None, None] * [0.6, 0.8]
    loaded.radius_per_spread = 3
    frames = Frames(None, labels, None, np.zeros_like(labels), np.full((1001, 1), 100), None, None)
    loaded.fit_radii([frames], widening=2)
    assert loaded.radius_per_spread == pytest.approx(3 * 2 * 9)


def test_the_page_shows_an_empty_room_as_empty(guided, guided_model, page):
    with listening("serve", guided_model.path, "--replay", guided, "--port", 0) as server:
        page.goto(server.address)
        assert_skeleton_moves(page)
        page.locator("#position").fill("117")
        page.get_by_text("Nobody here").wait_for()
        assert not page.is_visible(".skeleton")
        page.close()


def test_one_guided_recording_teaches_presence_and_a_clip_in_one_place_does_not_undo_it(guided, guided_model):
    before = evaluate(guided_model.path, [guided])
    assert before.ghost_share < 0.1

    whole = arrays_of(guided)
    imported("clip", cut(whole, 10, 15))
    imported("empty", cut(whole, 112, 119))
    adapt(guided_model.path, ["clip"], "adapted", updates=60, check=False)
    assert evaluate("adapted", [guided]).model.mean_error < 1.4 * before.model.mean_error
    with pytest.raises(AdaposeError, match="only an empty room"):
        adapt(guided_model.path, ["empty"], "refused")


@pytest.mark.parametrize(("strange_steps", "has_changed"), [(240, False), (260, True)])
def test_eight_strange_seconds_in_ten_are_a_changed_room_however_long_the_rest(strange_steps, has_changed):
    assert has_room_changed(np.r_[np.zeros(9000), np.ones(strange_steps), np.zeros(9000)] > 0) == has_changed


def test_whitening_evens_out_the_fingerprint_and_leaves_the_rest():
    first, second = np.sqrt(2) * np.sin(np.arange(1000) * 2 * np.pi / 1000 * np.array([[3], [7]]))
    rows = unknown_rows(1000, row_type(3))
    rows["features"] = np.column_stack([5 + first, 3 * (0.8 * first + 0.6 * second), first])
    result = InputScaling.fit(Dataset.of(rows), 2).standardise(torch.tensor(rows["features"])).numpy()
    variances = np.array([1 - 0.8, 1 + 0.8])
    expected = variances / (variances + WHITENING_FLOOR)
    np.testing.assert_allclose(np.linalg.eigvalsh(np.cov(result[:, :2].T, ddof=0)), expected, atol=2e-3)
    np.testing.assert_allclose(result[:, 2], first, atol=2e-3)


def test_only_near_labels_in_one_place_are_joined_into_a_stay():
    rows = unknown_rows(800, row_type(1))
    rows["features"] = 0
    rows["features"][520], rows["presence"][620] = np.nan, 0  # a gap, and an empty room
    for step, x in {10: 1.0, 110: 1.2, 200: 2.0, 500: 2.0, 600: 2.0, 700: 2.0}.items():
        rows["keypoints"][step], rows["presence"][step] = x, 1
    x = staying_x(Domain.unscaled(rows))
    assert np.flatnonzero(np.isfinite(x)).tolist() == [*range(10, 110)]
    assert x[60] == pytest.approx(1.1)
