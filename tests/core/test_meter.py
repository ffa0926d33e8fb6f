"""The meter and the rules, on the events that an agent would send. The clock is made up, so nothing waits."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from adapose.atheros import Records
from adapose.clock import Probe
from adapose.link.client import Lost
from adapose.link.meter import LinkMeter, Reading
from adapose.link.protocol import Batch, Status
from adapose.link.quality import ROUTER_SHAPE, find_faults
from adapose.link.stream import RouterStream
from support.samples import random_packets

RATE_HZ, TICK_NS, SECOND_NS = 250, 100_000_000, 10**9
NAN = float("nan")


def readings(is_lost, seconds=16, *, is_counted=True):
    """One for each tenth of a second, of a link that loses the probes at those times for which `is_lost` is true."""
    sent = random_packets(seconds * RATE_HZ, (1, 1, 4), RATE_HZ)
    numbers = np.flatnonzero(~is_lost(sent.time_ns / 1e9))
    records = Records.encode(replace(sent, rssi_db=np.full_like(sent.rssi_db, 40))[numbers])
    stream, delivered, found = RouterStream(), 0, []
    for now_ns in range(0, seconds * SECOND_NS, TICK_NS):
        count = int(records.time_ns.searchsorted(now_ns))
        stream.note(Probe(1, now_ns, now_ns, now_ns), now_ns)
        if count > delivered:
            stream.note(Batch(1, delivered, records[delivered:count]), now_ns)
        delivered = count
        if now_ns % SECOND_NS == 0:  # like the agent, it learns of a gap only from the probe after it
            missed = int(numbers[count - 1]) + 1 - count if count and is_counted else 0
            counters = {"records": count, "probes_missed": missed, "probe_rate_hz": RATE_HZ}
            stream.note(Status(source="replay", counters=counters), now_ns)
        found.append(stream.read(now_ns))
    return found


def verdict(reading):
    return " ".join(map(str, find_faults(reading)))


@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.9, 0.97])
def test_random_loss_is_measured_and_the_verdict_holds_still(share):
    for reading in readings(lambda time_s: np.random.default_rng(0).random(len(time_s)) < share)[60:]:
        assert reading.share_lost == pytest.approx(share, abs=0.04 if share > 0.1 else share)
        assert reading.rate_hz == pytest.approx(RATE_HZ * (1 - reading.share_lost), abs=5)
        assert ("lost in the air" in verdict(reading)) if share > 0.1 else not verdict(reading)


def test_a_link_that_is_often_silent_has_a_steady_loss():
    for reading in readings(lambda time_s: time_s % 2.3 > 1.4, seconds=30)[60:]:
        assert reading.share_lost == pytest.approx(0.39, abs=0.06)
        assert reading.rate_hz == pytest.approx(RATE_HZ * (1 - reading.share_lost), abs=1)
        assert "drops out" in verdict(reading)
        assert "up to 0.9 s" in verdict(reading)


@pytest.mark.parametrize("end_s", [12.05, 12.5, 12.95])
def test_an_outage_is_not_held_against_the_link_that_returns(end_s):
    found = readings(lambda time_s: (time_s > 2) & (time_s < end_s), seconds=20)
    assert (found[100].state, found[100].rate_hz, found[100].rssi_db) == ("silent", 0, [])
    assert "No usable packets" in verdict(found[100])
    for reading in found[131:]:
        assert (reading.share_lost, verdict(reading)) == (0, "")
        assert reading.rate_hz == pytest.approx(RATE_HZ, abs=1)


def test_a_link_that_starts_just_after_the_connection_is_not_judged_by_its_first_packets():
    """Three of six probes arrive just before the counters do. That happens on good links too."""
    found = readings(lambda time_s: (time_s < 0.975) | ((time_s > 0.981) & (time_s < 0.993)), seconds=4)
    assert {verdict(reading) for reading in found[10:]} == {""}
    assert (found[15].is_settled, found[25].is_settled) == (False, True)


def test_short_dropouts_are_named_though_little_is_lost():
    reading = readings(lambda time_s: time_s % 1 > 0.85)[-1]
    assert reading.share_lost == pytest.approx(0.15, abs=0.01)
    assert verdict(reading).startswith("The link drops out 5 times in 5 s, for up to 0.2 s. Probes are lost")


def test_a_transmitter_that_pauses_or_is_slow_is_not_blamed_on_the_air():
    pausing = readings(lambda time_s: time_s % 0.5 > 0.3, is_counted=False)[-1]
    slow = readings(lambda time_s: np.arange(len(time_s)) % 2 == 1, is_counted=False)[-1]
    assert (pausing.share_lost, slow.share_lost) == (0, 0)
    assert "transmitter pauses" in verdict(pausing)
    assert verdict(slow).startswith("Only 125 of 250 packets a second arrive. The transmitter cannot send faster.")


def test_records_lost_after_the_router_are_blamed_on_the_cable():
    stream, records = RouterStream(), Records.encode(random_packets(400, rate_hz=100))
    status, now_ns = Status(source="replay"), 4 * SECOND_NS
    for event in Probe(1, 0, 0, 0), status, Batch(1, 0, records[:1]), Lost(200), Batch(1, 201, records[201:]), status:
        stream.note(event, now_ns)
    assert stream.read(now_ns).share_lost == pytest.approx(0.5, abs=0.01)
    assert (stream.received, stream.lost) == (200, 200)
    assert "Check the cable" in verdict(stream.read(now_ns))


@pytest.mark.parametrize(
    ("rssi_db", "symptom"),
    [
        ([40, 42, 38], None),
        ([15, 35, 20], None),
        ([NAN, 45, 8], "Antenna 3 is weak. Antenna 1 has no RSSI. The levels are none / 45 / 8 dB above the noise."),
        ([60, 60, 35], "Antenna 3 is weak. The levels are 60 / 60 / 35 dB above the noise."),
        ([9, 45, 8], "Antennas 1 and 3 are weak. The levels are 9 / 45 / 8 dB above the noise."),
        ([45, NAN, NAN], "Antennas 2 and 3 have no RSSI. The levels are 45 / none / none dB above the noise."),
        ([9, NAN, 8], "The signal is weak. The levels are 9 / none / 8 dB above the noise."),
        ([NAN, NAN, NAN], "The receiver reports no RSSI."),
    ],
)
def test_every_bad_antenna_is_named_by_its_own_number(rssi_db, symptom):
    faults = find_faults(Reading(source="live", shapes=Counter([ROUTER_SHAPE]), rssi_db=rssi_db))
    assert [fault.symptom for fault in faults] == ([symptom] if symptom else [])


def test_packets_without_rssi_do_not_hide_that_of_the_others():
    meter, packets = LinkMeter(), random_packets(100)
    packets.rssi_db[:] = NAN
    packets.rssi_db[::10, 1:] = 45, 8
    meter.add(packets)
    np.testing.assert_array_equal(meter.read().rssi_db, [NAN, 45, 8])


@pytest.mark.parametrize("piece", [1, 7, 200])
def test_csi_that_stops_changing_is_fatal_until_it_changes_again(piece):
    meter, packets, found = LinkMeter(), random_packets(600, rate_hz=RATE_HZ), []
    packets.csi[250:400] = packets.csi[250]
    for part in packets[:200], packets[200:400], packets[400:]:
        for first in range(0, len(part), piece):
            meter.add(part[first : first + piece])
        found.append([fault.symptom for fault in find_faults(meter.read()) if fault.is_fatal])
    assert found == [[], ["Every packet has the same CSI, so the radio is not measuring."], []]


def test_a_second_shape_is_a_fault_of_shape_and_not_of_rate():
    meter = LinkMeter()
    meter.add(random_packets(1))
    meter.count(Counter())
    meter.add(random_packets(150, rate_hz=150))
    meter.add(random_packets(100, (3, 1, 56), rate_hz=100))
    meter.count(Counter())
    (fault,) = find_faults(replace(meter.read(), source="live", probe_rate_hz=RATE_HZ))
    assert (meter.shape, fault.check) == (ROUTER_SHAPE, "CSI shape")
    assert "20 MHz frames" in fault.cure


def test_the_meter_survives_times_that_run_backwards():
    meter = LinkMeter()
    meter.add(random_packets(31, rate_hz=10)[::-1])
    assert meter.read().rate_hz == 10
