"""Results as text."""

from collections.abc import Iterable, Mapping

from rich import box
from rich.console import Console
from rich.table import Table

from adapose.errors import Finding
from adapose.model.card import Comparison, Scores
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
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in "PCK@50", "PCK@20", "Error", "Limb R²", "Coverage":
        table.add_column(heading, justify="right")
    for name, scores in rows.items():
        optional = ("-" if value is None else f"{value:z.2f}" for value in (scores.mean_error, scores.limb_r2))
        table.add_row(name, f"{scores.pck[50]:.1f}", f"{scores.pck[20]:.1f}", *optional, f"{scores.coverage:.1%}")
    stdout.print(table)
    print("PCK@50: % of joints within half a torso of the label. Error: mean, in torsos.")


def print_comparison(title: str, comparison: Comparison, *, simulated: bool) -> None:
    baselines = {"Constant pose": comparison.constant_pose, "Shuffled CSI": comparison.shuffled_csi}
    print_scores(title, {"Model": comparison.model} | baselines, simulated=simulated)
    if not comparison.beats_baselines:
        print("The model does NOT clearly beat the baselines: do not trust its poses in this room.")
    elif (limb_r2 := comparison.model.limb_r2) is not None and limb_r2 <= 0:
        print("The model finds the person, but its limbs are NO better than a stiff figure's.")
