from pathlib import Path

import numpy as np
import pytest

from adapose.errors import AdaposeError
from adapose.routine import ROUTINE_S, prompt_at
from adapose.session import FrameState
from adapose.simulator.camera import LABEL_NOISE_PX, Camera
from adapose.simulator.room import scene_room
from adapose.simulator.simulation import Simulation
from adapose.skeleton import Joint, hip_centre

ROOM = scene_room("b")


def test_people_keep_their_bones_move_smoothly_visit_every_spot_and_leave():
    joints, share_in_room = Simulation(ROOM, 0, 250).motion.at(np.arange(0, 900, 0.01))
    for bone in (Joint.LEFT_ELBOW, Joint.LEFT_WRIST), (Joint.RIGHT_HIP, Joint.RIGHT_KNEE):
        assert np.ptp(np.linalg.norm(joints[:, bone[0]] - joints[:, bone[1]], axis=-1)) < 1e-9
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() / 0.01 < 8
    assert joints[..., 2].min() > 0
    for spot in ROOM.spots:
        assert (np.linalg.norm(hip_centre(joints)[:, 0, :2] - spot, axis=-1) < 0.25).mean() > 0.1
    assert 0.01 < (share_in_room == 0).mean() < 0.15


def test_people_differ_in_size():
    noses_m = [Simulation(ROOM, person, 250).motion.at(np.zeros(1))[0][0, Joint.NOSE, 2] for person in range(10)]
    assert np.ptp(noses_m) > 0.15


def test_the_camera_is_a_pinhole():
    camera = Camera(np.array([1.0, 1.0, 1.0]), heading=np.pi / 2, focal_px=400)
    pixels = camera.project(np.array([[1, 3, 1], [1.5, 3, 1], [1, 5, 2], [1, 0, 1]]))
    np.testing.assert_allclose(pixels, [[320, 240], [420, 240], [320, 140], [np.nan, np.nan]])


def test_labels_are_noisy_projections_of_somebody_facing_the_camera():
    simulation = Simulation(ROOM, 0, 250)
    labels = simulation.labels(60 * 10**9)
    truth = ROOM.camera.project(simulation.motion.at(labels.time_ns / 1e9)[0])
    seen = labels.state == FrameState.PERSON
    assert np.median(abs(labels.keypoints - truth)[seen]) == pytest.approx(0.6745 * LABEL_NOISE_PX, rel=0.1)
    assert np.median(truth[seen, Joint.LEFT_SHOULDER, 0] - truth[seen, Joint.RIGHT_SHOULDER, 0]) > 30


def test_a_seed_repeats_and_another_person_does_not():
    first, again, other = (next(Simulation(ROOM, person, 250).records()).entries().tobytes() for person in (1, 1, 2))
    assert first == again != other


def test_captured_motion_is_played_in_view_at_its_own_size(data):
    file = data / "mocap/13_29.npz"
    simulation, captured = Simulation(ROOM, 0, 250, file), np.load(file)["joints"]
    joints, _ = simulation.motion.at(np.arange(0, 80, 0.01))
    assert joints[..., 2].max() == pytest.approx(captured[..., 2].max(), abs=0.02)
    assert (simulation.labels(80 * 10**9).state == FrameState.PERSON).mean() > 0.7
    assert len(next(simulation.records())) > 100


def test_motion_in_millimetres_is_refused():
    np.savez("motion.npz", joints=np.random.default_rng(0).uniform(0, 1800, (10, 17, 3)), fps=30)
    with pytest.raises(AdaposeError, match="metres"):
        Simulation(ROOM, 0, 250, Path("motion.npz"))


def test_a_guided_person_does_as_prompted():
    joints, share_in_room = Simulation(ROOM, 0, 250, guided=True).motion.at(np.arange(0, ROUTINE_S, 0.1))
    words = np.array([prompt_at(time_s).words for time_s in np.arange(0, ROUTINE_S, 0.1)])
    is_raised = joints[:, [Joint.LEFT_WRIST, Joint.RIGHT_WRIST], 2] > joints[:, [Joint.LEFT_SHOULDER], 2]
    left, right = is_raised[words == "Wave left arm"].mean(axis=0)
    assert left > 0.3
    assert right == 0
    squatting_at = hip_centre(joints)[words == "Squat", 0, :2]
    assert set(np.linalg.norm(squatting_at[:, None] - ROOM.spots, axis=-1).argmin(axis=1)) == {0, 1, 2}
    assert not share_in_room[-90:-10].any()
