"""What a run needs to go on: weights, optimiser and the number of the next update. The seed gives the rest."""

from collections import defaultdict

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer


def take_snapshot(module: nn.Module, optimisers: list[Optimizer], update: int) -> bytes:
    tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
    for name, parameter in module.named_parameters():
        for optimiser in optimisers:
            tensors |= {f"{name}/{key}": tensor for key, tensor in optimiser.state.get(parameter, {}).items()}
    tensors["update/next"] = torch.tensor(update)
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})


def restore_snapshot(snapshot: bytes, module: nn.Module, optimisers: list[Optimizer]) -> int:
    """Returns the number of the next update."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in safetensors.torch.load(snapshot).items():
        group, _, name = key.partition("/")
        groups[group][name] = tensor
    module.load_state_dict(groups["module"])
    names = {parameter: name for name, parameter in module.named_parameters()}
    for optimiser in optimisers:
        for parameter in optimiser.param_groups[0]["params"]:
            # A fused step takes the state's device and memory layout to be the parameter's.
            optimiser.state[parameter] = {
                key: torch.empty_like(parameter).copy_(value) if value.ndim else value.to(parameter.device)
                for key, value in groups[names[parameter]].items()
            }
    return int(groups["update"]["next"])
