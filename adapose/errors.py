"""Errors that users can put right."""

import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

Option = TypeVar("Option")

# This interpreter's pip, which finds the extras in the adapose that is installed, however it got there.
_PIP = f'"{sys.executable}" -m pip install' if " " in sys.executable else f"{sys.executable} -m pip install"
_MODULES_BY_EXTRA = {
    "train": ["torch", "onnx", "onnxscript", "tensorboard"],
    "import": ["csiread", "dpkt", "scipy"],
    "label": ["mmpose", "mmengine", "mmcv", "openvino", "transformers", "huggingface_hub"],
    "mediapipe": ["mediapipe"],
    "router": ["paramiko", "tomlkit", "ziglang"],
}


class AdaposeError(Exception):
    """The message gives the cause and the fix."""


class Finding(NamedTuple):
    """The outcome of one check: what was seen, or the cause and the fix."""

    check: str
    is_fine: bool
    detail: str

    @classmethod
    def of(cls, name: str, check: Callable[[], str]) -> "Finding":
        try:
            return cls(name, True, check())
        except AdaposeError as error:
            return cls(name, False, str(error))


def choose(kind: str, name: str, options: Mapping[str, Option]) -> Option:
    if name not in options:
        raise AdaposeError(f"There is no {kind} {name!r}. Choose from: {', '.join(options)}.")
    return options[name]


def choose_device(wanted: str, gpu: str | None) -> str:
    best = gpu or "cpu"
    return choose("device", wanted, {"auto": best, best: best, "cpu": "cpu"})


def explain_import_error(error: ImportError) -> str:
    if isinstance(error.__cause__, ImportError):  # the command line wraps the failure of a command's module
        return explain_import_error(error.__cause__)
    extra = next((extra for extra, modules in _MODULES_BY_EXTRA.items() if error.name in modules), None)
    if extra == "mediapipe" and sys.version_info >= (3, 13):
        return "MediaPipe's weights ship only for Python 3.11 and 3.12. Use one of those, or --backend hrnet."
    if error.name == "mmpose" and sys.version_info >= (3, 12):
        return f'This needs MMPose. Run: {_PIP} "adapose[label]" && {_PIP} --no-deps mmpose==1.3.2'
    if extra:
        return f'This needs {error.name}. Run: {_PIP} "adapose[{extra}]"'
    if "libGL" in str(error) or "libglib" in str(error) or "libgthread" in str(error):
        return f"OpenCV cannot load: {error}. On Debian or Ubuntu, run: sudo apt install libgl1 libglib2.0-0"
    return f"{error}. Install adapose again."
