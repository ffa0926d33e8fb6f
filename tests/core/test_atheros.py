import json
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from adapose.atheros import Records, bits, open_log, read_log
from adapose.atheros.stamps import unwrap_microseconds
from adapose.errors import AdaposeError
from adapose.packets import CsiShape
from support.samples import random_packets

shapes = st.builds(CsiShape, st.integers(1, 3), st.integers(1, 3), st.sampled_from([1, 3, 56, 114]))


def entry(order, csi_block, shape, time_us=0, payload=b"frame"):
    """Written from the driver's struct, without our encoder."""
    rx, streams, tones = shape
    fields = time_us, len(csi_block), 5180, 0, 0, 0x80, 1, tones, rx, streams, 40, 38, -128, 35, len(payload)
    record = struct.pack(f"{order}QHH7B4bH", *fields) + csi_block + payload
    return struct.pack(f"{order}H", len(record)) + record


def small_log(order=">", times_us=range(0, 5000, 1000)):
    packets = random_packets(len(times_us), (3, 2, 3))
    blocks = bits.pack(packets.csi)
    entries = [entry(order, block.tobytes(), (3, 2, 3), time) for block, time in zip(blocks, times_us, strict=True)]
    return packets.csi, entries


def saved(data):
    Path("log.dat").write_bytes(data)
    return "log.dat"


def test_the_vector_from_the_tools_own_decoder():
    block = np.frombuffer(bytes.fromhex("ff07f01f803893310000"), np.uint8)
    csi = bits.unpack(block, np.array([0]), CsiShape(2, 2, 1))
    assert csi[0, :, :, 0].tolist() == [[1 - 1j, 100 - 200j], [-512 + 511j, 3j]]
    assert bits.pack(csi).tobytes() == block.tobytes()


@given(shapes, st.randoms(use_true_random=False))
def test_unpack_agrees_with_reading_one_bit_at_a_time(shape, random):
    block = random.randbytes(bits.block_bytes(shape.rx * shape.streams * shape.tones))
    stream = int.from_bytes(block, "little")
    csi = bits.unpack(np.frombuffer(block, np.uint8), np.array([0]), shape)[0]
    for (rx, spatial, tone), value in np.ndenumerate(csi):
        sample = stream >> 20 * ((tone * shape.streams + spatial) * shape.rx + rx)
        imaginary, real = (((sample >> shift & 1023) ^ 512) - 512 for shift in (0, 10))
        assert value == complex(real, imaginary)


@given(shapes, st.integers(0, 400))
@example(CsiShape(3, 3, 114), 2500)
def test_encoding_round_trips(shape, count):
    packets = random_packets(count, shape, seed=count)
    decoded = Records.parse(Records.encode(packets).entries()).decode(shape)
    for name in "time_ns", "csi", "rssi_db":
        np.testing.assert_array_equal(getattr(decoded, name), getattr(packets, name))


def test_values_that_do_not_fit_ten_bits_are_refused():
    packets = random_packets(2)
    packets.csi[1, 0, 0, 0] = 512
    with pytest.raises(AdaposeError, match="10-bit"):
        Records.encode(packets)


@pytest.mark.parametrize(("order", "marker"), [("<", b""), (">", b""), ("<", b"\x00"), (">", b"\xff")])
def test_all_four_log_variants_read_alike(order, marker):
    csi, entries = small_log(order)
    log = open_log(saved(marker + b"".join(entries)))
    assert (log.byte_order, log.leading_bytes, log.leftover_bytes) == (order, len(marker), 0)
    assert log.records.entries().tobytes() == b"".join(small_log(">")[1])
    packets = read_log("log.dat")
    np.testing.assert_array_equal(packets.csi, csi)
    np.testing.assert_array_equal(packets.rssi_db[0], [38, np.nan, 35])


def test_a_log_cut_at_any_byte_keeps_its_whole_records():
    _, entries = small_log()
    data, size = b"".join(entries), len(entries[0])
    for length in range(size, len(data)):
        log = open_log(saved(data[:length]))
        assert (len(log.records), log.leftover_bytes) == divmod(length, size)


def test_reading_goes_on_after_damage():
    csi, entries = small_log()
    entries[2] = b"\x12\x34" + entries[2][2:]
    assert open_log(saved(b"".join(entries))).leftover_bytes == len(entries[2])
    np.testing.assert_array_equal(read_log("log.dat").csi, csi[[0, 1, 3, 4]])


@given(st.lists(st.tuples(st.integers(0, 394), st.integers(0, 255)), max_size=30), st.integers(0, 395))
def test_no_corruption_crashes_the_parser(changes, length):
    data = np.frombuffer(bytearray().join(small_log()[1]), np.uint8)
    for position, value in changes:
        data[position % len(data)] = value
    records = Records.parse(data[:length])
    assert records.entry_bytes.sum() <= length
    for shape, count in records.shapes().items():
        assert records.decode(shape).csi.shape == (count, *shape)


