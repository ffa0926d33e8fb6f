from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapose.arrays import any_known
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS, FrontEnd, FrontEndSpec
from adapose.frontend.motion import DOPPLER_EDGES
from adapose.frontend.windower import Windower
from adapose.packets import Packets
from support.samples import random_packets

SPEC = FrontEndSpec(features="motion", shape=(3, 1, 12), uses_phase=True, packet_rate_hz=1000, context_steps=10)


def packets_with_a_gap(gap_s):
    packets = random_packets(600, SPEC.shape, rate_hz=400)
    jitter_ns = np.random.default_rng(0).integers(2_000_000, size=600)
    return replace(packets, time_ns=packets.time_ns + jitter_ns + (np.arange(600) >= 300) * int(gap_s * 1e9))


@pytest.mark.parametrize("rate_hz", [20, 100, 1000])
def test_bins_hold_the_mean_of_a_ramp_at_any_rate(rate_hz):
    time_ns = np.random.default_rng(0).uniform(0.5e9 / rate_hz, 1.5e9 / rate_hz, rate_hz).cumsum().astype(int)
    ((first_step, windows),) = Windower(2, 4, 10**8).push(time_ns, time_ns[:, None] / 1e6)
    ends_ms = (first_step + np.arange(len(windows))) * 32
    np.testing.assert_allclose(windows[:, 0], ends_ms[:, None] + np.arange(-60, 0, 8), rtol=1e-9)
    assert ends_ms[-1] == time_ns[-1] // STEP_NS * 32


@given(st.lists(st.integers(0, 600), max_size=40), st.sampled_from([0, 0.1, 0.2, 60]))
def test_features_do_not_depend_on_how_packets_are_batched(cuts, gap_s):
    packets, front_end = packets_with_a_gap(gap_s), FrontEnd(SPEC)
    pieces = [front_end.push(packets[start:end]) for start, end in pairwise([0, *sorted(cuts), 600])]
    whole = FrontEnd(SPEC).push(packets)
    np.testing.assert_array_equal(np.concatenate([piece.time_ns for piece in pieces]), whole.time_ns)
    np.testing.assert_allclose(np.concatenate([piece.features for piece in pieces]), whole.features, atol=1e-5)


def test_a_window_that_touches_a_gap_is_marked_and_a_long_gap_costs_no_more():
    packets = packets_with_a_gap(gap_s=10**6)
    steps = FrontEnd(SPEC).push(packets)
    measured_ns = steps.time_ns[any_known(steps.features)]
    assert not ((measured_ns > packets.time_ns[299]) & (measured_ns - 8 * STEP_NS < packets.time_ns[300])).any()
    assert len(steps.time_ns) - len(measured_ns) == 2 * (SPEC.context_steps - 1)


def test_a_restarted_router_starts_afresh():
    packets, front_end = packets_with_a_gap(0), FrontEnd(SPEC)
    first, second = front_end.push(packets), front_end.push(replace(packets, boot_id=2))
    np.testing.assert_array_equal(first.features, second.features)


def test_the_receivers_faults_leave_the_features_alone():
    packets, rng = random_packets(400, SPEC.shape), np.random.default_rng(1)
    gain = rng.uniform(0.3, 3, (400, 3, 1, 1))
    phase = rng.uniform(0, 7, (400, 1, 1, 1)) + rng.normal(size=(400, 1, 1, 1)) * np.arange(12)
    faulty = replace(packets, csi=(packets.csi * gain * np.exp(1j * phase)).astype(np.complex64))
    np.testing.assert_allclose(FrontEnd(SPEC).push(faulty).features, FrontEnd(SPEC).push(packets).features, atol=1e-3)


@pytest.mark.parametrize("doppler_hz", [-60, -28, 28, 60])
def test_a_doppler_shift_lands_in_its_band_with_its_sign(doppler_hz):
    time_ns = np.arange(500) * 1_000_000
    csi = np.ones((500, 3, 1, 12), np.complex64)
    csi[:, 0] += 0.05 * np.exp(2j * np.pi * doppler_hz * time_ns / 1e9)[:, None, None]
    features = FrontEnd(SPEC).push(Packets(time_ns, csi, np.zeros((500, 3), np.float32))).features[-1]
    _, falling, rising = features[-72:].reshape(3, 3, 8)[:, 0]
    band = np.searchsorted(DOPPLER_EDGES, abs(doppler_hz) * 0.256) - 1
    assert np.argmax([falling, rising]) == band + 8 * (doppler_hz > 0)


@pytest.mark.parametrize("shape", [(1, 1, 56), (2, 2, 30), (3, 3, 4)])
def test_other_shapes_silent_packets_and_missing_rssi_give_finite_features(shape):
    packets = random_packets(400, shape)
    packets.csi[100:200], packets.rssi_db[:] = 0, np.nan
    features = FrontEnd(FrontEndSpec(**dict(SPEC) | {"shape": shape})).push(packets).features[9:]
    assert np.isnan(features[:, : shape[0]]).all()
    assert np.isfinite(features[:, shape[0] :]).all()


def test_another_shape_is_refused_with_the_fix():
    with pytest.raises(AdaposeError, match=r"3x2x56.*needs 3x1x12.*40 MHz"):
        FrontEnd(SPEC).push(random_packets(5, (3, 2, 56)))


def test_a_faster_stream_is_thinned_to_the_models_rate():
    spec, packets = SPEC.model_copy(update={"packet_rate_hz": 250}), random_packets(800, SPEC.shape)
    np.testing.assert_array_equal(FrontEnd(spec).push(packets).features, FrontEnd(spec).push(packets[::4]).features)
