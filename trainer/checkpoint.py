"""A network with its scalings and a sample of its source data: to and from a model's folder."""

import logging
import warnings
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from adapose.errors import choose
from adapose.model import Model, ModelCard
from adapose.model.card import CARD_FILE, GRAPH_FILE, SOURCE_SAMPLE_FILE, WEIGHTS_FILE
from adapose.outputs import new_folder
from adapose.trainer.networks import NETWORKS, Network
from adapose.trainer.scaling import InputScaling, View
from adapose.trainer.series import Series

MAX_SOURCE_SAMPLE_BYTES = 12_000_000
_SAMPLE_BLOCK_STEPS = 512


class PoseModel(nn.Module):
    """A network in one room's units: the front end's features [steps, features] in, pixels out."""

    def __init__(self, network: Network, inputs: InputScaling, view: View) -> None:
        super().__init__()
        self.network, self.inputs, self.view = network, inputs, view

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        standardised = (features - torch.from_numpy(self.inputs.mean)) * torch.from_numpy(self.inputs.gain)
        _, pose, presence_logit = self.network(standardised[None])
        keypoints = pose[0] * torch.from_numpy(self.view.torso_px) + torch.from_numpy(self.view.origin_px)
        return keypoints, presence_logit[0].sigmoid()


def new_model_folder(out: Path, overwrite: bool) -> AbstractContextManager[Path]:
    hint = "Choose another name. --overwrite replaces a folder that holds a model and nothing else."
    files = CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, SOURCE_SAMPLE_FILE
    return new_folder(out, replaces=files if overwrite else (), hint=hint)


def save_model(folder: Path, card: ModelCard, model: PoseModel, source_sample: Series) -> None:
    card.write(folder / CARD_FILE)
    weights = {f"network.{name}": tensor.numpy() for name, tensor in model.network.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(safetensors.numpy.save(weights | asdict(model.inputs) | asdict(model.view)))
    halved = {name: array.astype(np.float16) for name, array in asdict(source_sample).items()}
    (folder / SOURCE_SAMPLE_FILE).write_bytes(safetensors.numpy.save(halved))
    _export_graph(model, folder / GRAPH_FILE)


def load_model(model: Model) -> tuple[PoseModel, Series]:
    """The model, and its source sample in the network's units."""
    network = choose("network", model.card.network, NETWORKS)(model.card.front_end.feature_set().groups)
    try:
        arrays = safetensors.numpy.load_file(model.path / WEIGHTS_FILE)
        network.load_state_dict({name: torch.from_numpy(arrays[f"network.{name}"]) for name in network.state_dict()})
        inputs, view = InputScaling(arrays["mean"], arrays["gain"]), View(arrays["origin_px"], arrays["torso_px"])
    except (SafetensorError, FileNotFoundError, KeyError, RuntimeError) as error:
        raise model.damaged(WEIGHTS_FILE) from error
    try:
        arrays = safetensors.numpy.load_file(model.path / SOURCE_SAMPLE_FILE)
        sample = Series(**{name: array.astype(np.float32) for name, array in arrays.items()})
    except (SafetensorError, FileNotFoundError, TypeError) as error:
        raise model.damaged(SOURCE_SAMPLE_FILE) from error
    return PoseModel(network, inputs, view), sample


def sample_source(series: Series, context_steps: int, rng: np.random.Generator) -> Series:
    """Random labelled blocks of a series, each after a gap, up to the size limit."""
    bytes_per_step = sum(array[0].size for array in vars(series).values()) * 2
    gap = series[np.zeros(context_steps - 1, int)]
    gap = replace(gap, **{name: np.full_like(array, np.nan) for name, array in vars(gap).items()})
    blocks = [series[first : first + _SAMPLE_BLOCK_STEPS] for first in range(0, len(series), _SAMPLE_BLOCK_STEPS)]
    blocks = [block for block in blocks if np.isfinite(block.presence).any()]
    count = max(1, MAX_SOURCE_SAMPLE_BYTES // (bytes_per_step * (_SAMPLE_BLOCK_STEPS + len(gap))))
    return Series.join([part for index in rng.permutation(len(blocks))[:count] for part in (gap, blocks[index])])


def _export_graph(model: PoseModel, path: Path) -> None:
    context_steps = model.network.context_steps
    example = torch.zeros(context_steps + 8, len(model.inputs.mean))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional package that is absent
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            (example,),
            path,
            input_names=["features"],
            output_names=["keypoints", "presence"],
            dynamic_axes={"features": {0: "steps"}, "keypoints": {0: "poses"}, "presence": {0: "poses"}},
            dynamo=False,
        )