@given(st.integers(0, 1499), st.sampled_from([0, 10, 25]))
def test_a_long_run_of_equal_entries_is_checked_as_closely(row, field):
    records = Records.encode(random_packets(1500, (1, 1, 3)))
    data = records.entries()
    data[records.starts[row] + field] ^= 1
    np.testing.assert_array_equal(Records.parse(data).starts, np.delete(records.starts, row))


def test_times_run_on_through_a_wrap_and_a_jump():
    saved(b"".join(small_log(times_us=[2**32 - 1500, 2**32 - 500, 500, 2**32 - 10**8, 2**32 - 10**8 + 1000])[1]))
    assert (read_log("log.dat").time_ns // 1000).tolist() == [0, 1000, 2000, 1_002_000, 1_003_000]
    assert open_log("log.dat").jumps_ns == [1_002_000_000]


@pytest.mark.parametrize(("odd_us", "placed_us"), [(2000 + 2**28, 2000), (2**32 - 10**6, 2000), (999, 1000)])
def test_one_bad_stamp_shifts_no_other_packet(odd_us, placed_us):
    saved(b"".join(small_log(times_us=[0, 1000, odd_us, 3000, 4000])[1]))
    assert (read_log("log.dat").time_ns // 1000).tolist() == [0, 1000, placed_us, 3000, 4000]


@given(st.integers(1, 40), st.integers(10**5, 10**9), st.sampled_from([-1, 1]), st.integers(0, 2**32 - 1))
def test_a_run_of_stray_stamps_shifts_no_other_packet(count, offset_us, sign, start_us):
    true_us = np.arange(150) * 1000
    stamps_us = true_us + start_us
    stamps_us[50 : 50 + count] += sign * offset_us
    time_ns, jumps_ns = unwrap_microseconds(stamps_us % 2**32)
    assert (time_ns.tolist(), jumps_ns) == ((true_us * 1000).tolist(), [])


def test_a_clock_that_is_set_back_and_then_catches_up_has_jumped():
    stamps_us = np.r_[0:10, 4:20] * 10_000
    assert unwrap_microseconds(stamps_us).jumps_ns == [1_090_000_000]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"time,amplitude\n" * 100, "not an Atheros"),
        (bytes(5000), "not an Atheros"),
        (entry(">", b"", (3, 0, 114)) * 3, "none holds CSI.*CSI firmware"),
        (entry(">", bytes(641), (3, 0, 114), payload=bytes(1924)) * 3, "three streams"),
        (b"".join(small_log(times_us=[0, 0, 0])[1]), "same timestamp"),
    ],
    ids=["empty", "text", "zeros", "no CSI", "split", "no times"],
)
def test_an_unusable_file_is_explained(content, cause):
    with pytest.raises(AdaposeError, match=cause):
        open_log(saved(content)).timed_records()


def test_real_logs_agree_with_an_independent_decoder(data):
    cases = json.loads((data / "atheros/expected.json").read_text())
    assert len(cases) == 6
    for name, expected in cases.items():
        log = open_log(data / "atheros" / name)
        found = {
            "byte_order": {"<": "little", ">": "big"}[log.byte_order],
            "leading_bytes": log.leading_bytes,
            "records": len(log.records),
            "leftover_bytes": log.leftover_bytes,
            "shapes_rx_streams_tones": {str(shape): count for shape, count in log.records.shapes().items()},
        }
        if log.records.shapes():
            sums = read_log(log.path).csi.sum(axis=(0, 3), dtype=complex)
            found["commonest_shape_sum_real_by_rx_stream"] = sums.real.tolist()
            found["commonest_shape_sum_imag_by_rx_stream"] = sums.imag.tolist()
        assert found == expected, name


@pytest.mark.parametrize("window_bytes", [700, 4096, 100_003])
def test_a_log_reads_the_same_in_windows_of_any_size(data, window_bytes, monkeypatch):
    whole = (data / "atheros/little-endian.dat").read_bytes()
    Path("damaged.dat").write_bytes(whole[:50_000] + b"\xff" * 30_000 + whole[50_100:-9])
    at_once = open_log("damaged.dat")
    monkeypatch.setattr("adapose.atheros.log._WINDOW_BYTES", window_bytes)
    in_windows = open_log("damaged.dat")
    assert in_windows.leftover_bytes == at_once.leftover_bytes > 30_000
    np.testing.assert_array_equal(Records.join(list(in_windows.pieces(77))).entries(), at_once.records.entries())
