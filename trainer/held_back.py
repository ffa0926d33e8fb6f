"""A model's poses for the test part of a data set, paired with the labels as `evaluate` pairs them."""

import numpy as np
import torch

from adapose.arrays import Floats
from adapose.frontend.resampling import resample
from adapose.model.predictor import steps_per_call, without_ghosts
from adapose.session import FrameState
from adapose.skeleton import JOINT_COUNT
from adapose.trainer.data.dataset import Part
from adapose.trainer.data.scaling import Domain
from adapose.trainer.data.splits import Split
from adapose.trainer.fitting import Fitted
from adapose.trainer.pose_model import PoseModel
from adapose.trainer.scoring.metrics import best_constant_pose
from adapose.trainer.scoring.results import Frames


def held_back_frames(
    model: PoseModel, split: Split, device: torch.device, domain: Domain | None = None, *, heeds_presence: bool = True
) -> list[Frames]:
    """For each session, the camera's frames that are nearest to the test's steps.

    The model chooses the room, as it does in use. With `domain`, a session from a view that the model does not draw in
    is scored in that view.
    """
    found = []
    model.eval().to(device)
    for part in split.training.parts:
        labels, size = split.is_test[part.steps].any() and part.session.labels(), part.session.info.image_size
        if not (labels and size):
            continue
        nearest = ((part.time_ns[:-1] + part.time_ns[1:]) // 2).searchsorted(labels.time_ns)
        is_test = split.is_test[part.steps][nearest] & (labels.time_ns <= part.time_ns[-1])
        room = domain.room_of(part) if domain else model.rooms[0]
        own = model if room in model.rooms else model.only_in(room)
        circles = resample(part.time_ns, _circles(own, split, part, device, heeds_presence), labels.time_ns[is_test])
        zoom, truth = np.divide(size, own.rooms[0].image_size, dtype=np.float32), labels.keypoints[is_test]
        found.append(
            Frames(
                session=part.session,
                labels=truth,
                is_empty=labels.state[is_test] == FrameState.EMPTY,
                predicted=circles[..., :2] * zoom,
                radii=circles[..., 2] * zoom[1],
                rival=None,
                constant_pose=best_constant_pose(own.room_cards, size, truth),
            )
        )
    model.cpu()
    return found


def checked_frames(fitted: Fitted, blocks: Split, device: torch.device) -> list[Frames]:
    """The poses for the held-back blocks from before their labels were learned. Also fits the model's radii to them."""
    assert fitted.checked, "the run has passed its check"
    domain = fitted.domains[-1]
    checked, final = (held_back_frames(model, blocks, device, domain) for model in (fitted.checked, fitted.model))
    # The errors are the honest ones, but the radii to be scaled have shrunk since.
    fitted.model.fit_radii(
        [then._replace(radii=now.radii) for then, now in zip(checked, final, strict=True)], blocks.optimism
    )
    return checked


@torch.no_grad()
def _circles(model: PoseModel, split: Split, part: Part, device: torch.device, heeds_presence: bool) -> Floats:
    """Each joint's x, y and radius, for each step of the session; NaN far from the test's."""
    history, count = model.network.context_steps - 1, steps_per_call(model.network.context_steps)
    circles = np.full((len(part.time_ns), JOINT_COUNT, 3), np.nan, np.float32)
    for first in range(part.steps.start, part.steps.stop, count):
        if split.is_test[max(first - 1, 0) : first + count + 1].any():
            (rows,) = split.training.read([first - history], history + min(count, part.steps.stop - first))
            keypoints, radii, presence, _ = model(torch.from_numpy(rows["features"].copy()).to(device))
            shown = np.dstack([keypoints, radii])
            shown[np.isnan(rows["features"][history:, -1])] = np.nan
            circles[first - part.steps.start :][:count] = (
                without_ghosts(shown, presence.numpy()) if heeds_presence else shown
            )
    return circles
