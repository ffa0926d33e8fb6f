import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.packets import Packets

LINK_HEADERS = {
    1: b"\xff" * 6 + b"NEXMON\x08\x00",
    113: struct.pack(">HHH8sH", 1, 1, 6, b"NEXMON", 0x800),
    276: struct.pack(">HHIHBB8s", 0x800, 0, 3, 1, 1, 6, b"NEXMON"),
    101: b"",
}


def udp(payload):
    ip_header = struct.pack(">BxH5xB10x", 0x45, 28 + len(payload), 17)
    return ip_header + struct.pack(">HHH2x", 5500, 5500, 8 + len(payload)) + payload


def integers(spectrum):
    return np.stack([np.real(spectrum), np.imag(spectrum)], axis=1).round().astype("<i2").tobytes()


def csi_packet(words, *, frame=0, sender=1, core=0, chip=0x65, channel=36, rssi=b"\xce\x80"):
    return udp(b"\x11\x11" + rssi + struct.pack("<6sHHHH", bytes([sender] * 6), frame, core, channel, chip) + words)


def numbered(count):
    """Packet n has the value n + 1 in every bin."""
    return [csi_packet(integers(np.full(64, n + 1)), frame=n) for n in range(count)]


def pcap(packets, link=1, order="<", parts_per_us=1):
    """One IP packet every 10 ms."""
    content = struct.pack(f"{order}IHH8xII", 0xA1B2C3D4 if parts_per_us == 1 else 0xA1B23C4D, 2, 4, 1 << 18, link)
    for number, packet in enumerate(packets):
        frame = LINK_HEADERS[link] + packet
        content += struct.pack(f"{order}4I", 1_700_000_000, number * 10_000 * parts_per_us, len(frame), len(frame))
        content += frame
    return content


def pcapng(packets, link=1):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    content = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + block(1, struct.pack("<HxxI", link, 0))
    for number, packet in enumerate(packets):
        frame = LINK_HEADERS[link] + packet
        content += block(6, struct.pack("<5I", 0, 395_000, number * 10_000, len(frame), len(frame)) + frame)
    return content


def imported(content, folder=Path()):
    (folder / "capture").write_bytes(content)
    return Packets.join(import_sessions(folder / "capture", folder / "session")[0].packets())


@pytest.mark.parametrize("link", LINK_HEADERS)
@pytest.mark.parametrize("container", [pcap, pcapng, lambda *given: pcap(*given, order=">", parts_per_us=1000)])
def test_every_container_and_link_type_reads_alike_among_other_traffic(container, link, caplog):
    first, second = numbered(2)
    found = imported(container([first, udp(b"a name query"), b"\x60 short", second], link))
    assert (found.time_ns.tolist(), found.csi[:, 0, 0, 0].tolist()) == ([0, 30_000_000], [1, 2])
    assert (found.rssi_db.tolist(), caplog.text) == ([[42], [42]], "")


@pytest.mark.parametrize(("chip", "mantissa_bits", "exponent_bits"), [(0x6A, 11, 6), (0xDEAD, 8, 5)])
def test_floating_point_chips_are_read_exactly(chip, mantissa_bits, exponent_bits):
    def word(real, imaginary, exponent):
        signed = [f"{value < 0:b}{abs(value):0{mantissa_bits}b}" for value in (real, imaginary)]
        return struct.pack("<I", int("".join(signed) + f"{exponent % 2**exponent_bits:0{exponent_bits}b}", 2))

    largest = 2**mantissa_bits - 1
    values = [(largest, -3, -16), (-5, largest, 0), (-largest, -1, 15)]
    found = imported(pcap([csi_packet(word(*value) * 64, chip=chip) for value in values]))
    assert found.csi[:, 0, 0, 0].tolist() == [complex(real, imaginary) * 2**power for real, imaginary, power in values]


@pytest.mark.parametrize(("bins", "status_word", "count"), [(64, 28, 55), (128, 0, 113), (256, 0, 241)])
def test_the_status_word_is_no_subcarrier(bins, status_word, count):
    spectrum = np.full(bins, 100)
    spectrum[status_word : status_word + 3] = 30_000
    assert imported(pcap([csi_packet(integers(spectrum))])).csi.ravel().tolist() == [100] * count


def test_older_firmware_has_neither_status_word_nor_rssi():
    found = imported(pcap([csi_packet(integers(np.fft.fftfreq(64, 1 / 64)), rssi=b"\x11\x11")]))
    assert (found.csi.ravel().tolist(), np.isnan(found.rssi_db).all()) == ([*range(-28, 0), *range(1, 29)], True)


def test_narrow_frames_and_other_channels_are_set_aside_but_a_fade_is_not(caplog):
    rng = np.random.default_rng(0)

    def frame(levels, channel=42):
        spectrum = np.repeat(levels, 64) * np.exp(0.1j * np.arange(256)) + rng.normal(0, 8, (256, 2)) @ [1, 1j]
        return csi_packet(integers(np.fft.ifftshift(spectrum)), channel=channel)

    wide, faded = [900] * 4, [900, 900, 40, 40]
    frames = [frame(levels) for levels in (wide, [0, 0, 900, 0], faded, [90, 90, 0, 0], wide)] + [frame(wide, 58)]
    assert (imported(pcap(frames)).time_ns // 10**7).tolist() == [0, 2, 4]
    assert all(kind in caplog.text for kind in ("third 20 MHz of 80 MHz", "lower 40 MHz of 80 MHz", "channel 58"))


def test_antennas_are_gathered_and_other_senders_and_antennas_left_out(caplog):
    packets = [
        csi_packet(integers(np.full(64, 10 * frame + core)), frame=frame, sender=7 if frame == 2 else 1, core=core << 8)
        for frame in range(5)
        for core in (2 if frame == 4 else 1, 0)
    ]
    found = imported(pcap(packets))
    assert (found.shape, found.csi[:, :, 0, 0].real.tolist()) == ((2, 1, 55), [[0, 1], [10, 11], [30, 31]])
    assert "1 from other senders" in caplog.text


@pytest.mark.parametrize(
    ("packet", "cause"),
    [
        (udp(b"\x11" * 274), "unknown chip"),
        (udp(bytes(274)), "no Nexmon packets"),
        (csi_packet(bytes(1024))[:600], "captured only in part"),
    ],
    ids=["chip", "other traffic", "snapshot length"],
)
def test_a_capture_without_usable_csi_is_explained(packet, cause):
    with pytest.raises(AdaposeError, match=cause):
        imported(pcap([packet] * 3))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([pcap, pcapng]), st.sampled_from([1, 113, 276]), st.integers(60, 6000), st.binary(max_size=300))
def test_damage_costs_only_the_packets_that_it_touches(tmp_path_factory, container, link, position, garbage):
    content = container(numbered(20), link)
    found = imported(content[:position] + garbage + content[position + len(garbage) :], tmp_path_factory.mktemp("pcap"))
    assert len(found) <= 20
    assert len(set(found.csi[:, 0, 0, 0].tolist()) & set(range(1, 21))) >= 18


@pytest.mark.parametrize(("pause_s", "stored_s"), [(2400, 2400), (4400, 4400), (-4000, 1), (10**8, 1)])
def test_a_long_pause_keeps_its_length_and_a_clock_that_was_set_is_a_jump(pause_s, stored_s):
    first, second = (pcap([packet]) for packet in numbered(2))
    found = imported(first + struct.pack("<I", 1_700_000_000 + pause_s) + second[28:])
    assert found.time_ns.tolist() == [0, stored_s * 10**9]
