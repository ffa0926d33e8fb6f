"""MMPose's checkpoints: getting them, and reading them without running what they hold."""

import os
import re
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple

import torch

from adapose.cache import cache_path, cached, download, sha256
from adapose.errors import AdaposeError
from adapose.labeler.imports import import_mmpose_apis

OFFICIAL_URL = "https://download.openmmlab.com/mmpose/v1/body_2d_keypoint/topdown_heatmap/coco"
MAX_CHECKPOINT_BYTES = 2**30  # W48 with its optimiser's state has three quarters of that
_CONFIGS = ".mim/configs/body_2d_keypoint/topdown_heatmap/coco"

# What MMPose pickles beside the weights: facts about the data set, and the training log.
_METADATA_TYPES = [
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
    "numpy.ndarray",
    "numpy.dtype",
    "mmengine.logging.history_buffer.HistoryBuffer",
    "builtins.getattr",
]


class _Ignored:
    """Takes the place of each of those, so that nothing a file names is ever called."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


class Variant(NamedTuple):
    title: str
    config: str
    sha256_start: str
    published: str

    @property
    def network(self) -> str:
        return self.config.split("_")[1]

    @property
    def file_name(self) -> str:
        return f"{self.config}-{self.sha256_start}_{self.published}.pth"

    @property
    def config_path(self) -> Path:
        return Path(import_mmpose_apis().__path__[0]).parent / _CONFIGS / f"{self.config}.py"


def official_checkpoint(variant: Variant) -> Path:
    """Return the checkpoint in the user's cache, downloading it if it is missing or damaged."""
    return cached(variant.file_name, lambda draft: _download(variant, draft), sha256_start=variant.sha256_start)


def _download(variant: Variant, draft: Path) -> None:
    folder_url = os.environ.get("ADAPOSE_MMPOSE_URL", OFFICIAL_URL).rstrip("/")
    url = f"{folder_url}/{variant.file_name}"
    way_out = (
        f"Try again; or get {url} some other way and pass --checkpoint FILE; or set ADAPOSE_MMPOSE_URL to a mirror; "
        "or use --backend mediapipe."
    )
    download(url, draft, what=variant.title, max_bytes=MAX_CHECKPOINT_BYTES, way_out=way_out)
    try:
        load_model(variant, draft)
    except AdaposeError as error:
        raise AdaposeError(
            f"What {url} gave is damaged, or is not a checkpoint of {variant.title}. {way_out}"
        ) from error
    # MMPose names a file after its SHA-256, but nobody has confirmed these digits against its files. So OpenMMLab's own
    # server is believed over them, if the file is a zip archive: loading has then checked the CRC of each tensor.
    is_vouched_for = folder_url == OFFICIAL_URL and zipfile.is_zipfile(draft)
    digest = sha256(draft)
    if not digest.startswith(variant.sha256_start) and not is_vouched_for:
        raise AdaposeError(
            f"What {url} gave is damaged, or is another file: its SHA-256 starts with {digest[:8]}, not with the "
            f"digits in its name. {way_out}"
        )


def load_model(variant: Variant, path: Path) -> torch.nn.Module:
    """MMPose's own loader only warns of a wrong file, and then runs on random weights."""
    weights = _read_weights(variant, path)
    with warnings.catch_warnings(action="ignore"):  # of where it found its own files
        model: torch.nn.Module = import_mmpose_apis().init_model(variant.config_path, device="cpu")
    try:
        model.load_state_dict(weights, strict=True)
    except RuntimeError as error:
        raise _refusal(variant, path, "holds the weights of another network") from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise _refusal(variant, path, "holds weights that are not finite")
    return model


def _read_weights(variant: Variant, path: Path) -> dict[str, torch.Tensor]:
    try:
        _check_crcs(path)
        with torch.serialization.safe_globals([(_Ignored, name) for name in _METADATA_TYPES]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        weights = checkpoint.get("state_dict", checkpoint)
        return {name: tensor for name, tensor in weights.items() if isinstance(tensor, torch.Tensor)}
    except Exception as error:  # a file of another kind can fail anywhere in the unpickler
        refused = re.search(r"GLOBAL ([\w.]+)", str(error))
        problem = (
            f"holds a {refused[1]}, which is not safe to load" if refused else "is damaged, cut short, or no checkpoint"
        )
        raise _refusal(variant, path, problem) from error


def _check_crcs(path: Path) -> None:
    """Torch writes a CRC for each tensor, but does not check them. Files from before torch 1.6 have none."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if entry := archive.testzip():
                raise zipfile.BadZipFile(entry)


def _refusal(variant: Variant, path: Path, problem: str) -> AdaposeError:
    fix = "Delete it" if path == cache_path(variant.file_name) else "Leave out --checkpoint"
    return AdaposeError(
        f"{path} {problem}. {variant.title} needs a file like {variant.file_name}. {fix}, and that one is downloaded; "
        "or name the --backend that the file is for."
    )
