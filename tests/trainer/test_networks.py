import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from adapose.errors import AdaposeError
from adapose.frontend import FrontEnd, FrontEndSpec
from adapose.model import Predictor
from adapose.packets import CsiShape, Packets
from adapose.trainer.adaptation import adapt
from adapose.trainer.checkpoint import load_model
from adapose.trainer.methods import METHODS
from adapose.trainer.networks import NETWORKS
from adapose.trainer.training import train
from support.commands import adapose, refusal

SHAPE = CsiShape(3, 1, 114)


def test_wpnet_has_the_published_shapes_and_size():
    network = NETWORKS["wpnet"](SHAPE).eval()
    with torch.no_grad():
        embedding = network.extract(torch.randn(1, 1, 3 * 114 * 32))
        assert embedding.shape == (1, 1, 512, 17, 17)
        assert network.head(embedding).pose.shape == (1, 1, 17, 2)
    published = [*network.extractor.parameters(), *network.head.layers.parameters()]
    assert sum(value.numel() for value in published) == 21_423_424


def test_wisppn_reads_its_pose_from_the_diagonal():
    with torch.no_grad():
        estimate = NETWORKS["wisppn"](SHAPE).eval()(torch.randn(1, 1, 3 * 114 * 32))
    assert estimate.output.shape == (1, 1, 2, 17, 17)
    assert torch.equal(estimate.pose[0, 0], torch.stack([estimate.output[0, 0, :, i, i] for i in range(17)]))


def test_the_papers_recipe():
    recipe = NETWORKS["wpnet"].recipe
    updates = recipe.updates("train", steps=1600)
    assert updates == 50 * 1600 / 16
    rates = [recipe.rate("train", update, updates) for update in (0, 1999, 2000, 2999, 3000, 4000, 4999)]
    assert rates == [0.001, 0.001, 0.0005, 0.0005, 0.00025, 0.000125, 0.000125]
    (optimiser,) = recipe.optimisers([], [torch.zeros(1)])
    assert (type(optimiser), optimiser.defaults["momentum"]) == (torch.optim.SGD, 0.9)


def test_the_papers_input_is_the_last_32_packets_amplitudes_whatever_the_gain():
    rng = np.random.default_rng(0)
    level = 1 + 0.5 * np.cos(np.arange(114) / 9 + np.arange(200)[:, None, None, None] / 40 + rng.normal(size=(3, 1, 1)))
    csi = (level * rng.uniform(1, 300, (200, 3, 1, 1)) * np.exp(1j * rng.normal(size=level.shape))).astype(np.complex64)
    spec = FrontEndSpec(features="amplitudes", shape=SHAPE, uses_phase=False, packet_rate_hz=1000, context_steps=1)
    steps = FrontEnd(spec).push(Packets(np.arange(200) * 10**6 + 500_000, csi, np.zeros((200, 3), np.float32)))
    expected = (level / np.sqrt(np.square(level).mean(axis=-1, keepdims=True)))[128:160, :, 0].transpose(1, 2, 0)
    np.testing.assert_allclose(steps.features[steps.time_ns == 160_000_000].reshape(3, 114, 32), expected, atol=1e-3)


@pytest.mark.parametrize("network", ["compact", "wpnet-small", "wisppn-small"])
def test_each_method_adapts_each_network_in_its_own_way_and_the_graph_agrees(network, simulated):
    train([simulated.path], "trained", network=network, updates=30)
    models = [
        adapt("trained", [simulated.path], name, method=name, updates=3, label_share=0.2, check=False)
        for name in METHODS
    ]
    weights = [torch.nn.utils.parameters_to_vector(load_model(model).parameters()) for model in models]
    assert not any(torch.equal(*pair) for pair in itertools.combinations(weights, 2))
    assert models[0].card.history[-1].labelled_steps == pytest.approx(0.2 * 370, abs=3)

    packets = Packets.join(simulated.packets())[:500]
    with torch.no_grad():
        features = torch.from_numpy(FrontEnd(models[0].card.front_end).push(packets).features)
        expected, *_ = load_model(models[0]).eval()(features)
    np.testing.assert_allclose(Predictor(models[0]).push(packets).keypoints, expected, atol=0.05)


def test_with_both_switches_off_adapose_learns_from_nothing_but_labels(model, simulated):
    off = "--no-feature-consistency", "--no-output-consistency", "--no-check"
    adapose("adapt", model.path, simulated.path, "--out", "off", "--updates", 3, *off)
    other_ratios = {"feature_ratio": 9, "output_ratio": 9}
    for name, weights in ("same", (0, 0)), ("feature", (0.1, 0)), ("output", (0, 0.1)):
        settings = other_ratios | dict(zip(("feature_weight", "output_weight"), weights, strict=True))
        adapt(model.path, [simulated.path], name, updates=3, settings=settings, check=False)
    off, same, feature, output = (
        Path(n, "weights.safetensors").read_bytes() for n in ("off", "same", "feature", "output")
    )
    assert off == same
    assert len({off, feature, output}) == 3


def test_methods_say_what_they_need(model, simulated):
    for method in "finetune", "lirr":
        with pytest.raises(AdaposeError, match="needs labels"):
            adapt(model.path, [simulated.path], "adapted", method=method, label_share=0)
    with pytest.raises(AdaposeError, match=r"no setting ratio\. It has: weight"):
        adapt(model.path, [simulated.path], "adapted", method="mmd", settings={"ratio": 1})
    assert "output_ratio=0.5" in refusal("adapt", model.path, simulated.path, "--out", "adapted", "--setting", "high")
    assert not list(Path().glob("adapted*"))


def test_source_sessions_stand_in_for_the_models_sample(model, simulated):
    Path(shutil.copytree(model.path, "bare"), "source-sample.safetensors").unlink()
    with pytest.raises(AdaposeError, match="--source"):
        adapt("bare", [simulated.path], "adapted", updates=2)
    adapted = adapt("bare", [simulated.path], "adapted", source=[simulated.path], label_share=0, updates=2, check=False)
    assert torch.equal(load_model(adapted).rooms[0].view.origin_px, load_model(model).rooms[0].view.origin_px)
