"""Following one person from batch to batch by their joints. The detector is asked only when that is not enough."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from adapose.arrays import Bytes, Floats
from adapose.documents import Frozen
from adapose.labeler.backend import Backend
from adapose.labeler.batches import Batch
from adapose.labeler.boxes import Box
from adapose.labeler.identity import Cast
from adapose.labeler.skipping import estimate_sparsely
from adapose.session import FrameState, Labels
from adapose.session.labels import Mark

LOOK_AFTER_CHANGE_NS = 1_000_000_000
_LOOK_AFTER_ENTRY_NS, _ENTRY_SHARE = 250_000_000, 0.015  # a change so large may be somebody who is soon gone
LOOK_ANYWAY_NS = 4_000_000_000
MIN_JOINT_SCORE = 0.3
MIN_JOINTS = 6
_BOX_MARGIN = 0.08  # of its longer side: joints stop short of the crown, the hands and the soles
_MAX_SHARED = 0.2
_THUMBNAIL_CELLS = 48  # along the longer side
_CHANGED_LEVELS = 12  # of 255, in a cell
_DARK_LEVEL = 24


class Look(Frozen):
    """What the detector last saw."""

    frame: int
    thumbnail: list[list[int]]
    subject: Box | None
    others: list[Box]


class Trail(Frozen):
    """All that following remembers, apart from the labels themselves."""

    next_frame: int = 0
    look: Look | None = None
    box: Box | None = None
    """Around the subject's last joints; None while nobody is followed."""
    cast: Cast = Cast()


class Follower(NamedTuple):
    detect: Callable[[Bytes], list[Box]]
    backend: Backend
    skips_frames: bool

    def follow(self, trail: Trail, batch: Batch, labels: Labels) -> Trail:
        """Write this batch's rows of `labels`."""
        frames, picture, before = batch.frames, batch.pictures[-1], trail
        thumbnail, shrink = _thumbnail(picture)
        if np.quantile(thumbnail, 0.75) < _DARK_LEVEL:  # a dark room need not be empty, even with a lamp in it
            return Trail(next_frame=frames[-1] + 1, cast=trail.cast)
        if _needs_look(trail, thumbnail, shrink, labels.time_ns[frames[-1]] - labels.time_ns[_looked_at(trail)]):
            people = self.detect(picture)
            subject, cast = trail.cast.pick(picture, people, trail.box)
            others = [box for box in people if box != subject]
            look = Look(frame=frames[-1], thumbnail=thumbnail.tolist(), subject=subject, others=others)
            # The joints' box is steadier, so it stays unless it has lost a part of the person.
            is_good = subject and trail.box and subject.overlap(trail.box) > 0.5
            trail = Trail(look=look, box=trail.box if is_good else subject, cast=cast)
            if before.box and not subject:  # a pose model finds joints in anything, so those since are unconfirmed
                since = slice(_looked_at(before) + 1, frames[0])
                labels.keypoints[since], labels.scores[since] = np.nan, 0
                labels.state[since][labels.state[since] == FrameState.PERSON] = FrameState.UNKNOWN
        assert trail.look
        box = self._find_joints(batch, trail.box, labels) if trail.box else None
        if trail.look.others:
            labels.state[frames] = FrameState.SECOND_PERSON
            if box and any(other.shared_area(box) > _MAX_SHARED * box.area for other in trail.look.others):
                labels.keypoints[frames] = np.nan  # the joints may be either's
        elif not trail.look.subject:
            was_empty = not before.look or not (before.look.subject or before.look.others)
            labels.set_empty(np.array(frames if was_empty else frames[-1:]))
        return trail.model_copy(update={"next_frame": frames[-1] + 1, "box": box})

    def _find_joints(self, batch: Batch, box: Box, labels: Labels) -> Box | None:
        """Returns the box for the next batch, or None if the person was lost."""
        frames = np.array(batch.frames)
        if self.skips_frames:
            poses, is_skipped = estimate_sparsely(self.backend, batch, box, labels)
            labels.marks[frames[is_skipped]] = Mark.INTERPOLATED
        else:
            poses = self.backend.estimate(batch.pictures, box)
        is_found = (poses[..., 2] >= MIN_JOINT_SCORE).sum(axis=1) >= MIN_JOINTS
        labels.set_person(frames[is_found], poses[is_found, :, :2], poses[is_found, :, 2])
        return box_around(poses[-1]) if is_found[-1] else None


def _looked_at(trail: Trail) -> int:
    return trail.look.frame if trail.look else 0


def _needs_look(trail: Trail, thumbnail: Bytes, shrink: int, since_look_ns: int) -> bool:
    look = trail.look
    if not look or since_look_ns >= LOOK_ANYWAY_NS or (look.subject and not trail.box):
        return True
    has_changed = abs(thumbnail - np.array(look.thumbnail)) > _CHANGED_LEVELS
    if not (look.subject and trail.box):
        return bool(has_changed.any())
    for box in look.subject, trail.box:
        has_changed[box.padded(shrink, shrink).pixels(shrink)] = False
    if since_look_ns >= _LOOK_AFTER_ENTRY_NS and has_changed.mean() > _ENTRY_SHARE:
        return True
    has_moved = look.subject.overlap(trail.box) < 0.4
    return since_look_ns >= LOOK_AFTER_CHANGE_NS and bool(has_changed.any() or has_moved or look.others)


def _thumbnail(picture: Bytes) -> tuple[Bytes, int]:
    shrink = max(1, max(picture.shape) // _THUMBNAIL_CELLS)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)), shrink


def box_around(pose: Floats) -> Box:
    box = Box.around(pose[pose[:, 2] >= MIN_JOINT_SCORE, :2])
    margin_px = max(_BOX_MARGIN * max(box.width, box.height), 1)
    return box.padded(margin_px, margin_px)
