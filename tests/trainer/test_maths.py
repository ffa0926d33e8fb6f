import math

import numpy as np
import pytest
import torch

from adapose.skeleton import Joint
from adapose.trainer.clips import Clips
from adapose.trainer.losses import KERNEL_WIDTHS, POSTURE_WEIGHT, PRESENCE_WEIGHT, mmd, regression_loss
from adapose.trainer.methods import Samples
from adapose.trainer.methods.adapose import MIN_INPUT_DISTANCE, AdaPose
from adapose.trainer.metrics import compare, score
from adapose.trainer.networks import Estimate
from adapose.trainer.resampling import resample


def kernel(squared_distance, bandwidth):
    return np.mean([math.exp(-squared_distance / (bandwidth * width)) for width in KERNEL_WIDTHS])


def mmd_by_hand(source, target, bandwidth):
    def mean_kernel(these, those):
        return np.mean([kernel(float(((x - y) ** 2).sum()), bandwidth) for x in these for y in those])

    return mean_kernel(source, source) + mean_kernel(target, target) - 2 * mean_kernel(source, target)


def poses(frames):
    """Random, but with a torso of exactly 100 pixels."""
    keypoints = np.random.default_rng(0).uniform(0, 300, (frames, 17, 2))
    keypoints[:, Joint.RIGHT_SHOULDER] = keypoints[:, Joint.LEFT_HIP] + (60, -80)
    return keypoints


def test_mmd_of_two_points():
    assert float(mmd(torch.zeros(1, 2), torch.tensor([[3.0, 4.0]]), 10)) == pytest.approx(2 - 2 * kernel(25, 10))


def test_mapping_consistency_is_equations_5_to_8():
    torch.manual_seed(0)
    source = Samples(torch.randn(6, 5), torch.randn(6, 4), torch.randn(6, 3))
    target = Samples(torch.randn(7, 5) + 1, torch.randn(7, 4) * 2, torch.randn(7, 3) - 1)
    inputs, features, outputs = (
        mmd_by_hand(here, there, float(torch.cdist(here, here).square().mean()))
        for here, there in zip(source, target, strict=True)
    )
    expected = 2 * (features / inputs - 0.5) ** 2 + 3 * (outputs / inputs - 0.25) ** 2
    method = AdaPose(feature_ratio=0.5, output_ratio=0.25, feature_weight=2, output_weight=3)
    assert float(method.loss(source, target)) == pytest.approx(expected, rel=1e-4)


def test_the_ratio_is_bounded_when_the_inputs_are_equal():
    torch.manual_seed(0)
    inputs, values = torch.randn(8, 5), torch.randn(8, 3)
    loss = AdaPose(feature_weight=1, output_weight=0).loss(
        Samples(inputs, values, values), Samples(inputs, values + 9, values)
    )
    assert 0 < float(loss) < (2 / MIN_INPUT_DISTANCE) ** 2


def test_regression_is_squared_error_and_ignores_what_is_not_labelled():
    truth = torch.zeros(1, 2, 17, 2)
    truth[0, 1] = torch.nan
    pose = torch.zeros(1, 2, 17, 2) + torch.tensor([3.0, 4.0])
    pose[0, 0, Joint.NOSE, 0] += 2
    pose.requires_grad_()
    clips = Clips(None, truth, torch.ones(1, 2, 17), torch.tensor([[1, torch.nan]]), None)
    loss = regression_loss(Estimate(None, pose, torch.zeros(1, 2)), clips)
    assert loss.item() == pytest.approx(25 + POSTURE_WEIGHT * 4 / 17 + PRESENCE_WEIGHT * math.log(2))
    loss.backward()
    assert (pose.grad[0, 1] == 0).all()


def test_pck_is_unsquared_and_a_missing_pose_is_a_miss():
    labels = poses(4)
    scores = score(labels + np.array([5, 25, 45, np.nan])[:, None, None] * (0.6, 0.8), labels)
    assert scores.pck == {50: 75, 40: 50, 30: 50, 20: 25, 10: 25}
    assert (scores.coverage, scores.mean_error) == (0.75, pytest.approx(0.25))


def test_limb_r2_gives_nothing_for_sliding_a_stiff_figure_about():
    labels = poses(200)
    hips = labels[:, [Joint.LEFT_HIP, Joint.RIGHT_HIP]].mean(axis=1, keepdims=True)
    assert score((labels - hips).mean(axis=0) + hips, labels).limb_r2 == pytest.approx(0, abs=1e-6)
    assert score(labels * 2 + 500, labels).limb_r2 == pytest.approx(1)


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
