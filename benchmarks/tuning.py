"""The search that chose the methods' settings for the paper's networks, on two rooms that no other table uses."""

import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.measure import Command, heading, row

ROOM_SEEDS = {"A": 101, "B": 102}
NETWORK = "wpnet-small"
LABEL_SHARES = (0.01, 0)
FIVE_KERNELS, ONE_KERNEL = (0.25, 0.5, 1.0, 2.0, 4.0), (1.0,)


def _adapose(ratio: float, weight: float) -> dict[str, float]:
    return {"feature_ratio": ratio, "output_ratio": ratio, "feature_weight": weight, "output_weight": weight}


CANDIDATES = {
    "No loss on the new CSI": ("adapose", _adapose(1, 0), FIVE_KERNELS),
    **{
        f"AdaPose, r {ratio}, weight {weight}": ("adapose", _adapose(ratio, weight), FIVE_KERNELS)
        for ratio, weight in [(0.1, 0.001), (0.1, 0.03), (0.1, 0.3), (0.5, 0.3), (1, 0.003)]
    },
    "AdaPose, r 0.1, weight 0.3, one kernel": ("adapose", _adapose(0.1, 0.3), ONE_KERNEL),
    **{
        f"{method.upper()}, weight {weight}": (method, {name: weight}, FIVE_KERNELS)
        for method, name in [("mmd", "weight"), ("dann", "adversarial_weight")]
        for weight in (0.1, 1)
    },
}


def run(scratch: Path) -> None:
    for name, seed in ROOM_SEEDS.items():
        Command("simulate", "room", "--out", scratch / name, "--seed", seed, "--seconds", 600, "--rate", 1000).wait()
    with ProcessPoolExecutor(2) as pool:
        there, back = pool.map(partial(_errors, scratch), ["AB", "BA"])
    heading("", *(f"{share:.0%} of labels" for share in LABEL_SHARES))
    for name in CANDIDATES:
        row(name, *(f"{mean(both):.3f}" for both in zip(there[name], back[name], strict=True)))


def _errors(scratch: Path, way: str) -> dict[str, list[float]]:
    """For each candidate, by share of labels."""
    import torch

    from adapose.session import find_sessions
    from adapose.trainer.loop.cluster import Cluster
    from adapose.trainer.methods import distances
    from adapose.trainer.reproduce.experiments import LEAK_FREE, SCENE_SPLITS, Experiment
    from adapose.trainer.reproduce.running import Runner

    torch.set_num_threads(1)
    rooms, errors = {name: find_sessions([scratch / name]) for name in ROOM_SEEDS}, {}
    with ExitStack() as files:
        runner = Runner(rooms, SCENE_SPLITS, scratch / way, Cluster(), is_quick=True, updates=None, files=files)
        for name, (method, settings, distances.KERNEL_WIDTHS) in CANDIDATES.items():
            errors[name] = [
                runner.run(Experiment(NETWORK, *way, LEAK_FREE, method, share), 0, settings).scores.model.mean_error
                for share in LABEL_SHARES
            ]
            print(way, name, *(f"{error:.3f}" for error in errors[name]), file=sys.stderr, flush=True)
    return errors
