"""What a run needs to go on: weights, optimiser and the number of the next update. The seed gives the rest."""

from collections import defaultdict

import safetensors.torch
import torch
from torch import Tensor, nn


def take_snapshot(module: nn.Module, optimiser: torch.optim.Optimizer, update: int) -> bytes:
    tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    tensors["update/next"] = torch.tensor(update)
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})


def restore_snapshot(snapshot: bytes, module: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Returns the number of the next update."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in safetensors.torch.load(snapshot).items():
        group, _, name = key.partition("/")
        groups[group][name] = tensor
    module.load_state_dict(groups.pop("module"))
    update = int(groups.pop("update")["next"])
    optimiser.load_state_dict(
        optimiser.state_dict() | {"state": {int(index): state for index, state in groups.items()}}
    )
    for parameter, state in optimiser.state.items():  # a fused step takes their memory layout to be the parameter's
        state |= {name: torch.empty_like(parameter).copy_(value) for name, value in state.items() if value.ndim}
    return update
