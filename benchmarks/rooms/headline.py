"""`compact` beside the paper's recipe, on the same recordings."""

from pathlib import Path

from benchmarks.measure import heading, row
from benchmarks.rooms.trial import Variant, averaged, scores_of

# The whole recipe is 73,000 updates to train and 82,000 to adapt, which takes over an hour for each seed.
BASELINE = Variant("baseline", "wpnet-small", updates={"train": 8000, "adapt": 1000})
COMPARED, UNLABELLED = ["same room", "1%", "guided"], ["no labels", "unadapted"]


def run(scratch: Path) -> None:
    (ours,) = scores_of(scratch, [Variant()], COMPARED + UNLABELLED)
    (theirs,) = scores_of(scratch, [BASELINE], COMPARED)
    heading("Case", "Model", "Error", "PCK@50 / 20", "Limb R²", "Each seed's error")
    for number, case in enumerate(COMPARED + UNLABELLED):
        models = [("`compact`", ours[number], "model")]
        models += [("`wpnet-small`", theirs[number], "model")] if case in COMPARED else []
        models += [("Constant pose", ours[number], "constant_pose")] * (case in ("same room", "unadapted"))
        for name, evaluations, kind in models:
            errors = ", ".join(f"{getattr(each, kind).mean_error:.2f}" for each in evaluations)
            row(case, name, *averaged(evaluations, kind), errors)
