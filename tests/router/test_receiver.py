import socket
import struct
import subprocess
import time
import zlib
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from adapose.atheros import Records, open_log
from adapose.link.client import LinkClient, Lost
from adapose.link.protocol import Batch, Status
from adapose.session import Session
from adapose.settings import secrets_file
from support.agent import TOKEN, answers, collect, count_records, only, receiving, wait_until
from support.commands import adapose, started
from support.driver import probe_frame, probe_records, record
from support.samples import random_packets

PACKETS = random_packets(50)
CSI = bytes(range(171)) * 5


def as_entry(driver_record):
    """A log has the length in front, where the driver has it behind."""
    return driver_record[-2:] + driver_record[:-2]


def counters_after(receiver, records):
    receiver.driver.write(records)
    time.sleep(0.3)
    with LinkClient(receiver.address) as link:
        counters = only(Status, collect(link, seconds=0.5))[0].counters
    return {name: value for name, value in counters.items() if value and name not in ("clients", "probe_rate_hz")}


def record_through(receiver, records):
    """What `adapose record` stores of these, which come after others that get it started."""
    secrets_file().parent.mkdir(parents=True)
    secrets_file().write_text(f'[link_tokens]\n"127.0.0.1" = "{TOKEN}"')
    with started("record", "--out", "session", "--router", receiver.address, "--camera", "none") as recorder:
        receiver.driver.play((record(CSI, probe_frame(number, boot_id=9)) for number in range(9999)), rate_hz=50)
        wait_until(Path("session").exists)
        receiver.driver.stop()
        receiver.driver.write(records)
        time.sleep(2)
        recorder.terminate()
        summary = recorder.stdout.read()
    return b"".join(piece.entries().tobytes() for piece in Session("session").records()), summary


def test_the_build_is_a_static_big_endian_soft_float_mips_program():
    adapose("router", "build", "--out", "agent")
    elf = Path("agent").read_bytes()
    assert (elf[:6], elf[18:20]) == (b"\x7fELF\x01\x02", b"\x00\x08")
    table, entry_bytes, count = struct.unpack_from(">I10xHH", elf, 28)
    segments = dict(struct.unpack_from(">II", elf, table + index * entry_bytes) for index in range(count))
    interpreter, abi_flags, soft_float = 3, 0x70000003, 3
    assert interpreter not in segments
    assert elf[segments[abi_flags] + 7] == soft_float


def test_real_records_are_stored_bit_for_bit(mips_agent, data):
    names = "big-endian-marked", "little-endian", "shape-changes", "cut-short", "checksums-differ"
    logs = [open_log(data / f"atheros/{name}.dat").records for name in names]
    entries = [log[index : index + 1].entries().tobytes() for log in logs for index in range(len(log))]
    assert b"".join(entries[:16]) == (data / "atheros/big-endian-marked.dat").read_bytes()[1:]
    with receiving(mips_agent, ["--keep-all"]) as receiver:
        stored, _ = record_through(receiver, [entry[2:] + entry[:2] for entry in entries])
    assert stored.endswith(b"".join(entries))


def test_114_tone_probes_are_stored_bit_for_bit_and_loss_in_the_air_is_told_apart(mips_agent):
    records = list(islice(probe_records(PACKETS), 1000))
    del records[500:507]
    with receiving(mips_agent) as receiver:
        stored, summary = record_through(receiver, records)
    assert stored.endswith(b"".join(map(as_entry, records)))
    assert "lost 7 in the air or kernel and 0 after the router" in summary


def test_everything_else_is_counted_by_cause(mips_agent):
    frame = probe_frame(5)
    with receiving(mips_agent, earlier_records=[record(CSI, probe_frame(0))] * 3) as receiver:
        counters = counters_after(
            receiver,
            [
                record(CSI, probe_frame(1)),
                record(CSI, probe_frame(2))[:-2],  # some drivers have no trailer
                record(CSI, probe_frame(2)),
                record(b"", probe_frame(3)),
                record(CSI, frame)[:-9],
                record(CSI, frame)[:-2] + b"\0\0",
                b"short",
                record(CSI[:641], bytes(1924), shape=(3, 0, 114)),
                record(CSI, bytes(54), phy_error=1),
                record(CSI, CSI),
                record(CSI, frame[:-1] + b"?"),
                record(CSI, probe_frame(5, sender="02:00:00:00:00:99")),
                record(CSI, frame.replace(b"ADP1", b"ARP!")),
                record(CSI, probe_frame(8), phy_error=7),
                record(CSI, probe_frame(70_000, boot_id=2)),  # a restarted transmitter has lost nothing
            ],
        )
    assert counters == {
        "records": 4,
        "probes_missed": 4,
        "stale": 3,
        "repeated": 1,
        "no_csi": 1,
        "malformed": 3,
        "split_buffer": 1,
        "phy_error": 1,
        "bad_checksum": 2,
        "other_traffic": 2,
    }


