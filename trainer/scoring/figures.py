"""The report's figures, as SVG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adapose.arrays import Floats
from adapose.model.card import ROW_NAMES, Scores
from adapose.skeleton import BONES
from adapose.trainer.scoring.metrics import can_be_scored, joint_errors, pck, with_controls
from adapose.trainer.scoring.results import Frames, joined

COLOURS = {
    "Model": "#0b6bcb",
    "Other model": "#d9730d",
    "Mean posture": "#8250df",
    "Constant pose": "#555555",
    "Shuffled CSI": "#aaaaaa",
}
_LABEL_COLOUR = "#1a7f37"
_EXAMPLES = 6


def curves(parts: Sequence[Frames], rows: Mapping[str, Scores]) -> str:
    """PCK against its threshold, and each joint's error."""
    labels = joined(parts, "labels")
    is_scored = can_be_scored(labels)
    poses = {name: each[is_scored] for name, each in _poses(parts).items()}
    controls = with_controls(poses["Model"], joined(parts, "constant_pose")[is_scored])
    poses |= {ROW_NAMES[name]: each for name, each in controls.items()}
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    thresholds = np.linspace(0, 1, 51)
    for name, scores in rows.items():
        errors = joint_errors(poses[name], labels[is_scored])
        left.plot(100 * thresholds, [pck(errors, each) for each in thresholds], color=COLOURS[name], label=name)
        joints = [joint.replace("_", " ") for joint in scores.joints]
        right.plot([each.mean_error for each in scores.joints.values()], joints, "o", color=COLOURS[name], markersize=5)
    left.set(xlabel="Threshold, % of a torso", ylabel="PCK, %", xlim=(0, 100), ylim=(0, 100))
    figure.legend(frameon=False, loc="outside upper center", ncols=len(rows))
    right.set(xlabel="Mean error, in torsos", xlim=0)
    right.invert_yaxis()
    for axes in left, right:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eeeeee")
    return _svg(figure)


def skeletons(parts: Sequence[Frames]) -> str:
    """As in the paper's figure 5. The frames are evenly spaced, so none is chosen for looking good."""
    labels, poses = joined(parts, "labels"), dict(reversed(_poses(parts).items()))
    sizes = [part.session.info.image_size for part in parts for _ in part.labels]
    scored = np.flatnonzero(can_be_scored(labels))
    frames = scored[np.linspace(0, len(scored) - 1, _EXAMPLES + 2, dtype=int)[1:-1]]
    figure = Figure(figsize=(10, 1.35 * (1 + len(poses))), layout="constrained")
    grid = figure.subplots(1 + len(poses), _EXAMPLES)
    for row, (name, each) in zip(grid, ({"Label": labels} | poses).items(), strict=True):
        row[0].set_ylabel(name)
        for axes, frame in zip(row, frames, strict=True):
            width, height = sizes[frame] or (1, 1)
            axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], aspect="equal")
            axes.spines[:].set_color("#cccccc")
            _draw(axes, labels[frame], _LABEL_COLOUR, opacity=1 if name == "Label" else 0.2)
            if name != "Label":
                _draw(axes, each[frame], COLOURS[name], opacity=1)
    return _svg(figure)


def _poses(parts: Sequence[Frames]) -> dict[str, Floats]:
    rival = {} if parts[0].rival is None else {"Other model": joined(parts, "rival")}
    return {"Model": joined(parts, "predicted")} | rival


def _draw(axes: Axes, pose: Floats, colour: str, opacity: float) -> None:
    x, y = pose[np.array(BONES)].T
    axes.plot(x, y, color=colour, alpha=opacity, linewidth=1.2, solid_capstyle="round")
    if np.isnan(pose).all():
        axes.text(0.5, 0.04, "no pose", transform=axes.transAxes, color=colour, horizontalalignment="center")


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]
