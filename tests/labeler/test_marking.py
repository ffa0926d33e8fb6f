from dataclasses import replace

import numpy as np
import pytest

from adapose.labeler.boxes import Box
from adapose.labeler.csi_motion import csi_motion_ns
from adapose.labeler.identity import Cast
from adapose.labeler.marking import doubt_brief_absences, mark_joints
from adapose.session import FrameState, LabelsInfo, Session
from adapose.session.labels import Mark
from adapose.simulator.acting import Improvisation
from adapose.simulator.actions import STAND
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.skeleton import MIRRORED, ImageSize, Joint
from adapose.trainer.data.extraction import extracted, front_end_for

ROOMY = ImageSize(2000, 2000)


@pytest.fixture
def labels(simulated):
    """Six seconds of exercise, well inside a roomy picture."""
    labels = simulated.labels().at(simulated.frame_time_ns[:190])
    labels.keypoints[:] += 500
    labels.scores[:] = 1
    return labels


def marked(labels, mark):
    return np.argwhere(labels.marks & mark.value).tolist()


def test_brisk_but_real_movement_is_not_marked(labels):
    mark_joints(labels, ROOMY)
    assert not labels.marks.any()


def test_swaps_jumps_and_joints_outside_are_marked_and_nothing_else(labels):
    labels.keypoints[40:70, 11:] = labels.keypoints[40:70, MIRRORED][:, 11:]
    labels.keypoints[100, Joint.LEFT_WRIST] += 150
    labels.scores[120, Joint.NOSE] = 0.05
    before = labels.keypoints.copy()
    mark_joints(labels, ROOMY)
    assert marked(labels, Mark.SWAPPED) == [[frame, joint] for frame in range(40, 70) for joint in range(11, 17)]
    assert marked(labels, Mark.JUMPED) == [[100, Joint.LEFT_WRIST]]
    assert marked(labels, Mark.FAINT) == [[120, Joint.NOSE]]
    assert np.array_equal(labels.keypoints, before)

    knee_px = round(labels.keypoints[0, Joint.LEFT_KNEE, 1])
    mark_joints(labels, ImageSize(2000, knee_px + 20))
    assert [joint for frame, joint in marked(labels, Mark.OUTSIDE) if not frame] == [15, 16]


def test_training_sees_neither_marked_joints_nor_unknown_frames(tmp_path):
    (path,) = simulate_room(random_room(5), tmp_path / "room", seconds=4)
    labels = Session(path).labels()
    labels.marks[:, Joint.LEFT_WRIST], labels.marks[:, Joint.NOSE] = Mark.JUMPED, Mark.INTERPOLATED
    labels.state[60:] = FrameState.SECOND_PERSON
    labels.write(Session(path).labels_path)
    with extracted([Session(path)], front_end_for([Session(path)], "motion", 1), tmp_path) as data:
        (rows,) = data.read([0], len(data))
    assert np.isnan(rows["keypoints"][:, Joint.LEFT_WRIST]).all()
    assert 40 < np.isfinite(rows["keypoints"][:, Joint.NOSE, 0]).sum() == np.isfinite(rows["presence"]).sum() < 60


def test_an_absence_too_brief_to_be_real_is_unknown(labels):
    labels.set_empty(np.r_[20:30, 100:160])
    doubt_brief_absences(labels)
    assert (labels.count(FrameState.UNKNOWN), labels.count(FrameState.EMPTY)) == (10, 60)


@pytest.mark.parametrize("rate_hz", [100, 1000])
def test_an_empty_picture_is_an_empty_room_only_while_the_csi_is_still(rate_hz, tmp_path, monkeypatch):
    def stand_then_vanish(self):
        self._stay(STAND, 5)
        self._stay(STAND, 20, is_away=True)

    monkeypatch.setattr(Improvisation, "_plan_more", stand_then_vanish)
    session = Session(*simulate_room(random_room(8), tmp_path / "room", seconds=12, rate_hz=rate_hz))
    unseen = replace(session.labels(), info=LabelsInfo(made_by="test", csi_motion_ns=csi_motion_ns(session)))
    unseen.set_empty(slice(None))
    unseen.write(session.labels_path)
    state, time_s = session.labels().state, session.frame_time_ns / 1e9
    assert (state[(time_s > 0.5) & (time_s < 4.5)] == FrameState.OUT_OF_VIEW).all()
    assert (state[time_s > 6.5] == FrameState.EMPTY).all()


def test_the_order_of_detections_does_not_change_who_is_followed():
    picture = np.zeros((100, 200, 3), np.uint8)
    picture[:, :100, 0] = picture[:, 100:, 2] = 255
    red, blue = Box(10, 0, 90, 100), Box(120, 10, 180, 90)
    for people in [red, blue], [blue, red]:
        subject, cast = Cast().pick(picture, people, None)
        assert subject == red
        # They trade places, which also makes the bystander the larger.
        assert cast.pick(picture[:, ::-1], people, red)[0] == blue


def room_with(*people, light=1.0):
    """A grey room with a block of colour for each (left edge, colour); and their boxes."""
    picture = np.full((200, 400, 3), 128.0)
    for left, colour in people:
        picture[50:150, left : left + 40] = colour
    return (picture * light).astype(np.uint8), [Box(left, 50, left + 40, 150) for left, _ in people]


def test_a_bystander_who_steps_into_the_subjects_place_does_not_take_over_even_in_other_light():
    red, blue, green = np.eye(3) * 200
    box, cast = Cast().pick(*room_with((100, red)), None)
    box, cast = cast.pick(*room_with((100, red), (130, blue)), box)
    for light, last_box in (1, box), (0.5, None):
        found, cast = cast.pick(*room_with((110, blue), light=light), last_box)
        assert found is None
    assert cast.pick(*room_with((110, blue), (300, red), light=0.5), None)[0].left == 300
    assert cast.pick(*room_with((110, green)), None)[0] is None
    _, cast = cast.pick(*room_with(), None)
    assert cast.pick(*room_with((110, green)), None)[0].left == 110  # a stranger in an empty room
