import shlex
from pathlib import Path

from adapose.cli.options import Count, Seed
from adapose.cli.reports import print_comparison
from adapose.trainer import adaptation, training


def train(
    *sessions: Path,
    out: Path,
    network: str = "compact",
    seed: Seed = 0,
    updates: Count | None = None,
    overwrite: bool = False,
) -> None:
    """Train a model on labelled sessions.

    Args:
        sessions: Sessions, or folders of them, from one room and camera view.
        out: The model folder to create.
        network: The network to train.
        seed: Equal seeds give equal models.
        updates: How many batches to learn from. Default: grows with the data.
        overwrite: Replace the model at --out.
    """
    model = training.train(sessions, out, network=network, seed=seed, updates=updates, overwrite=overwrite)
    run = model.card.history[-1]
    print(f"{out}: trained on {run.labelled_steps} labelled steps")
    if run.held_back:
        print_comparison("On the last tenth of each session", run.held_back, simulated=model.card.is_simulated)
    _suggest_evaluate(out)


def adapt(
    model: Path,
    /,
    *sessions: Path,
    out: Path,
    method: str = "adapose",
    seed: Seed = 0,
    updates: Count = adaptation.UPDATES,
    overwrite: bool = False,
) -> None:
    """Adapt a model to a new room.

    Args:
        model: The trained model.
        sessions: Sessions from the new room, or folders of them, with or without labels.
        out: The model folder to create.
        method: adapose, or finetune.
        seed: Equal seeds give equal models.
        updates: How many batches to learn from.
        overwrite: Replace the model at --out.
    """
    adapted = adaptation.adapt(model, sessions, out, method=method, seed=seed, updates=updates, overwrite=overwrite)
    print(f"{out}: adapted with {adapted.card.history[-1].labelled_steps} labelled steps")
    _suggest_evaluate(out)


def _suggest_evaluate(model: Path) -> None:
    print(f"To check it on recordings that it has not seen: adapose evaluate {shlex.quote(str(model))} SESSION")
