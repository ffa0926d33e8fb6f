"""Other packet rates, poorer CSI, and real people's motion."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from adapose.arrays import Array
from adapose.simulator.sessions import simulate_room
from adapose.trainer.evaluation import evaluate
from adapose.trainer.scoring.results import Evaluation
from adapose.trainer.training import train
from benchmarks.measure import OUTSIDE_DATA, heading, row
from benchmarks.rooms.trial import SEEDS, Trial, Variant, averaged, degraded, in_parallel, scores_of

MOCAP = OUTSIDE_DATA / "mocap"


def half_lost(arrays: dict[str, Array]) -> dict[str, Array]:
    is_kept = np.random.default_rng(0).random(len(arrays["csi"])) < 0.5
    return arrays | {key: arrays[key][is_kept] for key in ("csi", "csi_time", "rssi")}


def without_rssi(arrays: dict[str, Array]) -> dict[str, Array]:
    return {key: value for key, value in arrays.items() if key != "rssi"}


def amplitudes_alone(arrays: dict[str, Array]) -> dict[str, Array]:
    return without_rssi(arrays) | {"csi": abs(arrays["csi"])}


VARIANTS = {
    "250 packets a second": Variant(),
    "100 packets a second": Variant("slow", rate_hz=100),
    "1000 packets a second": Variant("fast", rate_hz=1000),
    "Amplitudes alone, without RSSI": Variant("amplitudes", degrade=amplitudes_alone),
}
MISHAPS = {"Half of the packets lost, in the test only": half_lost, "No RSSI, in the test only": without_rssi}


def run(scratch: Path) -> None:
    heading("", "Same room: error", "PCK@50 / 20", "Limb R²", "1%: error", "PCK@50 / 20", "Limb R²")
    for name, cases in zip(VARIANTS, scores_of(scratch, list(VARIANTS.values()), ["same room", "1%"]), strict=True):
        row(name, *(cell for evaluations in cases for cell in averaged(evaluations)))
    trials = [Trial(scratch, seed) for seed in SEEDS]
    for name in MISHAPS:
        cases = zip(*in_parallel(partial(_with_mishap, name), trials), strict=True)
        row(name, *(cell for evaluations in cases for cell in averaged(list(evaluations))))
    row("Trained at 1000 a second, tested at 100", *averaged(list(in_parallel(_much_slower, trials))), "", "", "")
    if not MOCAP.is_dir():
        print(f"\nCaptured motion was skipped: {MOCAP} is absent.")
        return
    print()
    heading("Captured motion, same room", "Error", "PCK@50 / 20", "Limb R²")
    never_seen, other_clips_seen = map(list, zip(*in_parallel(_on_captured_motion, trials), strict=True))
    row("Constant pose", *averaged(other_clips_seen, "constant_pose"))
    row("Trained on simulated exercises", *averaged(never_seen))
    row("Trained on other captured clips", *averaged(other_clips_seen))


def _with_mishap(name: str, trial: Trial) -> list[Evaluation]:
    return [
        evaluate(trial.model(adaptation), [degraded(trial.recordings("test", bool(adaptation)), MISHAPS[name])])
        for adaptation in (None, "1%")
    ]


def _much_slower(trial: Trial) -> Evaluation:
    fast, slow = (replace(trial, variant=VARIANTS[f"{rate_hz} packets a second"]) for rate_hz in (1000, 100))
    return evaluate(fast.model(), [slow.recordings("test")])


def _on_captured_motion(trial: Trial) -> list[Evaluation]:
    """Every third clip is for testing. Each is played in three places."""
    folder, clips = trial.scratch / f"captured-{trial.seed}", sorted(MOCAP.glob("*.npz"))
    for number, clip in enumerate(clips):
        out = folder / ("test" if number % 3 == trial.seed else "learn") / clip.stem
        simulate_room(trial.room(is_new=False), out, seconds=150, first_person=3 * number, motion_file=clip)
    train(sorted(folder.glob("learn/*")), folder / "model", seed=trial.seed)
    return [evaluate(model, sorted(folder.glob("test/*"))) for model in (trial.model(), folder / "model")]
