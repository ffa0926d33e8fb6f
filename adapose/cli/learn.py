import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from adapose.cli.options import Count, HoldOut, Positive, Seed, Share, Sources
from adapose.cli.reports import print_adaptation, print_check
from adapose.cli.terminal import say
from adapose.errors import AdaposeError
from adapose.trainer import adaptation, training
from adapose.trainer.methods import METHODS
from adapose.trainer.networks import NETWORKS
from adapose.trainer.reproduce import reproducing


def train(
    *sessions: Path,
    out: Path,
    network: Annotated[str, Parameter(help=f"One of {', '.join(NETWORKS)}.")] = "compact",
    hold_out: HoldOut = (),
    no_check: bool = False,
    seed: Seed = 0,
    epochs: Positive | None = None,
    updates: Count | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> None:
    """Train a model on labelled sessions. An interrupted run goes on where it stopped.

    Args:
        sessions: Sessions, or folders of them. Each room and camera view among them gets its own scaling.
        out: The model folder to create.
        hold_out: Such as person=S05: sessions to score on, and not to learn from.
        no_check: Hold no labels back, and let the result replace a model whatever its scores.
        seed: Equal seeds give equal models.
        epochs: How many passes over the labels. Default: by the network's recipe.
        updates: How many batches, in place of --epochs.
        device: cpu, cuda or mps. Default: the GPU if there is one.
        overwrite: Replace the model at --out, if the new one beats the baselines.
    """
    model = training.train(
        sessions,
        out,
        network=network,
        hold_out=hold_out,
        check=not no_check,
        seed=seed,
        epochs=epochs,
        updates=updates,
        device=device,
        overwrite=overwrite,
    )
    run = model.card.history[-1]
    say(f"{out}: trained on {run.labelled_steps} labelled steps")
    print_check(model)
    _suggest_evaluate(out)


def adapt(
    model: Path,
    /,
    *sessions: Path,
    out: Path,
    method: Annotated[str, Parameter(help=f"One of {', '.join(METHODS)}.")] = "adapose",
    no_feature_consistency: bool = False,
    no_output_consistency: bool = False,
    setting: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    label_share: Share = 1.0,
    source: Sources = (),
    no_check: bool = False,
    seed: Seed = 0,
    epochs: Positive | None = None,
    updates: Count | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> None:
    """Adapt a model to a new room. An interrupted run goes on where it stopped.

    Args:
        model: The trained model.
        sessions: Sessions from the new room, or folders of them, with or without labels.
        out: The model folder to create.
        no_feature_consistency: Switch off AdaPose's term for features.
        no_output_consistency: Switch off AdaPose's term for outputs.
        setting: One of the method's settings, such as output_ratio=0.5. May be repeated.
        label_share: Use only this share of the labels, such as 0.01.
        source: The sessions of the model's own room, in place of the sample in it. May be repeated.
        no_check: Hold no labels back, and keep the result even if it is worse or does not beat the baselines.
        seed: Equal seeds give equal models.
        epochs: How many passes over the new room's CSI. Default: by the network's recipe.
        updates: How many batches, in place of --epochs.
        device: cpu, cuda or mps. Default: the GPU if there is one.
        overwrite: Replace the model at --out, if the new one beats the baselines.
    """
    switches = {"feature_weight": no_feature_consistency, "output_weight": no_output_consistency}
    if any(switches.values()) and method != "adapose":
        raise AdaposeError(f"The consistency terms are AdaPose's, not {method}'s. Leave out their switches.")
    adapted = adaptation.adapt(
        model,
        sessions,
        out,
        method=method,
        settings=dict(map(_parse_setting, setting)) | {name: 0 for name, is_off in switches.items() if is_off},
        label_share=label_share,
        source=source,
        check=not no_check,
        seed=seed,
        epochs=epochs,
        updates=updates,
        device=device,
        overwrite=overwrite,
    )
    print_adaptation(adapted)
    _suggest_evaluate(out)


def reproduce(
    sessions_a: Path,
    sessions_b: Path | None = None,
    /,
    *,
    out: Path,
    quick: bool = False,
    network: str | None = None,
    seeds: Count = 3,
    updates: Count | None = None,
    protocol: int = 3,
    device: str = "auto",
) -> None:
    """Make the paper's Tables I to IV, or run MM-Fi's splits. An interrupted run goes on where it stopped.

    Args:
        sessions_a: The labelled sessions of scene A; or, alone, an imported MM-Fi tree.
        sessions_b: Those of scene B.
        out: The folder for the tables and every run's scores.
        quick: Less data and fewer epochs: about an hour on two cores.
        network: Default: wpnet beside wisppn; with --quick, their small versions.
        seeds: How many times to run each experiment.
        updates: Batches for each run, in place of the recipe's. Give 1 to check the data in a minute.
        protocol: MM-Fi's: 1 for daily actions, 2 for rehabilitation, 3 for all.
        device: cpu, cuda or mps. Default: the GPU if there is one.
    """
    tables = reproducing.reproduce(
        sessions_a,
        sessions_b,
        out,
        network=network,
        quick=quick,
        seeds=seeds,
        updates=updates,
        protocol=protocol,
        device=device,
    )
    say(tables.rstrip())


def _parse_setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip().replace("-", "_"), float(value)
    except ValueError:
        raise AdaposeError(f"Cannot read the setting {text!r}. Write it like output_ratio=0.5.") from None


def _suggest_evaluate(model: Path) -> None:
    say(f"To check it on recordings that it has not seen: adapose evaluate {shlex.quote(str(model))} SESSION")
