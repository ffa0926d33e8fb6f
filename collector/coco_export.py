"""Writing labels as COCO keypoints JSON."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from adapose.arrays import Floats, any_known
from adapose.errors import AdaposeError
from adapose.outputs import new_folder
from adapose.progress import progress
from adapose.session import FrameState, Labels, Session
from adapose.session.video import read_frames
from adapose.skeleton import BONES, JOINT_NAMES

_CATEGORY = {
    "id": 1,
    "name": "person",
    "supercategory": "person",
    "keypoints": JOINT_NAMES,
    "skeleton": [[start + 1, end + 1] for start, end in BONES],
}
_VISIBLE = 2
_AREA_PER_BOX = 0.53  # COCO's `area` is the silhouette's. This is MMPose's estimate of it where there is no mask


def export_coco(session: Session, out: Path) -> None:
    """An empty frame is an image without annotations. Unknown frames are left out, or they would read as empty."""
    labels, size = session.labels(), session.info.image_size
    if not (labels and size):
        raise AdaposeError(f"{session.path} has no labels to export. Run `adapose label`.")
    images = [
        {"id": frame, "file_name": _picture_name(frame), **size._asdict(), "time": labels.time_ns[frame] / 1e9}
        for frame in _known_frames(labels)
    ]
    posed = np.flatnonzero(any_known(labels.keypoints)).tolist()
    document = {
        "info": {"description": f"Poses by {labels.info.made_by}", "source": session.source},
        "images": images,
        "categories": [_CATEGORY],
    }
    with out.open("w", encoding="utf-8") as file:
        # One at a time: as Python's objects, an hour of them would take half a gigabyte.
        file.write(json.dumps(document).removesuffix("}") + ', "annotations": [')
        for frame in posed:
            annotation = _annotation(frame, labels.keypoints[frame], labels.scores[frame])
            file.write(", " * (frame != posed[0]) + json.dumps(annotation))
        file.write("]}")


def export_pictures(session: Session, out: Path, replaces: Collection[str]) -> None:
    """The pictures that the JSON names."""
    if not (session.video_path.exists() and (labels := session.labels())):
        raise AdaposeError(f"{session.path} has no labelled video. Leave out --pictures.")
    wanted = set(_known_frames(labels))
    with new_folder(out, replaces=replaces) as folder, progress(f"Writing {out}", len(labels.state)) as advance:
        for frame, picture in read_frames(session.video_path, session.frame_stamp_ns):
            if frame in wanted:
                wanted.remove(frame)
                picture.to_image().save(folder / _picture_name(frame), quality=92)
            advance(1)
        if wanted:
            raise AdaposeError(f"{session.video_path} lacks {len(wanted)} labelled frames. Label it again first.")


def _known_frames(labels: Labels) -> list[int]:
    frames: list[int] = np.flatnonzero(any_known(labels.keypoints) | (labels.state == FrameState.EMPTY)).tolist()
    return frames


def _picture_name(frame: int) -> str:
    return f"{frame:07}.jpg"


def _annotation(frame: int, pose: Floats, scores: Floats) -> dict[str, Any]:
    is_known, pose = np.isfinite(pose[:, 0]), pose.astype(float).round(2)
    corner, extent = pose[is_known].min(axis=0), np.ptp(pose[is_known], axis=0).round(2)
    triples = [(*point, _VISIBLE) if known else (0, 0, 0) for point, known in zip(pose.tolist(), is_known, strict=True)]
    return {
        "id": frame + 1,  # pycocotools takes 0 for "no match"
        "image_id": frame,
        "category_id": 1,
        "iscrowd": 0,
        "keypoints": [number for triple in triples for number in triple],
        "keypoint_scores": scores.astype(float).round(3).tolist(),
        "num_keypoints": int(is_known.sum()),
        "bbox": [*corner, *extent],
        "area": round(_AREA_PER_BOX * extent.prod(), 2),
    }
