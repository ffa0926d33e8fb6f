"""Position from real CSI: the default model on laps that somebody walked past an Intel 5300."""

from pathlib import Path

import numpy as np

from adapose.arrays import Floats
from adapose.collector.importing import import_sessions
from adapose.progress import stderr
from adapose.skeleton import hip_centre
from adapose.trainer.prediction import predict
from adapose.trainer.scoring.metrics import with_controls
from adapose.trainer.training import train
from benchmarks.measure import OUTSIDE_DATA, heading, row

SEEDS, LAST_TRAINING_LAP, PIXELS_PER_METRE = (0, 1, 2), 7, 100
ROWS = {"model": "`compact`", "constant_pose": "Constant pose", "shuffled_csi": "Shuffled CSI"}


def run(scratch: Path) -> None:
    if not (files := sorted(OUTSIDE_DATA.glob("walks/base-*.npz"))):
        print(f"Skipped: {OUTSIDE_DATA / 'walks'} is absent.")
        return
    stderr.quiet = True
    laps = {file: import_sessions(file, scratch / file.stem, link=0)[0].path for file in files}
    tested = [file for file in files if int(file.stem[-2:]) > LAST_TRAINING_LAP]
    labels, poses = np.concatenate([np.load(file)["keypoints"] for file in tested]), []
    for seed in SEEDS:
        model = train([laps[file] for file in files if file not in tested], scratch / f"model-{seed}", seed=seed)
        predicted = np.concatenate([predict(model.path, laps[file]).keypoints for file in tested])
        poses.append(with_controls(predicted, np.broadcast_to(model.card.mean_pose, labels.shape)))
    heading("", "Hips' error", "Each seed's")
    for kind, name in ROWS.items():
        errors_m = [_hip_error_m(each[kind], labels) for each in poses]
        row(name, f"{np.mean(errors_m):.2f} m", ", ".join(f"{error:.2f}" for error in errors_m))


def _hip_error_m(poses: Floats, labels: Floats) -> float:
    return float(np.nanmean(np.linalg.norm(hip_centre(poses) - hip_centre(labels), axis=-1))) / PIXELS_PER_METRE
