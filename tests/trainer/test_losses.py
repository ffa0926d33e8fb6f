"""Each loss against a value worked out another way."""

import math

import numpy as np
import pytest
import torch

from adapose.packets import CsiShape
from adapose.skeleton import Joint
from adapose.trainer.data.clips import Clips
from adapose.trainer.methods import METHODS
from adapose.trainer.methods.adapose import MIN_INPUT_DISTANCE, AdaPose
from adapose.trainer.methods.base import Batch, Labelled, Samples
from adapose.trainer.methods.dann import reverse_gradient
from adapose.trainer.methods.distances import mmd
from adapose.trainer.networks import NETWORKS, Estimate
from adapose.trainer.networks.compact import POSTURE_WEIGHT
from adapose.trainer.networks.losses import PRESENCE_WEIGHT, spread_loss
from adapose.trainer.networks.wisppn import adjacency

WIDTHS = np.array([0.25, 0.5, 1, 2, 4])


def network(name="compact"):
    torch.manual_seed(0)
    return NETWORKS[name](CsiShape(3, 1, 114))


def mmd_by_hand(source, target, bandwidth):
    def mean_kernel(these, those):
        return np.mean([np.exp(-float(((x - y) ** 2).sum()) / (bandwidth * WIDTHS)) for x in these for y in those])

    return mean_kernel(source, source) + mean_kernel(target, target) - 2 * mean_kernel(source, target)


def two_rooms(channels=4):
    torch.manual_seed(0)
    source = Samples(torch.randn(6, 5), torch.randn(6, channels), torch.randn(6, 3, 2))
    return source, Samples(torch.randn(7, 5) + 1, torch.randn(7, channels) * 2, torch.randn(7, 3, 2) - 1)


def test_mmd_of_two_gaussians_is_its_closed_form():
    # For unit Gaussians, E exp(-(x - y)^2 / h) = sqrt(h / (h + 4)) exp(-shift^2 / (h + 4)).
    quantiles = torch.special.ndtri((torch.arange(400) + 0.5) / 400)[:, None]
    h = 3 * WIDTHS
    expected = np.mean(2 * np.sqrt(h / (h + 4)) * (1 - np.exp(-(1.5**2) / (h + 4))))
    assert float(mmd(quantiles, quantiles + 1.5, 3)) == pytest.approx(expected, rel=0.01)
    assert float(mmd(quantiles, quantiles.flip(0), 3)) == pytest.approx(0, abs=1e-6)


def test_the_mmd_method_compares_embeddings():
    source, target = two_rooms()
    both = torch.cat([source.embeddings, target.embeddings])
    expected = mmd_by_hand(source.embeddings, target.embeddings, float(torch.cdist(both, both).square().mean()))
    terms = METHODS["mmd"](network(), {"weight": 3}).compare(source, target, 0)
    assert float(terms["mmd"]) == pytest.approx(3 * expected, rel=1e-4)


def test_mapping_consistency_is_equations_5_to_8():
    source, target = two_rooms()
    inputs, features, outputs = (
        mmd_by_hand(here, there, float(2 * torch.cat([here, there]).var(dim=0, correction=0).sum()))
        for here, there in zip(source, target, strict=True)
    )
    settings = {"feature_ratio": 0.5, "output_ratio": 0.25, "feature_weight": 2, "output_weight": 3}
    terms = AdaPose(network(), settings).compare(source, target, 0)
    assert float(terms["feature consistency"]) == pytest.approx(2 * (features / inputs - 0.5) ** 2, rel=1e-4)
    assert float(terms["output consistency"]) == pytest.approx(3 * (outputs / inputs - 0.25) ** 2, rel=1e-4)


def test_the_ratio_is_bounded_when_the_inputs_are_equal():
    source, _ = two_rooms()
    method = AdaPose(network(), {"feature_weight": 1})
    loss = method.compare(source, source._replace(embeddings=source.embeddings + 9), 0)["feature consistency"]
    assert 0 < float(loss) < (2 / MIN_INPUT_DISTANCE) ** 2


