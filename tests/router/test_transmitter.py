import ctypes
import os
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

RECEIVER = "02:12:34:56:78:01"
RATE_HZ = 500
SO_TIMESTAMPNS = 35
SYS_PIDFD_GETFD = 438


def make_air():
    for command in "add name csi0 type veth peer name air", f"set air address {RECEIVER} up", "set csi0 up":
        subprocess.run(["ip", "link", *command.split()], check=True)
    air = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    air.bind(("air", 0x88B5))
    air.settimeout(10)
    return air


def receive(air, count):
    return [struct.unpack(">6s6xH4sIIH", air.recv(100)) for _ in range(count)]


@pytest.fixture
def transmitter(mips_agent, own_network):
    command = [*mips_agent, "transmit", "--interface", "csi0", "--peer", RECEIVER, "--rate", str(RATE_HZ)]
    with subprocess.Popen(command) as process:
        yield process
        process.kill()


def test_probes_are_short_numbered_addressed_and_never_faster_than_the_rate(transmitter):
    with make_air() as air:
        receive(air, 1)
        start_s = time.monotonic()
        probes = receive(air, 2 * RATE_HZ)
        seconds = time.monotonic() - start_s
    ((destination, ethertype, magic, _, rate_hz),) = {(*probe[:4], probe[5]) for probe in probes}
    assert (destination.hex(":"), ethertype, magic, rate_hz) == (RECEIVER, 0x88B5, b"ADP1", RATE_HZ)
    assert set(np.diff([probe[4] for probe in probes])) == {1}
    assert seconds > 1.8


def test_the_default_rate_is_250(mips_agent, own_network):
    with subprocess.Popen([*mips_agent, "transmit", "--interface", "csi0", "--peer", RECEIVER]) as process:
        try:
            with make_air() as air:
                assert receive(air, 1)[0][-1] == 250
        finally:
            process.kill()


def test_probes_go_into_the_voice_queue_which_is_never_aggregated(transmitter):
    """A veth forgets a frame's priority, so the agent's own socket is asked."""
    with make_air() as air:
        receive(air, 1)
    files = Path(f"/proc/{transmitter.pid}/fd").iterdir()
    (number,) = (int(file.name) for file in files if int(file.name) > 2 and file.is_socket())
    process = os.pidfd_open(transmitter.pid)
    with socket.socket(fileno=ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process, number, 0)) as link:
        os.close(process)
        assert link.getsockopt(socket.SOL_SOCKET, socket.SO_PRIORITY) == 256 + 6


def test_lateness_does_not_add_up(transmitter):
    """By the kernel's stamps, most probes leave at the same point of their interval. Relative sleeps would drift."""
    with make_air() as air:
        air.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        stamps = [struct.unpack("ll", air.recvmsg(100, 100)[1][0][2]) for _ in range(RATE_HZ)]
    intervals = np.array([(seconds - stamps[0][0] + nanoseconds / 1e9) * RATE_HZ for seconds, nanoseconds in stamps])
    assert abs(np.exp(2j * np.pi * intervals).mean()) > 0.6
    assert np.median(np.diff(intervals)) == pytest.approx(1, abs=0.05)


def test_deadlines_that_were_missed_are_not_made_up_in_a_burst(transmitter):
    with make_air() as air:
        receive(air, 1)
        transmitter.send_signal(signal.SIGSTOP)
        time.sleep(1)
        start_s = time.monotonic()
        transmitter.send_signal(signal.SIGCONT)
        receive(air, 250)
        assert time.monotonic() - start_s > 0.3


def test_it_goes_on_when_wifi_restarts(transmitter):
    with make_air() as air:
        (before,) = receive(air, 1)
    subprocess.run(["ip", "link", "delete", "csi0"], check=True)
    with make_air() as air:
        (after,) = receive(air, 1)
    assert after[3] == before[3]
    assert after[4] > before[4]
