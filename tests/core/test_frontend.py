from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapose.arrays import any_known
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS, FrontEnd, FrontEndSpec
from adapose.frontend.motion import DOPPLER_HZ, MotionFeatures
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
    assert not ((measured_ns > packets.time_ns[299]) & (measured_ns - 16 * STEP_NS < packets.time_ns[300])).any()
    assert len(steps.time_ns) - len(measured_ns) == 2 * (SPEC.context_steps - 1)


def test_a_restarted_router_starts_afresh():
    packets, front_end = packets_with_a_gap(0), FrontEnd(SPEC)
    first, second = front_end.push(packets), front_end.push(replace(packets, boot_id=2))
    np.testing.assert_array_equal(first.features, second.features)


def test_the_receivers_faults_leave_the_features_alone():
    packets, rng = random_packets(700, SPEC.shape), np.random.default_rng(1)
    gain = rng.uniform(0.3, 3, (700, 3, 1, 1))
    phase = rng.uniform(0, 7, (700, 1, 1, 1)) + rng.normal(size=(700, 1, 1, 1)) * np.arange(12)
    faulty = replace(packets, csi=(packets.csi * gain * np.exp(1j * phase)).astype(np.complex64))
    np.testing.assert_allclose(FrontEnd(SPEC).push(faulty).features, FrontEnd(SPEC).push(packets).features, atol=1e-3)


@pytest.mark.parametrize("doppler_hz", [-28, -5, 9, 16])
@pytest.mark.parametrize("turn", [-2.0, 0.7])
def test_an_echo_shows_its_doppler_shift_and_direction_whatever_the_room_and_cables(doppler_hz, turn):
    rng, time_ns, tone = np.random.default_rng(0), np.arange(700) * 1_000_000, np.arange(114) / 114
    late = 0.1 * np.exp(2j * np.pi * (rng.random((3, 1)) - 4 * tone))
    echo = 0.05 * np.exp(1j * (2 * np.pi * doppler_hz * time_ns[:, None] / 1e9 - turn * np.arange(3)))
    csi = (1 + echo[..., None] + late) * np.exp(1j * rng.uniform(0, 7, (3, 1)))
    spec = FrontEndSpec(**dict(SPEC) | {"shape": (3, 1, 114)})
    features = FrontEnd(spec).push(Packets(time_ns, csi[:, :, None], np.zeros((700, 3), np.float32))).features[-1]
    energy, real, imaginary = np.split(features[-70:].reshape(7, 10), [1, 4])
    shift = [*DOPPLER_HZ, *-DOPPLER_HZ].index(doppler_hz)
    assert energy.argmax() == shift
    assert np.angle(real[0, shift] + 1j * imaginary[0, shift]) == pytest.approx(turn, abs=0.1)


@pytest.mark.parametrize("shape", [(1, 1, 56), (2, 2, 30), (3, 3, 4), (1, 1, 1)])
def test_other_shapes_silent_packets_and_missing_rssi_give_finite_features(shape):
    packets, spec = random_packets(1500, shape), FrontEndSpec(**dict(SPEC) | {"shape": shape})
    packets.csi[100:800], packets.rssi_db[:] = 0, np.nan
    features, first = FrontEnd(spec).push(packets).features[9:], MotionFeatures(spec.shape).groups["fingerprint"]
    assert np.flatnonzero(~np.isfinite(features).all(axis=0)).tolist() == [*range(first, first + shape[0])]


def test_another_shape_is_refused_with_the_fix():
    with pytest.raises(AdaposeError, match=r"3x2x56.*needs 3x1x12.*40 MHz"):
        FrontEnd(SPEC).push(random_packets(5, (3, 2, 56)))


def test_a_faster_stream_is_thinned_to_the_models_rate():
    spec, packets = SPEC.model_copy(update={"packet_rate_hz": 250}), random_packets(800, SPEC.shape)
    np.testing.assert_array_equal(FrontEnd(spec).push(packets).features, FrontEnd(spec).push(packets[::4]).features)