def test_gradient_reversal_keeps_values_and_turns_the_gradient():
    x = torch.tensor([2.0, -3.0], requires_grad=True)
    (cubes := reverse_gradient(x, 0.5) ** 3).sum().backward()
    assert cubes.tolist() == [8, -27]
    assert x.grad.tolist() == [-0.5 * 12, -0.5 * 27]


def test_dann_teaches_its_discriminator_and_sets_the_extractor_against_it():
    method, (source, target) = METHODS["dann"](network(), {"adversarial_weight": 1}), two_rooms(channels=112)
    method.compare(source, target._replace(embeddings=target.embeddings.requires_grad_()), 0.1)[
        "adversarial"
    ].backward()
    learned = method.discriminator[0].weight.grad.clone()
    method.zero_grad()
    plain = target.embeddings.detach().requires_grad_()
    says_target = method.discriminator(torch.cat([source.embeddings, plain])).sigmoid()
    (-((1 - says_target[:6]).log().sum() + says_target[6:].log().sum()) / 13).backward()
    torch.testing.assert_close(learned, method.discriminator[0].weight.grad)
    torch.testing.assert_close(target.embeddings.grad, -math.tanh(0.5) * plain.grad)


def test_lirr_charges_for_what_knowing_the_room_is_worth():
    net, rooms = network(), []
    for _ in range(2):
        embedding = torch.randn(2, 3, 112)
        clips = Clips(None, torch.randn(2, 3, 17, 2), torch.ones(2, 3, 17), torch.ones(2, 3), None)
        rooms.append(Labelled(clips, embedding, net.head(embedding)))
    method, batch = METHODS["lirr"](net), Batch(rooms, [], 0)
    source, target = (net.loss(room.estimate, room.clips).item() for room in rooms)
    assert method(batch)["regression"].item() == pytest.approx((source + target) / 2)
    assert method(batch)["risk"].item() == pytest.approx(0, abs=1e-6)
    method.room_offset.data += 1
    told = net.loss(net.head(rooms[1].embedding + 1), rooms[1].clips).item()
    assert method(batch)["risk"].item() == pytest.approx(0.1 * abs(told - target) / 2, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"), [("compact", 25 + POSTURE_WEIGHT * 4 / 17), ("wpnet-small", 25 + 16 / 17)]
)
def test_regression_is_squared_error_and_ignores_what_is_not_labelled(name, expected):
    truth = torch.zeros(1, 2, 17, 2)
    truth[0, 1] = torch.nan
    pose = torch.zeros(1, 2, 17, 2) + torch.tensor([3.0, 4.0])
    pose[0, 0, Joint.NOSE, 0] += 2
    pose.requires_grad_()
    clips = Clips(None, truth, torch.ones(1, 2, 17), torch.tensor([[1, torch.nan]]), None)
    loss = network(name).loss(Estimate(pose, torch.zeros(1, 2), pose), clips)
    assert loss.item() == pytest.approx(expected + PRESENCE_WEIGHT * math.log(2))
    loss.backward()
    assert (pose.grad[0, 1] == 0).all()


def test_the_pose_adjacency_matrix_has_joints_on_its_diagonal_and_offsets_elsewhere():
    pose, confidence = torch.randn(17, 2), torch.rand(17)
    matrix, weight = adjacency(pose, confidence)
    for i, j in np.ndindex(17, 17):
        torch.testing.assert_close(matrix[:, i, j], pose[i] if i == j else pose[i] - pose[j])
        assert weight[i, j] == (confidence[i] if i == j else confidence[i] * confidence[j])


def test_the_spread_is_learned_as_the_mean_distance():
    truth = torch.tensor([[3.0, 4.0], [0.0, 1.0], [torch.nan, torch.nan]])
    candidates = torch.arange(1, 6, 0.1)
    losses = [spread_loss(spread.log().expand(3), torch.zeros(3, 2), truth) for spread in candidates]
    assert candidates[np.argmin(losses)] == pytest.approx(3)
