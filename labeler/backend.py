"""What a pose model has to provide."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from adapose.arrays import Bytes, Floats
from adapose.errors import choose
from adapose.labeler.boxes import Box
from adapose.labeler.runtime import Runtime

# By import path, because each needs its own heavy packages.
BACKENDS = {
    "hrnet": "hrnet.estimating:W32",
    "hrnet-dark": "hrnet.estimating:W32Dark",
    "hrnet-w48": "hrnet.estimating:W48",
    "mediapipe": "mediapipe_pose:MediaPipePose",
}


class Backend(Protocol):
    made_by: str
    """The model, weights and precision, for the labels' record."""

    def __init__(self, runtime: Runtime, checkpoint: Path | None) -> None: ...

    def estimate(self, pictures: Sequence[Bytes], box: Box) -> Floats:
        """[pictures, 17, 3]: x, y and score for the person in this box of each RGB picture.

        It remembers nothing between calls, which is what lets an interrupted run resume exactly.
        """


def backend_type(name: str) -> type[Backend]:
    backend: type[Backend] = pkgutil.resolve_name(f"adapose.labeler.{choose('backend', name, BACKENDS)}")
    return backend
