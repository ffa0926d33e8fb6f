"""A network with its scalings and a sample of its source data: to and from a model's folder."""

import logging
import warnings
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from safetensors import SafetensorError

from adapose.arrays import Array
from adapose.errors import AdaposeError, choose
from adapose.model import Model, ModelCard
from adapose.model.card import CARD_FILE, GRAPH_FILE, SOURCE_SAMPLE_FILE, WEIGHTS_FILE
from adapose.model.predictor import GRAPH_OUTPUTS
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.rows import row_type, unknown_rows
from adapose.trainer.data.scaling import InputScaling, Room, View
from adapose.trainer.networks import NETWORKS, Network
from adapose.trainer.pose_model import PoseModel

_CLIPS_PER_BLOCK = 8


def save_model(folder: Path, card: ModelCard, model: PoseModel, source: Room) -> None:
    card.write(folder / CARD_FILE)
    weights = {f"network.{name}": tensor.contiguous() for name, tensor in model.network.state_dict().items()}
    scalings = vars(model.inputs) | vars(model.view) | {"radius_per_spread": torch.tensor(model.radius_per_spread)}
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights | scalings))
    rows = _sample(source, model.network)
    sample = {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}
    (folder / SOURCE_SAMPLE_FILE).write_bytes(safetensors.numpy.save(sample))
    _export_graph(model, folder / GRAPH_FILE)


def load_model(model: Model) -> PoseModel:
    network = choose("network", model.card.network, NETWORKS)(model.card.front_end.shape)
    try:
        tensors = safetensors.torch.load((model.path / WEIGHTS_FILE).read_bytes())
        network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
        inputs = InputScaling(tensors["mean"], tensors["gain"], tensors["whitening"])
        loaded = PoseModel(network, inputs, View(tensors["origin_px"], tensors["torso_px"]), model.card.mean_pose)
        loaded.radius_per_spread = float(tensors["radius_per_spread"])
    except (SafetensorError, FileNotFoundError, KeyError, RuntimeError) as error:
        raise model.damaged(WEIGHTS_FILE) from error
    return loaded


def load_source_sample(model: Model) -> Room:
    """It is stored in the network's units."""
    try:
        arrays = safetensors.numpy.load_file(model.path / SOURCE_SAMPLE_FILE)
        rows = np.empty(len(arrays["features"]), row_type(arrays["features"].shape[1]))
        for name in rows.dtype.names or ():
            rows[name] = arrays[name]
    except FileNotFoundError as error:
        raise AdaposeError(f"{model.path} has no sample of its data. Give its sessions with --source.") from error
    except (SafetensorError, KeyError, ValueError) as error:
        raise model.damaged(SOURCE_SAMPLE_FILE) from error
    return Room(Dataset.of(rows))


def _sample(source: Room, network: Network) -> Array:
    """Evenly spread labelled blocks, each after a gap, up to the size limit."""
    data, recipe, history = source.data, network.recipe, network.context_steps - 1
    if isinstance(data.rows, np.ndarray):  # it is a sample already
        return _in_network_units(data.rows, source)
    block_steps = _CLIPS_PER_BLOCK * recipe.clip_steps if history else 1
    firsts = np.unique(np.flatnonzero(data.has_label) // block_steps) * block_steps
    count = min(len(firsts), max(1, recipe.source_sample_bytes // (data.rows.dtype.itemsize * (history + block_steps))))
    rows = unknown_rows((count, history + block_steps), data.rows.dtype)
    for block, first in zip(rows[:, history:], firsts[np.linspace(0, len(firsts) - 1, count, dtype=int)], strict=True):
        block[:] = _in_network_units(data.read([first], block_steps)[0], source)
    return rows.ravel()


def _in_network_units(rows: Array, room: Room) -> Array:
    rows = rows.copy()
    rows["features"] = room.inputs.standardise(torch.from_numpy(rows["features"].copy())).clamp(-1e4, 1e4)
    rows["keypoints"] = room.view.in_torsos(torch.from_numpy(rows["keypoints"].copy()))
    return rows


def _export_graph(model: PoseModel, path: Path) -> None:
    example = torch.zeros(model.network.context_steps + 1, len(model.inputs.mean))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional package that is absent
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            (example,),
            path,
            input_names=["features"],
            output_names=GRAPH_OUTPUTS,
            dynamic_axes={"features": {0: "steps"}} | {name: {0: "poses"} for name in GRAPH_OUTPUTS},
            dynamo=False,
        )
