"""What it takes to import MMPose 1.3.2 beside today's torch and NumPy, with nothing compiled and no file edited.

Importing any part of MMPose imports all of it, and parts that HRNet never runs need packages that no longer install.
An empty module stands in for each of those, but only where the real one fails, so a full installation stays whole.
"""

import importlib
import sys
import warnings
from types import ModuleType

# What fails to import: the modules that stand in, with the names that are taken from them.
_STAND_INS: dict[str, dict[str, list[str]]] = {
    # COCO's metrics. Built for NumPy 1, and not at all for Python 3.12.
    "xtcocotools.coco": {
        "xtcocotools": [],
        "xtcocotools.mask": [],
        "xtcocotools.coco": ["COCO"],
        "xtcocotools.cocoeval": ["COCOeval"],
    },
    # For one other head. It rejects this mmcv.
    "mmdet.utils": {"mmdet": [], "mmdet.utils": ["ConfigType", "reduce_mean"]},
    # For transformer heads. It has no wheels.
    "mmcv.ops": {"mmcv.ops": ["MultiScaleDeformableAttention"]},
    # Gone from setuptools.
    "pkg_resources": {"mmpose.apis.inferencers": ["MMPoseInferencer", "Pose2DInferencer"]},
    # For one visualiser.
    "torchvision": {"mmpose.visualization.simcc_vis": ["SimCCVisualizer"]},
}


def hide_broken_torchvision() -> None:
    """One that was built for another torch cannot be imported, and transformers would try."""
    if not _imports("torchvision"):
        sys.modules["torchvision"] = None  # type: ignore[assignment]


def import_mmpose_apis() -> ModuleType:
    if "mmpose.apis" in sys.modules:
        return sys.modules["mmpose.apis"]
    hide_broken_torchvision()
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module("mmpose")
        needed = [modules for real, modules in _STAND_INS.items() if not _imports(real)]
        stand_ins = {name: names for modules in needed for name, names in modules.items()}
        for name, names in stand_ins.items():
            sys.modules[name] = ModuleType(name)
            vars(sys.modules[name]).update(dict.fromkeys(names))
        try:
            return importlib.import_module("mmpose.apis")
        finally:
            for name in stand_ins:
                if not name.startswith("mmpose."):  # so that no other code takes them for the real ones
                    del sys.modules[name]


def _imports(name: str) -> bool:
    try:
        importlib.import_module(name)
    except Exception:  # mismatched binaries raise all sorts
        return False
    return True
