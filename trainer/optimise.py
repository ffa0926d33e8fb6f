"""The one optimisation loop, for training and for adaptation."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from adapose.errors import AdaposeError
from adapose.progress import progress


def optimise(network: nn.Module, next_loss: Callable[[], Tensor], updates: int, rate: float, description: str) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    warm_up = max(1, updates // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda update: min((update + 1) / warm_up, (updates - update) / max(1, updates - warm_up))
    )
    network.train()
    with progress(description, updates) as advance:
        for update in range(updates):
            loss = next_loss()
            if not loss.isfinite():
                raise AdaposeError(f"The loss was {loss.item()} at update {update}. Check the labels for wild values.")
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            advance(1)
    network.eval()
