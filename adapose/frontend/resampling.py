"""Moving poses between the camera's frame times and the front end's grid."""

import numpy as np

from adapose.arrays import Floats, Ints
from adapose.frontend.windower import STEP_NS

MAX_SPAN_NS = 210_000_000  # still bridges a webcam that has dropped to 5 Hz in dim light


def resample(time_ns: Ints, values: Floats, at_ns: Ints) -> Floats:
    """`values` [times, ...] at other times: linear between close neighbours that are both known.

    Otherwise a value within half a step stands as it is, so that a lone label is not lost. The rest is NaN.
    """
    if not len(time_ns):
        return np.full((len(at_ns), *values.shape[1:]), np.nan, np.float32)
    following = time_ns.searchsorted(at_ns)
    before, after = (following - 1).clip(0), following.clip(max=len(time_ns) - 1)
    per_value = (slice(None), *[None] * (values.ndim - 1))
    since_ns, until_ns = (at_ns - time_ns[before])[per_value], (time_ns[after] - at_ns)[per_value]
    span_ns = since_ns + until_ns

    share = np.where((span_ns > 0) & (span_ns <= MAX_SPAN_NS), since_ns / span_ns.clip(1), np.nan)
    result = values[before] + share * (values[after] - values[before])
    for neighbour, distance_ns in (before, since_ns), (after, until_ns):
        result = np.where(np.isnan(result) & (abs(distance_ns) <= STEP_NS // 2), values[neighbour], result)
    return np.asarray(result, np.float32)
