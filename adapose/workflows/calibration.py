"""`calibrate`: record, label and adapt, in one go."""

import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from adapose.arguments import Paths, as_list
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
    source: Paths = (),
    camera_delay_ms: float | None = None,
    discard_video: bool = False,
    overwrite: bool = False,
    display: AbstractContextManager[Callable[[LiveStatus], object]] | None = None,
) -> Calibration:
    """Record the guided routine, label it, and adapt the model to it. The session is kept beside `out`.

    All that can be checked beforehand is, so that nobody exercises for nothing. If the result does not beat the
    baselines, no model is written. The video is discarded only once a better model has been.
    `display` is open while recording, and gives the function that shows its status.
    """
    opened, folder, source = Model(model), Path(out).resolve(), as_list(source)
    Workspace(out, overwrite=overwrite)
    if source:
        require_labels(find_sessions(source))
    else:
        load_source_sample(opened)
    for shape, _ in survey(router, seconds=0.5).records.shapes().most_common(1):
        opened.card.front_end.check("The router", shape)
    prepare_models(backend, checkpoint)

    path = folder.with_name(f"{folder.name}-session-{datetime.now():%Y%m%d-%H%M%S}")
    with display or nullcontext(lambda status: None) as show:
        session = record(path, router, camera=camera, seconds=seconds, camera_delay_ms=camera_delay_ms, on_status=show)
    try:
        label([path], backend=backend, checkpoint=checkpoint, fast=True)
        labels = session.labels()
        assert labels
        if not labels.count(FrameState.PERSON):
            advice = LabelSummary.of(labels).advice or "Check the view with `adapose record --check`."
            raise AdaposeError(f"No frame shows one person alone. {advice}")
        adapted = adapt(model, [path], out, source=source, must_pass=True, overwrite=overwrite)
    except AdaposeError as error:
        options = [f"--source={each}" for each in source] + (["--overwrite"] if overwrite else [])
        rest = shlex.join(map(str, ["adapose", "adapt", model, path, "--out", out, *options]))
        raise AdaposeError(
            f"{error}\nThe recording and its video are kept. After labelling or aligning it again, run: {rest}"
        ) from error
    if discard_video and not adapted.card.history[-1].was_undone:
        delete_video(path, requires_labels=False)  # the model has shown that they were enough
    return Calibration(adapted, session)
