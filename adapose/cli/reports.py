"""Results as text."""

from collections.abc import Iterable, Mapping

from rich import box
from rich.console import Console
from rich.table import Table

from adapose.cli.terminal import say
from adapose.errors import Finding
from adapose.model import Model
from adapose.model.card import UNRELATED_LABELS, JointScores, Scores, two_places
from adapose.session import Session
from adapose.text import printable

stdout = Console(markup=False, highlight=False, emoji=False)


def describe_session(session: Session) -> str:
    parts = [f"{count} packets of {shape}" for shape, count in session.shapes.most_common()]
    parts[1:] = [f"{part} (kept, not used)" for part in parts[1:]]
    parts.append(f"{len(session.frame_time_ns)} frames")
    if session.lost_before_router is not None:
        parts.append(f"lost {describe_loss(session.lost_before_router, session.lost_after_router)}")
    if session.gaps:
        parts.append(f"{len(session.gaps)} gaps")
    delay = f"\nCamera delay {session.alignment}" if session.info.camera and session.shapes else ""
    delay += "\nIt cannot be trained on until `adapose align --camera-delay MS` sets it." * (not session.is_aligned)
    return f"{session.path} ({session.source}): {', '.join(parts)}{delay}"


def describe_loss(before_router: int | None, after_router: int) -> str:
    return (
        f"{before_router} in the air or kernel and " * (before_router is not None) + f"{after_router} after the router"
    )


def print_rows(rows: Mapping[str, object]) -> None:
    """Leaves out those with no value."""
    width = max(map(len, rows)) + 2
    for name, value in rows.items():
        for line_number, line in enumerate(str(value).splitlines() if value else []):
            say(f"  {'' if line_number else name:<{width}}{line}")


def print_findings(findings: Iterable[Finding]) -> bool:
    """Returns whether all are fine."""
    are_fine = True
    for finding in findings:
        say(f"{'ok' if finding.is_fine else 'FAILED':<7}{finding.check:<13}{finding.detail}")
        are_fine &= finding.is_fine
    return are_fine


def print_scores(title: str, rows: Mapping[str, Scores], *, simulated: bool) -> None:
    say(title + (" (SIMULATED data)" if simulated else ""))
    print_table(rows)
    say("@50: PCK, the % of joints within 50% of a torso of the label. Error: in torsos.")


def print_check(model: Model) -> None:
    """The model's latest scores on labels that it had not learned, and what is wrong with them."""
    run = next(run for run in reversed(model.card.history) if run.held_back or not run.was_undone)
    if run.held_back:
        title, is_simulated = f"On {run.held_back_from}", model.card.is_simulated
        print_scores(
            title,
            {run.row_names.get(row, row): each for row, each in run.held_back.rows.items()},
            simulated=is_simulated,
        )
    if run.label_match == "contradicted":
        say(UNRELATED_LABELS)
    elif run.held_back and run.held_back.warning:
        say(run.held_back.warning)


def print_adaptation(model: Model) -> None:
    run = model.card.history[-1]
    if run.was_undone and not run.held_back:
        if run.labelled_steps:
            reason = "has learned from this recording already. If you have corrected its labels, pass --no-check"
        else:
            reason = "knows this room already, and there are no labels to improve it with"
        say(f"{model.path}: the model is unchanged. It {reason}.")
        return
    say(f"{model.path}: {'tried adapting' if run.was_undone else 'adapted'} with {run.labelled_steps} labelled steps")
    print_check(model)
    if not (run.held_back and run.held_back.rival):
        say("No new labels could be held back, so it could NOT be checked that the model is any better.")
        return
    kept, dropped = (two_places(each.penalised_error) for each in (run.held_back.model, run.held_back.rival))
    say(f"With a penalty for each frame without a pose, the kept model's error is {kept} and the other's {dropped}.")
    if run.was_undone:
        say("Adapting did not help, so the model is unchanged. Check the labels, or record for longer.")


def print_table(rows: Mapping[str, JointScores]) -> None:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    first = next(iter(rows.values()))
    extras = ["Limb R²", "Coverage"] * isinstance(first, Scores)
    for heading in *(f"@{threshold}" for threshold in first.pck), "Error", *extras:
        table.add_column(heading, justify="right")
    for name, scores in rows.items():
        cells = [*(f"{percent:.1f}" for percent in scores.pck.values()), two_places(scores.mean_error)]
        extras = [two_places(scores.limb_r2), f"{scores.coverage:.1%}"] if isinstance(scores, Scores) else []
        table.add_row(printable(name), *cells, *extras)
    stdout.print(table)
