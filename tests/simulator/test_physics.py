from dataclasses import replace

import numpy as np
import pytest

from adapose.simulator.body import Angles, Body
from adapose.simulator.channel import CARRIER_HZ, LIGHT_M_PER_S, TONE_INDEXES, TONE_SPACING_HZ, Channel, sum_paths
from adapose.simulator.room import StaticPath, random_room, scene_room

TONES_HZ = CARRIER_HZ + TONE_INDEXES * TONE_SPACING_HZ
ROOM = scene_room("a")
FREE_SPACE = replace(ROOM, mirrors=(), paths=ROOM.paths[:1])
RECEIVER = ROOM.antennas[1]
MIDDLE = (ROOM.transmitter + RECEIVER) / 2


class Standing:
    def __init__(self, position, share_in_room=1.0):
        self._position, self._share = np.array(position), share_in_room

    def at(self, time_s):
        count = len(time_s)
        joints = Body().joints(Angles.relaxed(count), np.tile(self._position, (count, 1)), np.zeros(count))
        return joints, np.full(count, self._share)


def test_the_fast_sum_is_equation_1():
    rng = np.random.default_rng(0)
    gain, length_m = rng.normal(size=(4, 30)) + 1j * rng.normal(size=(4, 30)), rng.uniform(1, 60, (4, 30))
    expected = (gain[..., None] * np.exp(-2j * np.pi * TONES_HZ * length_m[..., None] / LIGHT_M_PER_S)).sum(axis=1)
    np.testing.assert_allclose(sum_paths(gain, length_m), expected, atol=2e-4)


def test_two_equal_paths_cancel_where_they_differ_by_half_a_wave():
    detour_m = 150.5 * LIGHT_M_PER_S / TONES_HZ[30]
    paths = StaticPath(MIDDLE, MIDDLE, 1), StaticPath(MIDDLE, MIDDLE, 1, detour_m)
    response = Channel(replace(FREE_SPACE, paths=paths)).response(Standing([1, 1], share_in_room=0), np.zeros(1))
    np.testing.assert_allclose(
        abs(response[0, 1]), 2 * abs(np.cos(np.pi * TONES_HZ * detour_m / LIGHT_M_PER_S)), atol=1e-4
    )
    assert abs(response[0, 1]).argmin() == 30


@pytest.mark.parametrize("velocity", [(0, 1.0, 0), (0, -0.4, 0), (0.8, 0.5, 0.3)])
def test_a_moving_point_has_the_bistatic_doppler_shift(velocity):
    point, time_s = MIDDLE + np.array([0.5, 1.5, 0.2]), np.array([-0.0005, 0.0005])
    response = Channel(FREE_SPACE).scattered((point + np.outer(time_s, velocity))[:, None], np.ones((2, 1)))[:, 1]
    legs = [point - ROOM.transmitter, point - RECEIVER]
    lengthening_m_per_s = sum(np.dot(velocity, leg) / np.linalg.norm(leg) for leg in legs)
    measured_hz = np.angle(response[1] / response[0]) / (2 * np.pi * 0.001)
    np.testing.assert_allclose(measured_hz, -lengthening_m_per_s * TONES_HZ / LIGHT_M_PER_S, rtol=1e-3)
    np.testing.assert_allclose(abs(response), 1 / np.prod(np.linalg.norm(legs, axis=1)), rtol=1e-3)


def test_a_body_in_the_way_dims_the_direct_path():
    def level_db(position):
        return 20 * np.log10(abs(Channel(FREE_SPACE).response(Standing(position), np.zeros(1))).mean() * 3.5)

    assert -15 < level_db(MIDDLE[:2]) < -3
    assert abs(level_db(MIDDLE[:2] + np.array([0, 2]))) < 1.5


def test_a_wall_reflection_is_as_long_as_the_way_to_the_mirror_image():
    room = random_room(3)
    for mirror, path in zip(room.mirrors, room.paths[1:7], strict=True):
        length_m = np.linalg.norm(path.first - room.transmitter) + np.linalg.norm(path.last - room.antennas[1])
        assert length_m == pytest.approx(np.linalg.norm(mirror.image(room.transmitter) - room.antennas[1]))


def test_the_scenes_are_one_room_with_the_link_turned():
    a, b = scene_room("a"), scene_room("b")
    links = [room.antennas[1] - room.transmitter for room in (a, b)]
    assert np.linalg.norm(links, axis=1) == pytest.approx([3.5, 3.5])
    assert np.dot(*links) == pytest.approx(0, abs=1e-9)
    assert a.mirrors == b.mirrors
    np.testing.assert_array_equal(a.paths[8].first, b.paths[8].first)
