"""Training on ten times the data, the loader's share of an update, and two processes beside one."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measure import Command, heading, row

MINUTES = (6, 60)
UPDATES = {"compact": 300, "wpnet-small": 600}


def run(scratch: Path) -> None:
    for minutes in MINUTES:
        Command("simulate", "room", "--out", scratch / str(minutes), "--seed", 43, "--seconds", minutes * 60).wait()
    heading("Network", *(f"Peak memory on {minutes} minutes" for minutes in MINUTES), "Loader's share of an update")
    costs = {
        network: [
            Command("train", scratch / str(minutes), "--out", scratch / f"{network}-{minutes}", *options).wait()
            for minutes in MINUTES
        ]
        for network, options in ((name, ("--network", name, "--updates", count)) for name, count in UPDATES.items())
    }
    for network, peaks in costs.items():
        row(f"`{network}`", *(f"{cost.peak_mb:.0f} MB" for cost in peaks), f"{_loader_share(scratch, network):.1%}")
    print()
    _two_processes(scratch)


def _loader_share(scratch: Path, network: str) -> float:
    from adapose.trainer.data.clips import Clips
    from adapose.trainer.loop.objective import Objective
    from adapose.trainer.training import train

    draw, spans_s = Objective.draw, []

    def timed(self: Objective, update: int) -> list[Clips]:
        start_s, drawn = time.perf_counter(), draw(self, update)
        spans_s.append((start_s, time.perf_counter()))
        return drawn

    Objective.draw = timed
    train([scratch / str(MINUTES[-1])], scratch / "timed", network=network, updates=UPDATES[network], overwrite=True)
    Objective.draw = draw
    return sum(end - start for start, end in spans_s[10:-1]) / (spans_s[-1][0] - spans_s[10][0])


def _two_processes(scratch: Path) -> None:
    from adapose.trainer.evaluation import evaluate

    rooms = {"same": (43, 100), "new": (44, 0), "new-test": (44, 100)}
    for name, (seed, first) in rooms.items():
        Command("simulate", "room", "--out", scratch / name, "--seed", seed, "--first-person", first).wait()
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    heading("Processes", "Error after `train`", "After `adapt` with 10% of labels")
    for count, launcher in (1, []), (2, torchrun):
        trained, adapted = scratch / f"trained-{count}", scratch / f"adapted-{count}"
        for command in (
            ["train", scratch / str(MINUTES[0]), "--out", trained],
            ["adapt", trained, scratch / "new", "--label-share", "0.1", "--no-check", "--out", adapted],
        ):
            subprocess.run([sys.executable, *launcher, "-m", "adapose", *command], check=True, capture_output=True)
        tests = (trained, "same"), (adapted, "new-test")
        row(count, *(f"{evaluate(model, [scratch / room]).model.mean_error:.3f}" for model, room in tests))
