"""What a pose model has to provide."""

import pkgutil
from typing import NamedTuple, Protocol

from adapose.arrays import Bytes, Floats
from adapose.errors import choose

# By import path, because each needs its own heavy packages.
BACKENDS = {"mediapipe": "adapose.labeler.mediapipe_pose:MediaPipePose"}


class Detection(NamedTuple):
    keypoints: Floats
    """[17, 2] in pixels."""
    scores: Floats


class Backend(Protocol):
    made_by: str
    """The model, weights and precision, for the labels' record."""

    def detect(self, picture: Bytes) -> Detection | None:
        """The person in the next RGB picture of a video, or None if there is nobody."""

    def close(self) -> None: ...


def load_backend(name: str) -> type[Backend]:
    backend: type[Backend] = pkgutil.resolve_name(choose("backend", name, BACKENDS))
    return backend
