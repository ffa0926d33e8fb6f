"""Results as text."""

from collections.abc import Iterable, Mapping

from rich import box
from rich.console import Console
from rich.table import Table

from adapose.errors import Finding
from adapose.model import Model
from adapose.model.card import Comparison, JointScores, Scores, two_places
from adapose.session import Session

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
            print(f"  {'' if line_number else name:<{width}}{line}")


def print_findings(findings: Iterable[Finding]) -> bool:
    """Returns whether all are fine."""
    are_fine = True
    for finding in findings:
        print(f"{'ok' if finding.is_fine else 'FAILED':<7}{finding.check:<13}{finding.detail}", flush=True)
        are_fine &= finding.is_fine
    return are_fine


def print_scores(title: str, rows: Mapping[str, Scores], *, simulated: bool) -> None:
    print(title + (" (SIMULATED data)" if simulated else ""))
    print_table(rows)
    print("@50: PCK, the % of joints within 50% of a torso of the label. Error: in torsos.")


def print_comparison(title: str, comparison: Comparison, *, simulated: bool, names: Mapping[str, str] = {}) -> None:
    print_scores(
        title, {names.get(name, name): scores for name, scores in comparison.rows.items()}, simulated=simulated
    )
    if comparison.warning:
        print(comparison.warning)


def print_adaptation(model: Model) -> None:
    run = model.card.history[-1]
    print(f"{model.path}: {'tried adapting' if run.was_undone else 'adapted'} with {run.labelled_steps} labelled steps")
    if not run.held_back:
        print("No labels were held back, so it could NOT be checked that the model is any better.")
        return
    print_comparison(f"On {run.held_back_from}", run.held_back, simulated=model.card.is_simulated, names=run.row_names)
    if run.was_undone:
        print("Adapting did not help, so the model is as it was. Record for longer, or check the labels.")


def print_table(rows: Mapping[str, JointScores]) -> None:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    first = next(iter(rows.values()))
    extras = ["Limb R²", "Coverage"] * isinstance(first, Scores)
    for heading in *(f"@{threshold}" for threshold in first.pck), "Error", *extras:
        table.add_column(heading, justify="right")
    for name, scores in rows.items():
        cells = [*(f"{percent:.1f}" for percent in scores.pck.values()), two_places(scores.mean_error)]
        extras = [two_places(scores.limb_r2), f"{scores.coverage:.1%}"] if isinstance(scores, Scores) else []
        table.add_row(name, *cells, *extras)
    stdout.print(table)
