"""Rooms: where the routers, the camera and the reflecting things are. Metres, z up, the origin in a corner."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from adapose.arrays import Floats
from adapose.simulator.camera import Camera

Scene = Literal["a", "b"]

ANTENNA_SPACING_M = 0.07
_LATE_ECHOES = 20
_ECHO_DECAY_M = 12.0  # 40 ns, usual for an office


@dataclass(frozen=True)
class Mirror:
    """A wall, the floor or the ceiling: the plane where coordinate `axis` equals `position`."""

    axis: int
    position: float
    gain: complex

    def image(self, points: Floats) -> Floats:
        image = np.array(points)
        image[..., self.axis] = 2 * self.position - image[..., self.axis]
        return image


@dataclass(frozen=True)
class StaticPath:
    """Transmitter to `first`, `detour_m` of further bounces, then `last` to the receiver."""

    first: Floats
    last: Floats
    gain: complex
    """The field at the receiver, where a direct path of 1 m gives 1."""
    detour_m: float = 0.0


@dataclass(frozen=True)
class Room:
    name: str
    transmitter: Floats
    antennas: Floats
    """[3, 3]: the receiver's."""
    mirrors: tuple[Mirror, ...]
    paths: tuple[StaticPath, ...]
    camera: Camera
    spots: Floats
    """[3, 2]: where people stand."""
    door: Floats
    """[2]"""


def scene_room(scene: Scene) -> Room:
    """The paper's set-up: one room, routers 3.5 m apart, and the link turned by 90 degrees from scene A to scene B.

    The paper gives no more than that, and that people stood 2.5 m from the transmitter. The rest is ours.
    """
    rng = np.random.default_rng(2309_16964)
    size, heading = np.array([7.0, 6.2, 2.8]), {"a": 0.0, "b": np.pi / 2}[scene]
    return _furnish(f"scene-{scene}", rng, size, size[:2] / 2, heading, link_m=3.5, router_height_m=1.0)


def random_room(seed: int) -> Room:
    rng = np.random.default_rng(seed)
    size = rng.uniform([5.5, 5.5, 2.5], [9.0, 8.0, 3.2])
    centre = size[:2] / 2 + rng.uniform(-0.4, 0.4, 2)
    heading, link_m, router_height_m = rng.uniform([0, 3.0, 0.8], [2 * np.pi, 4.0, 1.3])
    return _furnish(f"room-{seed}", rng, size, centre, heading, link_m, router_height_m)


def _furnish(
    name: str,
    rng: np.random.Generator,
    size: Floats,
    centre: Floats,
    heading: float,
    link_m: float,
    router_height_m: float,
) -> Room:
    along, across = np.array([np.cos(heading), np.sin(heading), 0]), np.array([-np.sin(heading), np.cos(heading), 0])
    transmitter = np.array([*centre, router_height_m]) - along * link_m / 2
    receiver = transmitter + along * link_m
    mirrors = tuple(
        Mirror(axis, position, rng.uniform(0.25, 0.55) * _random_phase(rng))
        for axis in range(3)
        for position in (0.0, float(size[axis]))
    )
    middle = (transmitter + receiver) / 2
    paths = (
        StaticPath(middle, middle, 1 / link_m),
        *(_reflection(mirror, transmitter, receiver) for mirror in mirrors),
        *(_furniture(rng, size, transmitter, receiver) for _ in range(rng.integers(6, 11))),
        *(_late_echo(rng, size, transmitter, receiver) for _ in range(_LATE_ECHOES)),
    )
    stage = transmitter + along * link_m * 2.5 / 3.5
    spots = stage + np.outer([-0.8, 0.0, 0.8], across) + np.outer(rng.uniform(-0.15, 0.15, 3), along)
    antennas = receiver + np.outer([-1, 0, 1], across) * ANTENNA_SPACING_M
    camera = Camera(np.array([*(transmitter + 0.2 * across)[:2], 1.1]), heading - np.arctan2(0.2, 2.5))
    door = np.clip(stage + 6 * across, 0.3, size - 0.3)
    return Room(name, transmitter, antennas, mirrors, paths, camera, spots[:, :2], door[:2])


def _reflection(mirror: Mirror, transmitter: Floats, receiver: Floats) -> StaticPath:
    ray = mirror.image(receiver) - transmitter
    point = transmitter + ray * (mirror.position - transmitter[mirror.axis]) / ray[mirror.axis]
    return StaticPath(point, point, mirror.gain / _length(ray))


def _furniture(rng: np.random.Generator, size: Floats, transmitter: Floats, receiver: Floats) -> StaticPath:
    point = _near_a_wall(rng, size, inset_m=rng.uniform(0.2, 0.7))
    point[2] = rng.uniform(0.4, 1.8)
    cross_section_m2 = rng.uniform(0.3, 3.0)
    spreading = max(_length(point - transmitter), 1.0) * max(_length(point - receiver), 1.0)
    return StaticPath(point, point, np.sqrt(cross_section_m2 / (4 * np.pi)) / spreading * _random_phase(rng))


def _late_echo(rng: np.random.Generator, size: Floats, transmitter: Floats, receiver: Floats) -> StaticPath:
    first, last, detour_m = _near_a_wall(rng, size, 0), _near_a_wall(rng, size, 0), rng.uniform(0, 30)
    excess_m = _length(first - transmitter) + detour_m + _length(last - receiver) - _length(receiver - transmitter)
    strength = 0.07 * np.exp(-excess_m / (2 * _ECHO_DECAY_M)) * rng.rayleigh(np.sqrt(0.5))
    return StaticPath(first, last, strength * _random_phase(rng), detour_m)


def _near_a_wall(rng: np.random.Generator, size: Floats, inset_m: float) -> Floats:
    point: Floats = rng.uniform(inset_m, size - inset_m)
    axis = rng.integers(2)
    point[axis] = rng.choice([inset_m, size[axis] - inset_m])
    return point


def _random_phase(rng: np.random.Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def _length(vector: Floats) -> float:
    return float(np.linalg.norm(vector))
