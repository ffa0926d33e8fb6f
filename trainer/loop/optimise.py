"""The loop itself, for training and for adaptation."""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.optim import Optimizer

from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.progress import progress, stderr
from adapose.text import printable
from adapose.trainer.loop.cluster import Cluster
from adapose.trainer.loop.logs import ScalarLog
from adapose.trainer.loop.objective import Objective
from adapose.trainer.loop.snapshots import restore_snapshot, take_snapshot

SNAPSHOT_FILE = "snapshot.safetensors"
_CHECKED_FILE = "checked.safetensors"
MIN_SNAPSHOT_INTERVAL_S = 2.0
LONG_RUN_S = 60
_SNAPSHOT_TIME_SHARE = 0.02
_TIMED_S = 3
_LOGGED_POINTS = 500


class Job(NamedTuple):
    title: str
    folder: Path
    """Named after the data and settings, because a snapshot in it is taken up."""
    seed: int
    updates: int
    cluster: Cluster = Cluster()


class Divergence(NamedTuple):
    at_update: int
    kept_updates: int


class Outcome(NamedTuple):
    weights_at_check: dict[str, Tensor] | None
    """The network's, at the objective's `check_update`. Only the first process has them."""
    divergence: Divergence | None


def optimise(objective: Objective, job: Job) -> Outcome:
    """Leaves the network on the CPU, trained; or at its last good snapshot if the loss stopped being finite."""
    objective.to(job.cluster.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers, path = _optimisers(objective), job.folder / SNAPSHOT_FILE
    if job.cluster.from_leader(job.folder.name.encode()) != job.folder.name.encode():
        raise AdaposeError("This machine's sessions or options differ from the first machine's. Make them the same.")
    good = job.cluster.from_leader(path.read_bytes() if path.exists() else b"")
    first = restore_snapshot(good, objective, optimisers) if good else 0
    if 0 < first < job.updates:
        stderr.print(f"Resuming at update {first} of {job.updates}.")
    good = good or take_snapshot(objective, optimisers, 0)

    def keep(snapshot: bytes) -> bytes:
        if job.cluster.is_leader:
            with new_file(path, overwrite=True) as draft:
                draft.write_bytes(snapshot)
        return snapshot

    synchronised, divergence = job.cluster.synchronised(objective), None
    due_s = time.monotonic() + MIN_SNAPSHOT_INTERVAL_S
    with _reporting(job, first) as report, torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for update in range(first, job.updates):
            if update == objective.check_update and job.cluster.is_leader:
                _keep_weights(objective.network, job.folder / _CHECKED_FILE)
            # Taken before the update and kept after it, because only a finite loss shows that these weights are good.
            started_s = time.monotonic()
            candidate = take_snapshot(objective, optimisers, update) if started_s >= due_s else None
            taking_s = time.monotonic() - started_s
            if not (terms := _update(objective, synchronised, optimisers, job, update)):
                divergence = Divergence(update, restore_snapshot(good, objective, optimisers))
                break
            if candidate:
                good = keep(candidate)
                due_s = time.monotonic() + max(MIN_SNAPSHOT_INTERVAL_S, taking_s / _SNAPSHOT_TIME_SHARE)
            report(update, terms)
    if not divergence and first < job.updates:
        keep(take_snapshot(objective, optimisers, job.updates))
    objective.cpu().eval()
    checked = job.folder / _CHECKED_FILE
    has_check = job.cluster.is_leader and checked.exists() and not divergence
    return Outcome(safetensors.torch.load(checked.read_bytes()) if has_check else None, divergence)


def _keep_weights(network: torch.nn.Module, path: Path) -> None:
    """In a file, since a run that resumes after the check needs them too."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with new_file(path, overwrite=True) as draft:
        draft.write_bytes(safetensors.torch.save(weights))


def _optimisers(objective: Objective) -> list[Optimizer]:
    hidden = objective.network.hidden_weights()
    taken = set(hidden)
    others: list[Tensor] = [each for each in objective.parameters() if each.requires_grad and each not in taken]
    return objective.network.recipe.optimisers(hidden, others)


def _update(
    objective: Objective, synchronised: torch.nn.Module, optimisers: list[Optimizer], job: Job, update: int
) -> Mapping[str, Tensor] | None:
    """What there is to log; or None, and no step, if the loss is not finite."""
    recipe = objective.network.recipe
    torch.manual_seed(int(np.random.SeedSequence([job.seed, update, job.cluster.rank]).generate_state(1)[0]))
    terms: dict[str, Tensor] = synchronised(objective.draw(update), update, update / job.updates)
    loss = torch.stack(list(terms.values())).sum()
    objective.zero_grad()
    # Where the loss is not finite, this factor spoils the gradient too, and so every process learns of it.
    (loss * (recipe.loss_scale + 0 * loss.detach())).backward()  # type: ignore[no-untyped-call]
    norm = torch.nn.utils.clip_grad_norm_(objective.parameters(), recipe.max_gradient_norm)
    if not norm.isfinite():
        return None
    rate = recipe.rate(objective.stage, update, job.updates)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
    return {f"loss/{name}": term for name, term in terms.items()} | {"gradient norm": norm, "rate": torch.tensor(rate)}


@contextmanager
def _reporting(job: Job, first: int) -> Iterator[Callable[[int, Mapping[str, Tensor]], None]]:
    """A progress bar, TensorBoard's log, and an early word on a long run."""
    if not job.cluster.is_leader or first >= job.updates:
        yield lambda update, values: None
        return
    logs = ScalarLog(job.folder, first)
    timed_from_s, has_estimated = 0.0, False

    def report(update: int, values: Mapping[str, Tensor]) -> None:
        nonlocal timed_from_s, has_estimated
        advance(1)
        if update % max(1, job.updates // _LOGGED_POINTS) == 0:
            logs.add(update, {name: value.item() for name, value in values.items()})
        if update == first:  # the first is slower than the rest
            timed_from_s = time.monotonic()
        elif not has_estimated and (timed_s := time.monotonic() - timed_from_s) > _TIMED_S:
            has_estimated, left_s = True, round(timed_s / (update - first) * (job.updates - update))
            if left_s > LONG_RUN_S:
                stderr.print(
                    f"{job.updates} updates will take about {timedelta(seconds=left_s)} on the {job.cluster.device}. "
                    f"If you stop it, the same command goes on. "
                    f"Watch with: tensorboard --logdir {printable(shlex.quote(str(job.folder)))}",
                    soft_wrap=True,
                )

    with closing(logs), progress(job.title, job.updates - first) as advance:
        yield report
