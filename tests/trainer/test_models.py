import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from adapose.errors import AdaposeError
from adapose.frontend import FrontEnd
from adapose.model import Predictor
from adapose.packets import Packets
from adapose.trainer.adaptation import adapt
from adapose.trainer.checkpoint import load_model
from adapose.trainer.evaluation import evaluate
from adapose.trainer.prediction import predict
from adapose.trainer.training import train
from support.commands import adapose
from support.copies import arrays_of, imported


@pytest.fixture
def variant(simulated):
    """Makes the simulated session again with some arrays changed or, given None, left out."""
    original = arrays_of(simulated.path)
    return lambda name, **changes: imported(name, original, **changes)


def test_the_exported_graph_agrees_with_torch(model, simulated):
    packets = Packets.join(simulated.packets())
    features = FrontEnd(model.card.front_end).push(packets).features
    with torch.no_grad():
        expected, radii, *_ = load_model(model).eval()(torch.from_numpy(features))
    np.testing.assert_allclose(Predictor(model).push(packets).keypoints, expected, atol=0.01)
    np.testing.assert_allclose(Predictor(model).push(packets).radii, radii, rtol=1e-3)


def test_poses_are_causal_and_do_not_depend_on_batching(model, simulated):
    packets = Packets.join(simulated.packets())
    packets = packets[(packets.time_ns < 3e9) | (packets.time_ns > 3.5e9)]
    whole, predictor = Predictor(model).push(packets), Predictor(model)
    pieces = [predictor.push(packets[first : first + 3]) for first in range(0, 1800, 3)]
    keypoints = np.concatenate([piece.keypoints for piece in pieces])
    assert len(keypoints) > 170
    assert keypoints.std(axis=0).mean() > 1
    np.testing.assert_allclose(keypoints, whole.keypoints[: len(keypoints)], atol=0.01)


def test_a_seed_repeats_a_model(simulated):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        train([simulated.path], name, seed=seed, updates=5)
    a, b, c = (Path(name, "weights.safetensors").read_bytes() for name in "abc")
    assert a == b != c


def test_predict_writes_one_row_a_frame_in_each_format(model, simulated):
    prediction = predict(model.path, simulated.path)
    for suffix in "npz", "csv", "json":
        prediction.write(f"poses.{suffix}")
        assert Path(f"poses.{suffix}").stat().st_mode & 0o077 == 0
    arrays, document = np.load("poses.npz"), json.loads(Path("poses.json").read_text())
    rows = list(csv.DictReader(Path("poses.csv").read_text().splitlines()))
    np.testing.assert_array_equal(arrays["frame_time"], simulated.frame_time_ns / 1e9)
    assert len(rows) == len(document["keypoints"]) == len(simulated.frame_time_ns)
    assert np.isnan(arrays["keypoints"][0]).all()
    assert document["keypoints"][0] is None
    np.testing.assert_allclose(document["keypoints"][50], arrays["keypoints"][50], atol=0.01)
    assert float(rows[50]["left_wrist_y"]) == pytest.approx(arrays["keypoints"][50, 9, 1], abs=0.01)
    assert float(rows[50]["nose_radius"]) == document["radii"][50][0] == pytest.approx(arrays["radii"][50, 0], abs=0.01)
    assert arrays["source"] == document["source"] == rows[0]["source"] == "simulated"


def test_without_frames_poses_come_at_the_models_rate(model, variant):
    assert set(np.diff(predict(model.path, variant("bare", frame_time=None, keypoints=None)).time_ns)) == {32_000_000}


def test_a_much_slower_session_is_refused_until_the_model_is_adapted_to_it(model, variant):
    predict(model.path, variant("ample", **dict.fromkeys(["csi", "csi_time", "rssi"], lambda rows: rows[::3])))
    slow = variant("slow", **dict.fromkeys(["csi", "csi_time", "rssi"], lambda rows: rows[::5]))
    with pytest.raises(AdaposeError, match="packets a second"):
        predict(model.path, slow)
    adapt(model.path, [slow], "adapted", updates=3, check=False)
    assert np.isfinite(predict("adapted", slow).keypoints).mean() > 0.9


def test_a_pause_and_labels_only_at_the_end_do_not_upset_training(variant):
    def with_a_pause(time_s):
        return time_s + 3600 * (time_s > 4)

    def only_the_end(keypoints):
        return np.where(np.arange(len(keypoints))[:, None, None] > 340, keypoints, np.nan)

    card = train(
        [variant("odd", csi_time=with_a_pause, frame_time=with_a_pause, keypoints=only_the_end)], "m", updates=3
    ).card
    assert card.front_end.packet_rate_hz == pytest.approx(250, rel=0.03)
    assert card.history[0].labelled_steps >= 29


