"""`calibrate`: record, label and adapt, in one go."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from adapose.collector.deleting import delete_video
from adapose.collector.monitor import LiveStatus
from adapose.collector.recording import record
from adapose.errors import AdaposeError
from adapose.labeler.labelling import label, prepare_models
from adapose.link.address import RouterAddress
from adapose.link.survey import survey
from adapose.model import Model
from adapose.routine import ROUTINE_S
from adapose.session import FrameState, Session, find_sessions
from adapose.session.label_summary import LabelSummary
from adapose.trainer.adaptation import adapt
from adapose.trainer.checkpoint import load_source_sample
from adapose.trainer.data.extraction import require_labels
from adapose.trainer.workspace import Workspace


class Calibration(NamedTuple):
    model: Model
    session: Session


def calibrate(
    model: Path | str,
    out: Path | str,
    router: RouterAddress,
    camera: str,
    *,
    seconds: float = ROUTINE_S,
    backend: str = "hrnet",
    checkpoint: Path | str | None = None,
    source: Sequence[Path | str] = (),
    discard_video: bool = False,
    overwrite: bool = False,
    display: AbstractContextManager[Callable[[LiveStatus], object]] | None = None,
) -> Calibration:
    """`display` is open while recording, and gives the function that shows its status.

    The session is kept beside `out`. All that can be checked beforehand is, so that nobody exercises for nothing.
    """
    opened, folder = Model(model), Path(out).resolve()
    Workspace(out, overwrite=overwrite)
    require_labels(find_sessions(source)) if source else load_source_sample(opened)
    for shape, _ in survey(router, seconds=0.5).records.shapes().most_common(1):
        opened.card.front_end.check("The router", shape)
    prepare_models(backend, checkpoint)

    path = folder.with_name(f"{folder.name}-session-{datetime.now():%Y%m%d-%H%M%S}")
    with display or nullcontext(lambda status: None) as show:
        session = record(path, router, camera=camera, seconds=seconds, on_status=show)
    try:
        label([path], backend=backend, checkpoint=checkpoint, fast=True)
        labels = session.labels()
        assert labels
        if not labels.count(FrameState.PERSON):
            advice = LabelSummary.of(labels).advice or "Check the view with `adapose record --check`."
            raise AdaposeError(f"No frame shows one person alone. {advice}")
        adapted = adapt(model, [path], out, source=source, overwrite=overwrite)
    except AdaposeError as error:
        options = [f"--source={each}" for each in source] + ["--overwrite"] * overwrite
        rest = shlex.join(map(str, ["adapose", "adapt", model, path, "--out", out, *options]))
        raise AdaposeError(
            f"{error}\nThe recording and its video are kept. Once it is labelled, run: {rest}"
        ) from error
    if discard_video:
        delete_video([path])
    return Calibration(adapted, session)
