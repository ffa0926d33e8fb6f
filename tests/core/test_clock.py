import numpy as np
import pytest

from adapose.clock import Probe, fit_clock


def probes_of(router_clock, seconds, max_delay_ms):
    sent = np.arange(seconds * 10) * 100_000_000
    there, back = np.random.default_rng(seconds).uniform(0.1e6, max_delay_ms * 1e6, (2, len(sent))).astype(int)
    return [Probe(1, *times) for times in zip(sent, router_clock(sent + there), sent + there + back, strict=True)]


@pytest.mark.parametrize("seconds", [30, 600])
@pytest.mark.parametrize("drift_ppm", [-100, 0, 100])
def test_drift_and_random_delay_leave_under_a_millisecond(seconds, drift_ppm):
    def router_clock(host_ns):
        return 7 * 10**15 + (host_ns * (1 + drift_ppm * 1e-6)).astype(int)

    clock = fit_clock(probes_of(router_clock, seconds, max_delay_ms=20))
    host_ns = np.linspace(0, seconds * 1e9, 1000).astype(int)
    assert abs(clock.to_host(router_clock(host_ns)) - host_ns).max() < 1e6


def test_a_drift_that_changes_is_followed():
    def warming_clock(host_ns):
        return (host_ns + 15e-6 * host_ns**2.0 / 3600e9).astype(int)  # 30 ppm faster after an hour

    clock = fit_clock(probes_of(warming_clock, 3600, max_delay_ms=2))
    host_ns = np.linspace(0, 3600e9, 1000).astype(int)
    assert abs(clock.to_host(warming_clock(host_ns)) - host_ns).max() < 0.1e6


def test_a_record_that_came_quickly_tightens_a_probe_whose_answer_was_held_up():
    clock = fit_clock([Probe(1, sent_ns=1000, router_ns=50, received_ns=9000, record_lag_ns=1050)])
    assert (clock.to_host(np.array([50])).tolist(), clock.error_ns) == ([1050], 50)


def test_one_probe_gives_its_midpoint_and_half_its_round_trip():
    clock = fit_clock([Probe(1, sent_ns=1000, router_ns=50, received_ns=1400)])
    assert (clock.to_host(np.array([50])).tolist(), clock.error_ns) == ([1200], 200)


@pytest.mark.parametrize("step_s", [-600, -0.8, 0.1])
def test_a_step_of_the_hosts_clock_spoils_neither_side(step_s):
    def router_clock(host_ns):
        return host_ns - (host_ns > 30.05e9) * int(step_s * 1e9)

    clock = fit_clock(
        [probe for probe in probes_of(router_clock, 60, max_delay_ms=2) if not 30e9 < probe.sent_ns < 31e9]
    )
    host_ns = np.array([1e9, 29.9e9, 31.1e9, 59e9]).astype(int)
    assert abs(clock.to_host(router_clock(host_ns)) - host_ns).max() < 0.5e6
    assert clock.is_known(router_clock(np.array([29.9e9, 30.5e9, 31.1e9]).astype(int))).tolist() == [True, False, True]
