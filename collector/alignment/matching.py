"""The delay at which two motion signals match, and whether to believe it."""

import numpy as np

from adapose.arrays import Floats, smoothed
from adapose.collector.alignment.signals import Signal
from adapose.session.alignment import DelayEstimate

SAMPLE_S = 0.004
MIN_OVERLAP_S = 10.0
MIN_LEAD = 1.3  # of the best match over the best of all others
MIN_CORRELATION = 0.2
MAX_SPREAD_MS = 16.0
_MIN_VIDEO_MOTION = 0.002
_SMOOTHING_S, _TREND_S = 0.015, 0.15  # the passband. Slower changes would only widen the peak
_MAX_GAP_S = 0.3
_BLOCK_S = 2.0
_NEAR_S = 0.1


def match(video: Signal, csi: Signal, plausible_s: tuple[float, float] = (-np.inf, np.inf)) -> DelayEstimate:
    """Search every delay at which the two overlap. Those outside `plausible_s` are the control: they must all lose."""
    if min(np.ptp(signal.time_s) if len(signal.time_s) else 0 for signal in (video, csi)) < MIN_OVERLAP_S:
        return DelayEstimate(delay_ms=None, doubt=f"it takes {MIN_OVERLAP_S:.0f} s of both video and CSI")
    if np.percentile(video.level, 95) < _MIN_VIDEO_MOTION or not np.ptp(csi.level):
        return DelayEstimate(delay_ms=None, doubt="nothing moves")
    seen, heard = _prepared(video), _prepared(csi)
    sums = _correlate(seen, heard)
    delays_s = video.time_s[0] - csi.time_s[0] + (np.arange(len(sums)) - len(heard) + 1) * SAMPLE_S

    best = int(sums.argmax())
    valleys = np.flatnonzero(sums <= 0)
    before, after = valleys[valleys < best].max(initial=0), valleys[valleys > best].min(initial=len(sums))
    rival = max(sums[:before].max(initial=0), sums[after:].max(initial=0))
    seen, heard = _overlap(seen, heard, best - len(heard) + 1)

    doubt = None
    if len(seen) * SAMPLE_S < MIN_OVERLAP_S or sums[best] < MIN_CORRELATION * np.linalg.norm(seen) * np.linalg.norm(
        heard
    ):
        doubt = "the motion in the video does not match that in the CSI"
    elif sums[best] < MIN_LEAD * rival:
        doubt = "other delays match about as well, as when one movement repeats"
    elif not plausible_s[0] <= delays_s[best] <= plausible_s[1]:
        doubt = "no camera has such a delay"
    elif (spread_ms := _spread_ms(seen, heard)) > MAX_SPREAD_MS:
        doubt = f"parts of the recording disagree by {spread_ms:.0f} ms"
    return DelayEstimate(delay_ms=round(1000 * float(delays_s[best]), 1), doubt=doubt)


def _prepared(signal: Signal) -> Floats:
    """Evenly sampled, band-passed, zero across gaps, and compressed so that a walk does not drown out a wave."""
    time_s = np.arange(signal.time_s[0], signal.time_s[-1], SAMPLE_S)
    level = np.interp(time_s, signal.time_s, np.log(signal.level + 0.1 * signal.level.mean()))
    changes = smoothed(level, _SMOOTHING_S / SAMPLE_S) - smoothed(level, _TREND_S / SAMPLE_S)
    following = signal.time_s.searchsorted(time_s).clip(1, len(signal.time_s) - 1)
    changes[np.diff(signal.time_s)[following - 1] > _MAX_GAP_S] = 0
    loudness = np.sqrt(smoothed(changes**2, 0.5 / SAMPLE_S).clip(0))
    levelled: Floats = changes / (loudness + 0.5 * loudness.mean() + 1e-12)
    return levelled


def _correlate(one: Floats, other: Floats) -> Floats:
    length = len(one) + len(other) - 1
    size = 1 << length.bit_length()
    return np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other[::-1], size), size)[:length]


def _overlap(seen: Floats, heard: Floats, shift: int) -> tuple[Floats, Floats]:
    seen, heard = seen[max(shift, 0) :], heard[max(-shift, 0) :]
    return seen[: len(heard)], heard[: len(seen)]


def _spread_ms(seen: Floats, heard: Floats) -> float:
    """How far the peak moves in 95% of recordings that are drawn again from this one's blocks."""
    reach, block = round(_NEAR_S / SAMPLE_S), round(_BLOCK_S / SAMPLE_S)
    starts = range(reach, len(seen) - block - reach, block)
    sums = np.array([np.correlate(seen[at - reach : at + block + reach], heard[at : at + block]) for at in starts])
    drawn = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), size=400)
    return float(np.percentile(abs((drawn @ sums).argmax(axis=1) - reach), 95) * SAMPLE_S * 1000)
