"""A network with its scalings and a sample of its source data: to and from a model's folder."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from safetensors import SafetensorError

from adapose.arrays import Array, Ints
from adapose.errors import AdaposeError, choose
from adapose.model import Model, ModelCard
from adapose.model.card import CARD_FILE, GRAPH_FILE, SOURCE_SAMPLE_FILE, WEIGHTS_FILE
from adapose.model.predictor import GRAPH_OUTPUTS
from adapose.trainer.data.rows import row_type, unknown_rows
from adapose.trainer.data.scaling import Domain, InputScaling, Room, View
from adapose.trainer.networks import NETWORKS, Network
from adapose.trainer.pose_model import PoseModel

_CLIPS_PER_BLOCK = 8


def save_model(folder: Path, card: ModelCard, model: PoseModel, domains: Sequence[Domain]) -> None:
    """`domains` are what it learned from, oldest first."""
    card.write(folder / CARD_FILE)
    tensors = {f"network.{name}": tensor.contiguous() for name, tensor in model.network.state_dict().items()}
    tensors["radius_per_spread"] = torch.tensor(model.radius_per_spread)
    for number, room in enumerate(model.rooms):
        scalings = vars(room.inputs) | vars(room.view)
        tensors |= {_room_prefix(number) + name: tensor.clone() for name, tensor in scalings.items()}
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(tensors))
    rows = _sample(domains, model.network)
    sample = {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}
    (folder / SOURCE_SAMPLE_FILE).write_bytes(safetensors.numpy.save(sample))
    _export_graph(model, folder / GRAPH_FILE)


def load_model(model: Model) -> PoseModel:
    network = choose("network", model.card.network, NETWORKS)(model.card.front_end.shape)
    try:
        tensors = safetensors.torch.load((model.path / WEIGHTS_FILE).read_bytes())
        network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
        rooms = []
        for number, room in enumerate(model.card.rooms):
            prefix = _room_prefix(number)
            mean, gain, whitening = (tensors[prefix + name] for name in ("mean", "gain", "whitening"))
            inputs = InputScaling(mean, gain, whitening, tensors.get(prefix + "room_code", torch.zeros(0)))
            view = View(tensors[prefix + "origin_px"], tensors[prefix + "torso_px"])
            rooms.append(Room(inputs, view, room.image_size, room.mean_pose))
        loaded = PoseModel(network, rooms)
        loaded.radius_per_spread = float(tensors["radius_per_spread"])
    except (SafetensorError, FileNotFoundError, KeyError, RuntimeError) as error:
        raise model.damaged(WEIGHTS_FILE) from error
    return loaded


def load_source_sample(model: Model) -> Domain:
    """Load the model's sample of what it learned from. It is in the network's units."""
    try:
        arrays = safetensors.numpy.load((model.path / SOURCE_SAMPLE_FILE).read_bytes())
        rows = np.empty(len(arrays["features"]), row_type(arrays["features"].shape[1]))
        for name in rows.dtype.names or ():
            rows[name] = arrays[name]
    except FileNotFoundError as error:
        raise AdaposeError(f"{model.path} has no sample of its data. Give its sessions with --source.") from error
    except (SafetensorError, KeyError, ValueError) as error:
        raise model.damaged(SOURCE_SAMPLE_FILE) from error
    return Domain.unscaled(rows)


def _room_prefix(number: int) -> str:
    return f"room{number + 1}." if number else ""


def _sample(domains: Sequence[Domain], network: Network) -> Array:
    """Labelled blocks, each after a gap, up to the size limit. The newest domain gets half of it, if it has so much."""
    history = network.context_steps - 1
    block_steps = _CLIPS_PER_BLOCK * network.recipe.clip_steps if history else 1
    row = domains[0].data.rows.dtype
    firsts = [_block_starts(domain, history, block_steps) for domain in domains]
    room_for = max(len(domains), network.recipe.source_sample_bytes // (row.itemsize * (history + block_steps)))
    newest = min(len(firsts[-1]), max(room_for // 2, room_for - sum(map(len, firsts[:-1]))))
    counts = [*(min(len(each), room_for - newest) for each in firsts[:-1]), newest]
    chosen = [
        (domain, first)
        for domain, own, count in zip(domains, firsts, counts, strict=True)
        for first in own[np.linspace(0, len(own) - 1, count, dtype=int)]
    ]
    rows = unknown_rows((len(chosen), history + block_steps), row)
    for block, (domain, first) in zip(rows[:, history:], chosen, strict=True):
        block[:], steps = domain.data.read([first], block_steps)[0], first + np.arange(block_steps)
        block["features"] = domain.features(torch.from_numpy(block["features"].copy()), steps).clamp(-1e4, 1e4).numpy()
        block["keypoints"] = domain.keypoints(torch.from_numpy(block["keypoints"].copy()), steps).numpy()
    return rows.ravel()


def _block_starts(domain: Domain, history: int, block_steps: int) -> Ints:
    """Of the blocks that have a label. An earlier sample, which has no sessions, keeps the blocks that it has."""
    gap = 0 if domain.data.parts else history
    starts: Ints = np.unique(np.flatnonzero(domain.data.has_label) // (gap + block_steps)) * (gap + block_steps) + gap
    return starts


def _export_graph(model: PoseModel, path: Path) -> None:
    example = torch.zeros(model.network.context_steps + 1, len(model.rooms[0].inputs.mean))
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
