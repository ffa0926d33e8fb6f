from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from adapose.cli.terminal import say
from adapose.collector.alignment.aligning import align_if_due
from adapose.labeler import labelling
from adapose.labeler.backend import BACKENDS
from adapose.session.label_summary import LabelSummary


def label(
    *sessions: Path,
    backend: Annotated[str, Parameter(help=f"The pose model: one of {', '.join(BACKENDS)}.")] = "hrnet",
    checkpoint: Path | None = None,
    fast: bool = False,
    device: str = "auto",
    start: Annotated[float, Parameter(validator=validators.Number(gte=0))] = 0,
    allow_bystanders: bool = False,
    overwrite: bool = False,
) -> None:
    """Find 17 joints in each frame of a session's video. An interrupted run goes on where it stopped.

    Args:
        sessions: Sessions, or folders of them.
        checkpoint: MMPose weights for that HRNet. Default: the official ones, downloaded once.
        fast: Lower precision, no flip test, and fewer frames where little moves.
        device: cpu, cuda or mps. Default: the GPU if there is one.
        start: Seconds of video to leave out. The largest person in view after that is the one followed.
        allow_bystanders: Keep the followed person's poses in frames that show someone else too.
        overwrite: Label again the sessions that have labels.
    """
    labelled = labelling.label(
        sessions,
        backend=backend,
        checkpoint=checkpoint,
        fast=fast,
        device=device,
        start_s=start,
        allow_bystanders=allow_bystanders,
        overwrite=overwrite,
    )
    for session in map(align_if_due, labelled):
        if labels := session.labels():
            summary = LabelSummary.of(labels)
            lines = f"Frames: {summary.frames_in_words}", f"Joints: {summary.joints_in_words}", summary.advice
            say(session.path, f"  Model-labelled by {summary.made_by}", *(f"  {line}" for line in lines if line))
