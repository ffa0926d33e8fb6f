"""One receiver, broken in each way that the doctor names and mended again."""

import re
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import repeat

import pytest

from adapose.deploy import doctor
from adapose.deploy.doctor import diagnose
from adapose.deploy.login import log_in
from adapose.deploy.provisioning import set_up
from adapose.link.address import find_router
from adapose.link.survey import survey
from adapose.simulator.standin import StandInRouter
from support.agent import answers, wait_until
from support.cable import Cable
from support.commands import adapose, refusal, run
from support.driver import probe_records, record
from support.router import FIRST_ADDRESS, ip
from support.samples import feed_of, random_packets

RATE_HZ = 200
PACKETS = random_packets(20)


class Patient:
    def __init__(self, router):
        self.router, self.address = router, find_router()
        self._boots = 0
        self.send()

    def send(self, packets=PACKETS, pace_hz=RATE_HZ, **changes):
        self._boots += 1
        changes.setdefault("sender", self.router.uci()["wireless.adapose.maclist"])
        self.router.driver.play(probe_records(packets, RATE_HZ, boot_id=self._boots, **changes), pace_hz)

    def assert_fails(self, check, words, address=None):
        *fine, last = diagnose(address or self.address)
        assert (last.check, last.is_fine) == (check, False), last
        assert words in last.detail
        assert all(finding.is_fine for finding in fine)

    @contextmanager
    def with_file(self, path, content):
        before = self.router.read(path)
        self.router.write(path, content)
        yield
        self.router.write(path, before)


@pytest.fixture
def patient(new_router, monkeypatch):
    monkeypatch.setattr(doctor, "survey", partial(survey, seconds=1.3))
    with new_router() as router:
        set_up("receiver", FIRST_ADDRESS, country="DE", rate_hz=RATE_HZ)
        wait_until(lambda: answers(router.address, 5577))
        yield Patient(router)


def test_a_healthy_pair_passes_records_stops_and_starts(patient):
    lines = adapose("router", "doctor").splitlines()
    checks = [
        "cable",
        "SSH",
        "driver",
        "association",
        "width",
        "rate",
        "agent",
        "packets",
        "CSI shape",
        "antennas",
        "clock",
    ]
    assert [line[:20].strip().split(None, 1) for line in lines[:-1]] == [["ok", check] for check in checks]
    assert "3x1x114" in adapose("record", "--out", "session", "--camera", "none", "--seconds", 1)

    patient.send(sequence_step=2)
    status = adapose("router", "status")
    lost = re.search(r"Lost in the air or kernel +(.*)%\n +Lost after the router +0\n", status)
    assert float(lost[1]) == pytest.approx(50, abs=3)
    assert re.search(r"Verdict +\d+% of the packets are lost", status)
    assert "40 / 42 / 38" in status

    adapose("router", "stop")
    assert "router start" in refusal("router", "status")
    stopped = run("router", "doctor")
    assert stopped.returncode == 1
    assert "radio is off" in stopped.stdout.splitlines()[-1]
    adapose("router", "start")
    wait_until(lambda: answers(patient.address.host, 5577))
    patient.send()
    adapose("router", "doctor")


def test_faults_up_to_the_agent(patient, monkeypatch):
    ip("link set cable down")
    patient.assert_fails("cable", "LAN port")
    ip("link set cable up")
    wait_until(lambda: answers(patient.address.host, 22))

    with (
        patient.with_file("etc/dropbear/authorized_keys", ""),
        patient.with_file("etc/shadow", "root:*:0:0:99999:7:::"),
    ):
        patient.assert_fails("SSH", "refused the login")
    with patient.with_file("board/bitrate", ""):
        patient.assert_fails("association", "has not joined")
    with patient.with_file("board/width", "20"):
        patient.assert_fails("width", "20 MHz wide")
    for bitrate, words in [
        ("6.0 MBit/s", "not 802.11n"),
        ("405.0 MBit/s MCS 23 40MHz", "more than one stream"),
        ("6.5 MBit/s MCS 0", "only 56 tones"),
    ]:
        with patient.with_file("board/bitrate", bitrate):
            patient.assert_fails("rate", words)

    patient.assert_fails("agent", "token", replace(patient.address, token="wrong"))
    patient.assert_fails("agent", "No agent answers", replace(patient.address, port=5578))
    with StandInRouter(feed_of(PACKETS), port=0) as stand_in, monkeypatch.context() as patch:
        patch.setattr(doctor, "survey", lambda address: survey(stand_in.address, 0.3))
        patient.assert_fails("agent", "stand-in")

    with log_in(patient.address.host) as shell:
        shell.upload(b"#!/bin/busybox ash\nsleep 60\nexit\n", "/tmp/recvCSI", 0o755)
        shell.run("/tmp/recvCSI >/dev/null 2>&1 &")
        patient.assert_fails("agent", "recvCSI")
        shell.run("killall recvCSI; /etc/init.d/adapose stop")
        patient.assert_fails("agent", "not running")
        shell.run("rm /dev/CSI_dev")
        patient.assert_fails("driver", "router flash")


def test_faults_in_the_stream(patient):
    block = bytes(range(171)) * 5
    for changes, check, words in [
        ({"csi_block": block[:641], "frame": bytes(1924), "shape": (3, 0, 114)}, "packets", "Three streams"),
        ({"csi_block": b""}, "packets", "lacks the CSI firmware"),
        ({"sender": "02:00:00:00:00:99"}, "packets", "not this pair's"),
        ({"csi_block": block, "frame": block}, "packets", "damaged"),
        ({"phy_error": 1, "frame": bytes(54)}, "packets", "radio reports errors"),
        ({"sequence_step": 4, "pace_hz": RATE_HZ / 4}, "packets", "lost in the air"),
        ({"pace_hz": RATE_HZ / 4}, "packets", "cannot send faster"),
        ({"packets": random_packets(9, (3, 1, 56))}, "CSI shape", "20 MHz frames"),
        ({"packets": random_packets(9, (3, 2, 114))}, "CSI shape", "block coding"),
        ({"packets": random_packets(9, (2, 1, 114))}, "CSI shape", "three antennas"),
        ({"packets": PACKETS[:1]}, "CSI shape", "same CSI"),
        ({"rssi_db": (45, 12, 44)}, "antennas", "Antenna 2 is weak"),
        ({"rssi_db": (-128, 45, 8)}, "antennas", "Antenna 3 is weak. Antenna 1 has no RSSI"),
        ({"rssi_db": (9, 12, 8)}, "antennas", "signal is weak"),
        ({"time_us": 0}, "clock", "advanced 0.00 s"),
    ]:
        patient.send(**changes)
        patient.assert_fails(check, words)

    patient.router.driver.play(repeat(record(block, b"")[:-5]), RATE_HZ)
    patient.assert_fails("packets", "unknown layout")
    patient.router.driver.stop()
    patient.assert_fails("packets", "reports nothing")


def test_a_slow_way_to_the_router_is_named(patient, monkeypatch):
    with Cable(patient.address, delay_s=lambda: 0.006) as slow:
        monkeypatch.setattr(doctor, "survey", lambda address: survey(slow.address))
        patient.assert_fails("clock", "cable of its own")