def test_another_resolution_scores_the_same(model, simulated, variant):
    doubled = variant("doubled", keypoints=lambda points: points * 2, image_size=lambda size: size * 2)
    original, large = evaluate(model.path, [simulated.path]), evaluate(model.path, [doubled])
    assert large.model.mean_error == pytest.approx(original.model.mean_error, rel=1e-3)


def test_amplitudes_without_rssi_train_and_the_model_takes_full_csi_too(model, simulated, variant):
    plain = variant("plain", csi=abs, rssi=None)
    train([plain], "amplitudes", updates=20)
    np.testing.assert_allclose(
        predict("amplitudes", simulated.path).keypoints, predict("amplitudes", plain).keypoints, atol=0.01
    )
    with pytest.raises(AdaposeError, match="needs phase"):
        predict(model.path, plain)


def test_training_says_when_one_session_costs_the_others_their_phase(guided, variant, caplog):
    assert not train([guided, variant("plain", csi=abs)], "mixed", updates=1).card.front_end.uses_phase
    assert "plain has amplitudes only" in caplog.text


def test_the_papers_networks_refuse_two_picture_sizes(guided, variant):
    doubled = variant("doubled", keypoints=lambda points: points * 2, image_size=lambda size: size * 2)
    with pytest.raises(AdaposeError, match="different cameras"):
        train([guided, doubled], "mixed", network="wpnet-small")


def test_adapting_draws_in_the_new_cameras_pixels(model, variant):
    moved = variant("moved", keypoints=lambda points: points * 3 + 200, image_size=lambda size: size * 4)
    adapted = adapt(model.path, [moved], "adapted", updates=10)
    assert adapted.card.image_size == (2560, 1920)
    assert [run.command for run in adapted.card.history] == ["train", "adapt"]
    assert evaluate("adapted", [moved]).model.pck[50] > 80


def test_adapting_keeps_the_better_model_and_shows_both(guided_model, simulated, variant):
    moved = variant("moved", keypoints=lambda points: points + np.array([150, 0]))
    lines = adapose("adapt", guided_model.path, moved, "--out", "helped", "--updates", 10).splitlines()
    after, before = (next(line for line in lines if line.startswith(name)) for name in ("After (kept)", "Before"))
    assert float(after.split()[2]) > 50 > float(before.split()[1])

    def wrong_except_where_held_back(keypoints):
        return keypoints + np.array([150, 0]) * (abs(np.arange(len(keypoints)) - 175) > 45)[:, None, None]

    misleading = variant("misleading", keypoints=wrong_except_where_held_back)
    assert "did not help" in adapose("adapt", guided_model.path, misleading, "--out", "undone", "--updates", 10)
    np.testing.assert_array_equal(predict("undone", moved).keypoints, predict(guided_model.path, moved).keypoints)
    assert "could NOT be checked" in adapose(
        "adapt", guided_model.path, moved, "--out", "few", "--updates", 1, "--label-share", 0.02
    )


def test_a_shared_copy_predicts_the_same_and_names_nobody(model, simulated):
    assert "adapose share" in adapose("inspect", model.path)
    adapose("share", model.path, "--out", "shared")
    assert Path("shared").stat().st_mode & 0o055 == 0o055
    assert sorted(file.name for file in Path("shared").iterdir()) == [
        "landmarks.safetensors",
        "model.json",
        "model.onnx",
        "weights.safetensors",
    ]
    assert "person-000" in (model.path / "model.json").read_text()
    assert "person-000" not in Path("shared/model.json").read_text()
    assert "Privacy" not in adapose("inspect", "shared")
    shared, original = (evaluate(each, simulated.path) for each in ("shared", model.path))
    assert (shared.rows, shared.seen_in_training) == (original.rows, [str(simulated.path)])


def test_unlabelled_sessions_adapt_with_a_warning_but_do_not_train(model, variant, caplog):
    unlabelled = variant("unlabelled", keypoints=None)
    assert adapt(model.path, [unlabelled], "adapted", updates=3, check=False).card.history[-1].labelled_steps == 0
    assert "no labelled poses" in caplog.text
    with pytest.raises(AdaposeError, match="adapose label"):
        train([unlabelled], "trained")


def test_a_session_of_another_shape_is_named(model, variant):
    with pytest.raises(AdaposeError, match="narrow has 3x1x56 CSI"):
        adapt(model.path, [variant("narrow", csi=lambda csi: csi[..., :56])], "adapted")
    assert not Path("adapted").exists()


@pytest.mark.parametrize(
    "file", ["model.json", "model.onnx", "weights.safetensors", "source-sample.safetensors", "landmarks.safetensors"]
)
def test_a_cut_model_file_is_named(model, simulated, file):
    cut = Path(shutil.copytree(model.path, "copy"), file)
    cut.write_bytes(cut.read_bytes()[:300])
    with pytest.raises(AdaposeError, match=f"{file} is .*damaged"):
        predict("copy", simulated.path) if file == "model.onnx" else adapt("copy", [simulated.path], "adapted")
