"""`predict`: a model's poses for a stored session."""

import csv
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adapose.arrays import Floats, Ints
from adapose.errors import AdaposeError, choose
from adapose.frontend.resampling import resample
from adapose.model import Model, Poses, Predictor
from adapose.model.advice import adapt_command, room_changed_advice
from adapose.model.predictor import has_room_changed
from adapose.outputs import new_result
from adapose.packets import Packets
from adapose.progress import progress
from adapose.session import Session, find_session
from adapose.skeleton import JOINT_NAMES, ImageSize, as_numbers, as_points

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    time_ns: Ints
    keypoints: Floats
    """[frames, 17, 2] in pixels; NaN where there is no pose."""
    radii: Floats
    """[frames, 17] in pixels: of the circle that holds the true joint nine times in ten."""
    image_size: ImageSize
    source: str
    """The session's, or "simulated" if the model learned from a simulation."""
    is_other_room: bool
    """Whether the CSI shows that the session is not from the model's room."""
    is_stretched: bool
    """Whether the session's pictures have another aspect ratio than the model's."""

    def write(self, out: Path | str, *, overwrite: bool = False) -> None:
        write = choose("output format", Path(out).suffix.lower(), WRITERS)
        with new_result(Path(out), overwrite=overwrite) as draft:
            write(self, draft)


def predict(model: Path | str, session: Path | str) -> Prediction:
    """One pose for each frame of the session, or for each 32 ms step if it has no frames."""
    trained, opened = Model(model), find_session(session)
    if problem := trained.card.front_end.rate_problem(str(opened.path), opened.packet_rate_hz):
        raise AdaposeError(problem)
    with progress(f"Predicting {opened.path}", opened.packet_count) as advance:
        prediction = predict_session(trained, opened, lambda packets: advance(len(packets)))
    if prediction.is_other_room:
        advice = room_changed_advice(adapt_command(trained.path, opened.path))
        log.warning("%s does not suit %s. %s", opened.path, trained.path, advice)
    if prediction.is_stretched:
        log.warning("%s", stretched_warning(opened.path, trained))
    return prediction


def predict_session(model: Model, session: Session, on_packets: Callable[[Packets], object]) -> Prediction:
    """`on_packets` sees each piece of the session as it is read."""
    session.require_alignment()
    predictor, pieces = Predictor(model, threads=0), [Poses.none()]
    for packets in session.packets():
        model.card.front_end.check(str(session.path), packets.shape, packets.has_phase)
        poses = predictor.push(packets)
        pieces.append(poses._replace(time_ns=session.session_time_ns(packets.boot_id, poses.time_ns)))
        on_packets(packets)
    time_ns, keypoints, radii, _, is_strange = map(np.concatenate, zip(*pieces, strict=True))
    if len(session.frame_time_ns):
        keypoints, radii = (resample(time_ns, each, session.frame_time_ns) for each in (keypoints, radii))
        time_ns = session.frame_time_ns
    size = session.info.image_size or model.card.image_size
    is_stretched = not any(size.has_aspect_ratio_of(room.image_size) for room in model.card.rooms)
    source = "simulated" if model.card.is_simulated else session.source
    radii = radii * (size.height / model.card.image_size.height)
    return Prediction(
        time_ns,
        model.card.in_pixels_of(size, keypoints),
        radii,
        size,
        source,
        has_room_changed(is_strange),
        is_stretched,
    )


def stretched_warning(sessions: object, model: Model) -> str:
    return (
        f"The pictures of {sessions} have another shape than the {model.card.image_size} of {model.path}, so its poses "
        "are stretched. Adapt it to this camera."
    )


def _write_npz(prediction: Prediction, path: Path) -> None:
    with path.open("wb") as file:
        arrays = {"keypoints": prediction.keypoints, "image_size": prediction.image_size, "source": prediction.source}
        np.savez(file, frame_time=prediction.time_ns / 1e9, radii=prediction.radii, **arrays)  # type: ignore[arg-type]


def _write_csv(prediction: Prediction, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        points = (f"{name}_{axis}" for name in JOINT_NAMES for axis in "xy")
        writer.writerow(["frame_time", *points, *(f"{name}_radius" for name in JOINT_NAMES), "source"])
        rows = np.hstack([prediction.keypoints.reshape(-1, 2 * len(JOINT_NAMES)), prediction.radii])
        for time_ns, row in zip(prediction.time_ns.tolist(), rows, strict=True):
            writer.writerow([time_ns / 1e9, *(f"{value:.2f}" for value in row.tolist()), prediction.source])


def _write_json(prediction: Prediction, path: Path) -> None:
    document = {
        "source": prediction.source,
        "image_size": prediction.image_size,
        "joints": JOINT_NAMES,
        "frame_time": (prediction.time_ns / 1e9).tolist(),
        "keypoints": [as_points(pose) for pose in prediction.keypoints],
        "radii": [as_numbers(radii) for radii in prediction.radii],
    }
    path.write_text(json.dumps(document), encoding="utf-8")


WRITERS = {".npz": _write_npz, ".csv": _write_csv, ".json": _write_json}
