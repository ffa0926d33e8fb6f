"""What each part earns: the default, with one thing taken away."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from adapose.trainer.data.dataset import Dataset
from adapose.trainer.data.scaling import InputScaling
from benchmarks.measure import heading, row
from benchmarks.rooms.trial import Variant, averaged, scores_of

_fit_scaling = InputScaling.fit


def _unwhitened(data: Dataset, fingerprint_size: int) -> InputScaling:
    return replace(_fit_scaling(data, fingerprint_size), whitening=torch.eye(fingerprint_size))


def _without_echoes(data: Dataset, fingerprint_size: int) -> InputScaling:
    scaling = _fit_scaling(data, fingerprint_size)
    scaling.gain[-140:] = 0  # the last features: two estimates, seven values each for ten shifts
    return scaling


def _adamw(recipe: object, hidden: list[torch.Tensor], others: list[torch.Tensor]) -> list[torch.optim.Optimizer]:
    return [torch.optim.AdamW(hidden + others, weight_decay=0.2, fused=True)]


_in_adaptation = partial(Variant, changes_training=False)

TRAINING = {
    "Nothing": Variant(),
    "Whitening of the fingerprint": Variant("unwhitened", patches={"rooms.InputScaling.fit": _unwhitened}),
    "The echo's strength and direction": Variant("no-echo", patches={"rooms.InputScaling.fit": _without_echoes}),
    "Muon, for AdamW": Variant("adamw", patches={"networks.recipes.ClipRecipe.optimisers": _adamw}),
}
ADAPTATION = {
    "The teacher": _in_adaptation("no-teacher", patches={"loop.self_training.TEACHER_WEIGHT": 0}),
    "Staying in place": _in_adaptation("no-staying", patches={"loop.self_training.STAYING_WEIGHT": 0}),
    "Mapping consistency": _in_adaptation("no-consistency", settings={"feature_weight": 0, "output_weight": 0}),
    "Nothing, and mapping consistency is used without labels too": _in_adaptation(
        "consistency", settings={"feature_weight": 0.003, "output_weight": 0.003}
    ),
}
# Each row runs only where it differs from the default.
CASES = dict.fromkeys(TRAINING, ("same room", "1%")) | {
    "Nothing": ("same room", "1%", "no labels"),
    "The teacher": ("1%", "no labels"),
    "Staying in place": ("1%",),
    "Mapping consistency": ("1%",),
    "Nothing, and mapping consistency is used without labels too": ("no labels",),
}


def run(scratch: Path) -> None:
    heading("Taken away", *(f"{case}: error, limb R²" for case in CASES["Nothing"]))
    for name, variant in (TRAINING | ADAPTATION).items():
        (results,) = scores_of(scratch, [variant], list(CASES[name]))
        cells = {case: ", ".join(averaged(each)[::2]) for case, each in zip(CASES[name], results, strict=True)}
        row(name, *(cells.get(case, "") for case in CASES["Nothing"]))
