from pathlib import Path

from adapose.arrays import all_known
from adapose.cli.reports import print_comparison
from adapose.trainer import evaluation, prediction


def evaluate(model: Path, /, *sessions: Path, json: bool = False) -> None:
    """Score a model beside its baselines.

    Args:
        model: The model folder.
        sessions: Labelled sessions that the model has not seen, or folders of them.
        json: Print every score as JSON.
    """
    result = evaluation.evaluate(model, sessions)
    if json:
        print(result.model_dump_json(indent=2))
        return
    print_comparison(f"On {result.model.frames} labelled frames", result, simulated=result.simulated)
    if result.ghost_share is not None:
        print(f"It drew somebody in {result.ghost_share:.1%} of the frames where the room was empty.")
    if result.seen_in_training:
        print(f"These scores are too good: the model learned from {', '.join(result.seen_in_training)}.")


def predict(model: Path, session: Path, /, *, out: Path, overwrite: bool = False) -> None:
    """Write a model's poses for a session.

    Args:
        model: The model folder.
        session: The session folder.
        out: FILE.npz, FILE.csv or FILE.json.
        overwrite: Replace the file if it exists.
    """
    result = prediction.predict(model, session)
    result.write(out, overwrite=overwrite)
    poses = all_known(result.keypoints).sum()
    print(f"{out} ({result.source}): {len(result.time_ns)} rows, {poses} with a pose")
