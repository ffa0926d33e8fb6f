from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from adapose.arrays import all_known
from adapose.cli.options import HoldOut
from adapose.cli.reports import print_scores, print_table
from adapose.cli.terminal import say
from adapose.trainer import evaluation, prediction, sharing


def evaluate(
    model: Path,
    /,
    *sessions: Path,
    hold_out: HoldOut = (),
    by: Annotated[tuple[Literal["joint", "person", "room", "action"], ...], Parameter(show_default=False)] = (),
    against: Path | None = None,
    json: bool = False,
    report: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Score a model beside its baselines.

    Args:
        model: The model folder.
        sessions: Labelled sessions that the model has not seen, or folders of them.
        hold_out: Such as person=S05: score only these, and check that the model never learned from that person.
        by: Also print the scores of each. May be repeated.
        against: Another model to score on the same frames, such as the one before adaptation.
        json: Print every score as JSON.
        report: FILE.html, for a page of tables, curves and skeletons.
        overwrite: Replace the report if it exists.
    """
    result = evaluation.evaluate(
        model, sessions, hold_out=hold_out, against=against, report=report, overwrite=overwrite
    )
    if json:
        say(result.model_dump_json(indent=2))
        return
    print_scores(f"On {result.model.frames} labelled frames", result.rows, simulated=result.simulated)
    say(result.verdict)
    if result.ghost_share is not None:
        say(f"It drew somebody in {result.ghost_share:.1%} of the frames where the room was empty.")
    if result.inside_share is not None:
        say(f"Its 90% regions held {result.inside_share:.1%} of the joints.")
    for aspect in by:
        say(f"\nBy {aspect}")
        if aspect == "joint":
            print_table(result.model.joints)
        elif groups := result.by.get(aspect):
            print_table({name: group.model for name, group in groups.items()})
            if beaten := [name for name, group in groups.items() if not group.beats_baselines]:
                say(f"It does NOT clearly beat the baselines for {', '.join(beaten)}.")
        else:
            say(f"No session names its {aspect}. `record` and `import` take --{aspect}.")
    for caution in result.cautions:
        say(caution)
    if report:
        say(report)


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
    say(f"{out} ({result.source}): {len(result.time_ns)} rows, {poses} with a pose")


def share(model: Path, /, *, out: Path) -> None:
    """Copy a model without its sample of people's movements, their names, or its logs.

    Args:
        model: The model folder.
        out: The folder to create. `adapt` needs --source for it.
    """
    say(sharing.share(model, out).path)
