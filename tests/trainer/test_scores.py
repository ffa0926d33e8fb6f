import numpy as np
import pytest

from adapose.frontend.resampling import resample
from adapose.skeleton import Joint
from adapose.trainer.scoring.metrics import compare, score


def poses(frames):
    """Random, but with a torso of exactly 100 pixels."""
    keypoints = np.random.default_rng(0).uniform(0, 300, (frames, 17, 2))
    keypoints[:, Joint.RIGHT_SHOULDER] = keypoints[:, Joint.LEFT_HIP] + (60, -80)
    return keypoints


def test_pck_is_unsquared_and_a_missing_pose_is_a_miss():
    labels = poses(4)
    scores = score(labels + np.array([5, 25, 45, np.nan])[:, None, None] * (0.6, 0.8), labels)
    assert scores.pck == {50: 75, 40: 50, 30: 50, 20: 25, 10: 25}
    assert (scores.coverage, scores.mean_error) == (0.75, pytest.approx(0.25))


def test_limb_r2_gives_nothing_for_sliding_a_stiff_figure_about():
    labels = poses(200)
    hips = labels[:, [Joint.LEFT_HIP, Joint.RIGHT_HIP]].mean(axis=1, keepdims=True)
    assert score((labels - hips).mean(axis=0) + hips, labels).limb_r2 == pytest.approx(0, abs=1e-6)
    assert score(labels + 500, labels).limb_r2 == pytest.approx(1)
    sizes = np.linspace(0.5, 2, 200)[:, None, None]
    assert score((labels - hips).mean(axis=0) * sizes, labels * sizes).limb_r2 == pytest.approx(0, abs=1e-6)


def test_a_constant_model_does_not_beat_the_baselines():
    labels = poses(50)
    constant = labels.mean(axis=0)
    assert not compare(np.broadcast_to(constant, labels.shape), labels, constant).beats_baselines
    assert compare(labels + 1, labels, constant).beats_baselines


def test_resampling_interpolates_keeps_lone_values_and_bridges_no_gap():
    time_ms, values = np.array([0, 40, 80, 120, 1000]), np.array([0, 4, np.nan, 12, 100])
    at_ms = np.array([-50, 0, 10, 50, 80, 110, 500, 990, 1010, 1100])
    expected = [np.nan, 0, 1, 4, np.nan, 12, np.nan, 100, 100, np.nan]
    np.testing.assert_allclose(resample(time_ms * 10**6, values, at_ms * 10**6), expected)


def test_each_joint_has_its_own_score_and_an_unlabelled_one_has_none():
    labels = poses(2)
    predicted = labels.copy()
    predicted[:, Joint.LEFT_WRIST] += [(9, 12), (27, 36)]
    labels[:, Joint.NOSE] = np.nan
    scores = score(predicted, labels)
    assert scores.joints["left_wrist"].pck == {50: 100, 40: 50, 30: 50, 20: 50, 10: 0}
    assert scores.joints["left_wrist"].mean_error == pytest.approx(0.3)
    assert "nose" not in scores.joints
    assert scores.pck[10] == 100 * 15 / 16
    assert score(predicted + 50, labels).relative_error == pytest.approx(0.3 / 16)


def test_a_model_cannot_lower_its_error_against_another_by_skipping_hard_frames():
    labels = poses(4)
    offsets = np.array([10, 10, 90, 90])[:, None, None] * (1, 0)
    skipping = np.where(offsets[..., :1] < 50, labels + offsets, np.nan)
    result = compare(skipping, labels, labels[0], rival=labels + offsets)
    assert result.model.mean_error == result.rival.mean_error == pytest.approx(0.1)
    assert (result.model.coverage, result.rival.coverage, result.shuffled_csi.coverage) == (0.5, 1, 0.5)
    assert result.model.frames == result.rival.frames == result.constant_pose.frames == 4


def test_the_verdict_does_not_depend_on_the_rival():
    labels = poses(50)
    alone, beside = (compare(labels + 1, labels, labels.mean(axis=0), rival) for rival in (None, labels * np.nan))
    assert beside.model_copy(update={"rival": None}) == alone
    assert beside.beats_baselines
    assert not beside.is_rival_better


def test_a_frame_without_a_pose_costs_two_torsos_or_the_constant_poses_error():
    labels = poses(4)
    skipping = labels + np.array([10, 10, np.nan, np.nan])[:, None, None] * (1, 0)
    for constant_error, penalty in (0.5, 2), (3, 3):
        result = compare(skipping, labels, labels + 100 * constant_error * np.array([1, 0]), rival=labels + 30)
        assert result.model.penalised_error == pytest.approx((0.1 + penalty) / 2)
        assert result.is_rival_better


def test_the_mean_posture_control_stands_at_the_models_own_hips():
    posture, path = poses(1), np.arange(40)[:, None, None] * (25, 0)
    labels, stiff = posture + path, posture + path + (0, 30)
    result = compare(stiff, labels, labels.mean(axis=0))
    assert result.mean_posture.mean_error == pytest.approx(0.3) == result.model.mean_error
    assert result.mean_posture.relative_error == pytest.approx(0, abs=1e-9)