def test_a_real_frames_checksum_is_accepted(mips_agent, data):
    """A real frame, with a probe written into its data and the checksum changed by exactly what that changes."""
    entry = open_log(data / "atheros/little-endian.dat").records[:1].entries().tobytes()
    frame = entry[-1040:]
    probed = frame[:36] + probe_frame(1)[36:50] + frame[50:-4]
    change = zlib.crc32(frame[28:-4]) ^ zlib.crc32(probed[28:])
    probed += struct.pack("<I", struct.unpack("<I", frame[-4:])[0] ^ change)
    with receiving(mips_agent, ["--peer", frame[10:16].hex(":")]) as receiver:
        assert counters_after(receiver, [record(CSI, probed)]) == {"records": 1}


@pytest.mark.parametrize("frame_bytes", [0, 1040])
def test_the_ring_holds_over_ten_seconds_and_what_fell_out_is_counted(mips_agent, frame_bytes):
    total = 40_000

    def numbered(number):
        return record(CSI[: 855 if frame_bytes else 400], bytes(frame_bytes + number % 7), time_us=number)

    with receiving(mips_agent, ["--keep-all"]) as receiver, LinkClient(receiver.address) as link:
        collect(link, seconds=0.5)
        receiver.driver.write([numbered(0)])
        collect(link, records=1)
        receiver.driver.write(map(numbered, range(1, total)))
        events = []
        while not only(Batch, events) or only(Batch, events)[-1].end_sequence < total:
            new = collect(link, records=1)
            assert only(Batch, new)
            events += new
    assert count_records(events) + sum(lost.records for lost in only(Lost, events)) == total - 1
    for batch in only(Batch, events):
        expected = range(batch.first_sequence, batch.end_sequence)
        assert batch.records.entries().tobytes() == b"".join(as_entry(numbered(number)) for number in expected)
    numbers = Records.join([batch.records for batch in only(Batch, events)]).header["radio_time_us"]
    np.testing.assert_array_equal(numbers[-10_000:], np.arange(total - 10_000, total))


def test_idle_strangers_do_not_lock_a_client_out(mips_agent):
    with receiving(mips_agent) as receiver:
        receiver.driver.play(probe_records(PACKETS), rate_hz=1000)
        strangers = [socket.create_connection(("127.0.0.1", receiver.address.port)) for _ in range(30)]
        with LinkClient(receiver.address) as link:
            assert count_records(collect(link, seconds=4, records=100)) >= 100
        for stranger in strangers:
            stranger.close()


@pytest.mark.usefixtures("own_network")
def test_it_answers_on_its_own_interface_alone(mips_agent):
    subprocess.run(["ip", "link", "add", "name", "wired", "type", "veth", "peer", "name", "other"], check=True)
    Path("token").write_text(TOKEN)
    command = [
        *mips_agent,
        "receive",
        "--interface",
        "wired",
        "--keep-all",
        "--token-file",
        "token",
        "--device",
        "fifo",
    ]
    subprocess.run(["mkfifo", "fifo"], check=True)
    with subprocess.Popen(command) as agent:
        try:
            wait_until(lambda: "%wired:5577" in subprocess.check_output(["ss", "-ltn"], text=True))
            assert not answers("127.0.0.1", 5577)
        finally:
            agent.kill()


@pytest.mark.parametrize(
    "options",
    [
        "",
        "receive --interface lo --keep-all",
        "receive --interface lo --keep-all --token-file /dev/null",
        "transmit --interface lo --peer 02:00",
    ],
)
def test_it_does_not_start_without_a_token_or_a_peer(mips_agent, options):
    result = subprocess.run([*mips_agent, *options.split()], capture_output=True, text=True, timeout=10)
    assert (result.returncode, result.stderr[:6]) == (2, "usage:")
