"""The radio channel as a sum over paths (the paper's equation 1): H(f) = sum of a * exp(-2j pi f length / c)."""

import numpy as np

from adapose.arrays import Complexes, Floats
from adapose.simulator.motion import Motion
from adapose.simulator.room import Room
from adapose.skeleton import JOINT_COUNT, Joint

LIGHT_M_PER_S = 299_792_458.0
CHANNEL_MHZ = 5180
CARRIER_HZ = 5.19e9  # the centre of channels 36 and 40 together
TONE_SPACING_HZ = 312_500.0
TONE_INDEXES = np.r_[-58:-1, 2:59]
WAVELENGTH_M = LIGHT_M_PER_S / CARRIER_HZ

_ROUTES = 6  # the ways to and from the body that are followed: the direct one and the strongest single bounces
_SHADOW_INTERVAL_S = 0.02  # shadows are tens of centimetres wide, so they change far more slowly than phases

# Each part of the body is a point among its joints, with a radar cross-section in m2 and a radius in m.
_TRUNK = Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER, Joint.LEFT_HIP, Joint.RIGHT_HIP
_PARTS = [
    ({Joint.LEFT_EAR: 1, Joint.RIGHT_EAR: 1}, 0.04, 0.09),
    *((dict(zip(_TRUNK, mix, strict=True)), 0.09, 0.11) for mix in ([5, 1, 1, 0], [1, 5, 0, 1], [1, 1, 3, 3])),
    *(
        ({Joint(upper + side): 1, Joint(lower + side): lower_weight}, cross_section_m2, radius_m)
        for side in (0, 1)
        for upper, lower, lower_weight, cross_section_m2, radius_m in [
            (Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, 2, 0.025, 0.045),
            (Joint.LEFT_ELBOW, Joint.LEFT_WRIST, 1, 0.015, 0.04),
            (Joint.LEFT_ELBOW, Joint.LEFT_WRIST, 99, 0.008, 0.035),
            (Joint.LEFT_HIP, Joint.LEFT_KNEE, 2, 0.05, 0.075),
            (Joint.LEFT_KNEE, Joint.LEFT_ANKLE, 2, 0.03, 0.05),
        ]
    ),
]
_MIX = np.array([[weights.get(Joint(joint), 0) for joint in range(JOINT_COUNT)] for weights, _, _ in _PARTS], float)
_MIX /= _MIX.sum(axis=1, keepdims=True)
_REFLECTIVITY_M = np.sqrt(np.array([cross_section_m2 for _, cross_section_m2, _ in _PARTS]) / (4 * np.pi))
_RADIUS_M = np.array([radius_m for _, _, radius_m in _PARTS])


def sum_paths(gain: Complexes | Floats, length_m: Floats) -> Complexes:
    """[..., paths] to the response [..., 114].

    Tone number 11a + b has the phase factor of 11a tones times that of b tones. So 22 factors and a matrix product
    stand in, exactly, for 114 exponentials a path.
    """
    side = 11
    lowest_hz = CARRIER_HZ + TONE_INDEXES[0] * TONE_SPACING_HZ
    coarse, fine = np.empty((2, side, *length_m.shape), np.complex64)
    coarse[0], fine[0] = gain * _phasor(length_m, lowest_hz), 1
    one_tone = _phasor(length_m, TONE_SPACING_HZ)
    for index in range(1, side):
        np.multiply(fine[index - 1], one_tone, out=fine[index])
    eleven_tones = fine[-1] * one_tone
    for index in range(1, side):
        np.multiply(coarse[index - 1], eleven_tones, out=coarse[index])
    response: Complexes = np.moveaxis(coarse, 0, -2) @ np.moveaxis(fine, 0, -1)
    return response.reshape(*length_m.shape[:-1], side * side)[..., TONE_INDEXES - TONE_INDEXES[0]]


