"""How much moves at each moment, by the camera and by the radio. Neither measure lags: each is centred on its time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array, Floats
from adapose.frontend.bands import band_amplitudes
from adapose.frontend.windower import STEP_NS, Windower, longest_bridged_ns
from adapose.session import Session
from adapose.session.alignment import ViewProfile
from adapose.session.video import read_frames
from adapose.skeleton import ImageSize

THUMBNAIL = ImageSize(160, 120)
BINS_PER_STEP = 4
_SENSOR_NOISE_LEVELS = 4  # of 255, in a thumbnail
_MAX_FRAME_GAP_S = 0.25
_BACKGROUND_SAMPLES = 60


class Signal(NamedTuple):
    time_s: Floats
    level: Floats


def watch_video(
    session: Session, until_s: float = math.inf, *, skims: bool = False
) -> tuple[Signal, ViewProfile | None]:
    """The change between frames, on the frames' stamps; and the background."""
    stamps_s = session.frame_stamp_ns / 1e9
    every = max(1, int((stamps_s <= until_s).sum()) // _BACKGROUND_SAMPLES)
    times, levels, samples, previous, previous_s = [], [], [], None, -math.inf
    for index, frame in read_frames(session.video_path, session.frame_stamp_ns, skims=skims):
        if (time_s := stamps_s[index]) > until_s:
            break
        small = frame.reformat(*THUMBNAIL, "gray", interpolation="AREA").to_ndarray().astype(np.int16)
        if previous is not None and time_s - previous_s < _MAX_FRAME_GAP_S:
            times.append((time_s + previous_s) / 2)
            levels.append((abs(small - previous) - _SENSOR_NOISE_LEVELS).clip(0).mean())
        if index % every == 0:
            samples.append(small)
        previous, previous_s = small, time_s
    return Signal(np.array(times), np.array(levels)), _profile(np.median(samples, axis=0)) if samples else None


def amplitude_series(session: Session, overlap: int, until_s: float = math.inf) -> Iterator[tuple[Floats, Floats]]:
    """Pieces of times and amplitudes [times, chains x bands], 8 ms apart and free of the receiver's gain.

    A piece that follows the last without a gap begins with its final `overlap` samples.
    """
    tail: tuple[Floats, Floats] | None = None
    boot_id, max_gap_ns = None, longest_bridged_ns(session.packet_rate_hz)
    for packets in session.packets():
        if packets.boot_id != boot_id:
            boot_id, windower = packets.boot_id, Windower(1, BINS_PER_STEP, max_gap_ns)
        for first_step, windows in windower.push(packets.time_ns, band_amplitudes(packets)):
            values = windows.transpose(0, 2, 1).reshape(-1, windows.shape[1])
            router_ns = (first_step - 1) * STEP_NS + (2 * np.arange(len(values)) + 1) * STEP_NS // (2 * BINS_PER_STEP)
            time_s = session.session_time_ns(boot_id, router_ns) / 1e9
            if time_s[0] > until_s:
                return
            if tail and time_s[0] - tail[0][-1] < STEP_NS / 1e9:
                time_s, values = np.concatenate([tail[0], time_s]), np.concatenate([tail[1], values])
            tail = time_s[-overlap:], values[-overlap:]
            yield time_s, values


def listen_to_csi(session: Session, until_s: float = math.inf) -> Signal:
    """How fast the amplitudes change."""
    times: list[Floats] = [np.empty(0)]
    levels: list[Floats] = [np.empty(0)]
    for time_s, values in amplitude_series(session, 1, until_s):
        times.append((time_s[1:] + time_s[:-1]) / 2)
        levels.append(np.sqrt(np.square(np.diff(values, axis=0)).mean(axis=1)))
    return Signal(np.concatenate(times), np.concatenate(levels))


def _profile(background: Array) -> ViewProfile:
    def edges(axis: int) -> list[float]:
        strength = np.diff(np.log(background + 8), axis=1 - axis)  # logarithms, so that the lighting does not matter
        profile: list[float] = strength.mean(axis=axis).round(4).tolist()
        return profile

    return ViewProfile(columns=edges(0), rows=edges(1))
