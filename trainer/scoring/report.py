"""An evaluation as one page, which loads nothing and runs nothing."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from adapose.model.card import BASELINE_MARGIN, Comparison, JointScores, Scores, two_places
from adapose.text import html_with_code
from adapose.trainer.scoring import figures
from adapose.trainer.scoring.metrics import MISSING_POSE_TORSOS, PCK_THRESHOLDS
from adapose.trainer.scoring.results import Evaluation, Frames

_PCK_HEADINGS = [f"PCK@{threshold}" for threshold in PCK_THRESHOLDS]
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin: 2.2rem 0 .5rem; font-size: 1.15rem }
svg { width: 100%; height: auto }
.table { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; overflow-wrap: normal }
td { white-space: nowrap }
th, td { padding: .25rem .45rem; text-align: right; border-bottom: 1px solid #e5e7eb }
th:first-child, td:first-child { text-align: left }
.caution { background: #fff4e5; border-left: 4px solid #d9730d; padding: .5rem .8rem }
.verdict { background: #e9f7ec; border-left: 4px solid #1a7f37; padding: .5rem .8rem }
.note { color: #59636e; font-size: .9rem }
"""
_DEFINITIONS = """The unit is the torso: right shoulder to left hip in that frame's label. PCK@n is the percentage of
joints within n% of it; a frame without a pose is a miss. Error is the mean distance, on frames where the model has a
pose; relative error is the same with the hips brought together. Limb R² is the share of the variance in posture that is
explained. Constant pose is the mean of the model's labels. Mean posture is that pose, moved to the model's own hips.
Shuffled CSI gives each frame the pose of another."""
_RULE = f"""The rule: a model beats the baselines if its error is {BASELINE_MARGIN:.0%} below those of the constant pose
and of shuffled CSI, and its PCK@50 is no lower than the constant pose's. Of two models, the better has the lower
penalised error, in which a frame without a pose counts as {MISSING_POSE_TORSOS} torsos, or as the constant pose's error
if that is more."""


def render(result: Evaluation, parts: Sequence[Frames]) -> str:
    title = " against ".join(result.model_names)
    labellers = sorted({labels.info.made_by for part in parts if (labels := part.session.labels())})
    cautions = ["SIMULATED data: this says nothing of a real room."] * result.simulated
    cautions += result.cautions
    is_good = not (result.warning or result.is_rival_better or result.has_leak)
    names = dict(zip(("Model", "Other model"), result.model_names, strict=False))
    summary = f"{result.model.frames} labelled frames of {len(parts)} sessions. Labels by: {'; '.join(labellers)}."
    if result.ghost_share is not None:
        summary += f" The model drew somebody in {result.ghost_share:.1%} of the frames where the room was empty."
    if result.inside_share is not None:
        summary += f" Its 90% regions held {result.inside_share:.1%} of the joints."
    sections = [
        f"<h1>{escape(title)}</h1>",
        f'<p class="{"verdict" if is_good else "caution"}"><b>Verdict:</b> {escape(result.verdict)}</p>',
        *(f'<p class="caution">{html_with_code(caution)}</p>' for caution in cautions),
        f"<p>{escape(summary)}</p>",
        _scores_table({f"{row}: {names[row]}" if row in names else row: each for row, each in result.rows.items()}),
        f'<p class="note">{_RULE}</p><p class="note">{_DEFINITIONS}</p>',
        f"<h2>By threshold and by joint</h2>{figures.curves(parts, result.rows)}",
        f"<h2>Six evenly spaced frames</h2>{figures.skeletons(parts)}",
        *(f"<h2>By {aspect}</h2>{_groups_table(groups)}" for aspect, groups in result.by.items()),
        f"<h2>Each joint</h2>{_joints_table(result.model.joints)}",
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<link rel="icon" href="data:,"><title>adapose: {escape(title)}</title><style>{_STYLE}</style>'
        f"<body>{''.join(sections)}</body></html>\n"
    )


def _scores_table(rows: Mapping[str, Scores]) -> str:
    return _table(
        ["", *_PCK_HEADINGS, "Error", "Penalised error", "Relative error", "Limb R²", "Coverage"],
        (
            [
                name,
                *_cells(scores),
                two_places(scores.penalised_error),
                two_places(scores.relative_error),
                two_places(scores.limb_r2),
                f"{scores.coverage:.1%}",
            ]
            for name, scores in rows.items()
        ),
    )


def _groups_table(groups: Mapping[str, Comparison]) -> str:
    rows = {name: _group_cells(group) for name, group in groups.items()}
    return _table(["", *next(iter(rows.values()))], ([name, *cells.values()] for name, cells in rows.items()))


def _group_cells(group: Comparison) -> dict[str, str]:
    """By heading. The verdicts come first, where a narrow window shows them."""
    cells = {"Beats the baselines": "yes" if group.beats_baselines else "NO"}
    if group.rival:
        cells["Beats the other model"] = "NO" if group.is_rival_better else "yes"
    cells |= {"Frames": str(group.model.frames), "Coverage": f"{group.model.coverage:.1%}"}
    cells |= {f"PCK@{threshold}": f"{group.model.pck[threshold]:.1f}" for threshold in (50, 20)}
    cells["Limb R²"] = two_places(group.model.limb_r2)
    return cells | {f"{name}'s error": two_places(scores.mean_error) for name, scores in group.rows.items()}


def _joints_table(joints: Mapping[str, JointScores]) -> str:
    rows = ([name.replace("_", " "), *_cells(scores)] for name, scores in joints.items())
    return _table(["", *_PCK_HEADINGS, "Error"], rows)


def _cells(scores: JointScores) -> list[str]:
    return [*(f"{scores.pck[threshold]:.1f}" for threshold in PCK_THRESHOLDS), two_places(scores.mean_error)]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="table"><table><tr>{head}</tr>{body}</table></div>'