class Channel:
    """A room's fixed paths, dimmed where a body stands in them, plus the paths that the body scatters."""

    def __init__(self, room: Room) -> None:
        first, last = np.array([path.first for path in room.paths]), np.array([path.last for path in room.paths])
        length_m = _distance(first, room.transmitter) + [path.detour_m for path in room.paths]
        length_m = length_m[:, None] + _distance(last[:, None], room.antennas)
        gain = np.array([path.gain for path in room.paths], np.complex64)
        self._static = sum_paths(gain[:, None, None], length_m[..., None])
        receiver = room.antennas.mean(axis=0)
        self._leg_starts = np.vstack([np.broadcast_to(room.transmitter, first.shape), last])
        self._leg_ends = np.vstack([first, np.broadcast_to(receiver, last.shape)])

        # A bounce on the way to or from the body is a straight line from the antenna's mirror image.
        direct = (1 + 0j, room.transmitter, room.antennas)
        bounced = [
            route
            for mirror in room.mirrors
            for route in (
                (mirror.gain, mirror.image(room.transmitter), room.antennas),
                (mirror.gain, room.transmitter, mirror.image(room.antennas)),
            )
        ]
        stage = np.array([*room.spots.mean(axis=0), 1.0])
        bounced.sort(key=lambda route: -abs(route[0]) / (_distance(stage, route[1]) * _distance(stage, route[2][1])))
        gains, sources, sinks = map(np.array, zip(direct, *bounced[: _ROUTES - 1], strict=True))
        self._route_gains, self._sources, self._sinks = gains.astype(np.complex64), sources, sinks.swapaxes(0, 1)

    def response(self, motion: Motion, time_s: Floats) -> Complexes:
        """[times, rx, tones] for rising times."""
        joints, share_in_room = motion.at(time_s)
        scattered = self.scattered(_MIX @ joints, np.outer(share_in_room, _REFLECTIVITY_M))
        response: Complexes = self._shadowed(motion, time_s) + scattered
        return response

    def scattered(self, points: Floats, reflectivity_m: Floats) -> Complexes:
        """The response of points [times, points, 3] by the bistatic radar equation."""
        outward_m = _distance(points[:, None, None], self._sources[:, None])
        inward_m = _distance(points[:, None, None], self._sinks[:, :, None])
        # Within half a metre of an antenna the far-field law would grow without bound.
        strength = reflectivity_m[:, None, None] / (outward_m.clip(0.5) * inward_m.clip(0.5))
        gain = strength.astype(np.float32) * self._route_gains[:, None]
        per_antenna = (*gain.shape[:2], -1)
        return sum_paths(gain.reshape(per_antenna), (outward_m + inward_m).reshape(per_antenna))

    def _shadowed(self, motion: Motion, time_s: Floats) -> Complexes:
        knot, between = np.divmod(time_s / _SHADOW_INTERVAL_S, 1)
        joints, share_in_room = motion.at(np.arange(knot[0], knot[-1] + 2) * _SHADOW_INTERVAL_S)
        passed = self._transmission(_MIX @ joints, share_in_room)
        before = (knot - knot[0]).astype(int)
        gains = passed[before] + between[:, None] * (passed[before + 1] - passed[before])
        return np.tensordot(gains.astype(np.complex64), self._static, axes=1)

    def _transmission(self, points: Floats, share_in_room: Floats) -> Floats:
        """[times, paths]: the share of each path's field that gets past the body.

        A part blocks as much of a leg's first Fresnel zone as it covers, so a thin arm dims a long path only a little.
        """
        leg = self._leg_ends - self._leg_starts
        leg_m = _distance(self._leg_ends, self._leg_starts)
        along_m = points @ (leg / leg_m[:, None]).T - (self._leg_starts * leg).sum(axis=1) / leg_m
        miss_m2 = _distance(points[:, :, None], self._leg_starts) ** 2 - along_m**2
        # Most legs are halves of a path, whose zone does not narrow at the bounce; hence the floor.
        fresnel_m2 = WAVELENGTH_M * np.maximum(along_m * (1 - along_m / leg_m), 0.25)
        width_m2 = _RADIUS_M[:, None] ** 2 + fresnel_m2
        beyond_m = along_m - along_m.clip(0, leg_m)
        blocked = 1.2 * _RADIUS_M[:, None] ** 2 / width_m2 * np.exp(-(miss_m2 + beyond_m**2) / width_m2)
        passed = (1 - blocked * share_in_room[:, None, None]).prod(axis=1)
        both_legs: Floats = passed.reshape(len(points), 2, -1).prod(axis=1)
        return both_legs


def _distance(here: Floats, there: Floats) -> Floats:
    distance: Floats = np.sqrt(sum((here[..., axis] - there[..., axis]) ** 2 for axis in range(3)))
    return distance


def _phasor(length_m: Floats, frequency_hz: float) -> Complexes:
    # Whole turns go in double precision; what is left is small enough for single.
    turns = length_m * (-frequency_hz / LIGHT_M_PER_S)
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    phasor = np.empty(angle.shape, np.complex64)
    phasor.real, phasor.imag = np.cos(angle), np.sin(angle)
    return phasor
