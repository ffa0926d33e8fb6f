"""`compact` beside the paper's recipe, on the same recordings."""

from itertools import product
from pathlib import Path

import numpy as np

from adapose.simulator.body import Body
from adapose.simulator.simulation import Simulation
from adapose.trainer.scoring.metrics import joint_errors
from benchmarks.measure import heading, row
from benchmarks.rooms.trial import RECORDINGS, SEEDS, Trial, Variant, averaged, scores_of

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
        models += [("Mean posture", ours[number], "mean_posture")]
        models += [("Constant pose", ours[number], "constant_pose")] if case in ("same room", "unadapted") else []
        for name, evaluations, kind in models:
            errors = ", ".join(f"{getattr(each, kind).mean_error:.2f}" for each in evaluations)
            row(case, name, *averaged(evaluations, kind), errors)
    print(f"\nEvery movement known, but not the person's size: {_error_of_an_average_body(scratch):.2f}")


def _error_of_an_average_body(scratch: Path) -> float:
    errors, (seconds, first_person) = [], RECORDINGS["test"]
    for seed, person in product(SEEDS, range(first_person, first_person + seconds // 60)):
        simulation = Simulation(Trial(scratch, seed).room(is_new=False), person, 250)
        labels, simulation.motion._body = simulation.labels(60 * 10**9), Body()
        poses = simulation.room.camera.project(simulation.motion.at(labels.time_ns / 1e9)[0])
        errors.append(joint_errors(poses, labels.keypoints))
    return float(np.nanmean(errors))
