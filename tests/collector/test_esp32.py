from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.esp32 import LineError, Packet, parse_lines
from adapose.packets import Packets

MAC = "1a:00:00:00:00:00"
LEGACY_FIELD, HT40_FIELD = np.r_[0:32, -32:0], np.r_[0:64, -64:0]
LEGACY, HT20, HT40, HE20 = np.r_[-26:0, 2:27], np.r_[-28:0, 1:29], np.r_[-58:-1, 2:59], np.r_[-122:-1, 2:123]


def pairs(*fields):
    """Subcarrier k has the value k + 1j, and the centre 0. The imaginary part comes first."""
    return [part for number in np.concatenate(fields).tolist() for part in (int(number != 0), number)]


def radio(time_us=0, *, mac=MAC, wide=0, secondary=0):
    return f"{mac},-50,11,1,7,{wide},1,1,0,0,0,0,-96,0,11,{secondary},{time_us},0,44,0"


def classic(numbers, time_us=0, **details):
    return f'CSI_DATA,1,{radio(time_us, **details)},{len(numbers)},0,"{numbers}"'.replace(" ", "")


def wifi6(numbers, first_word_invalid=0):
    return f'CSI_DATA,1,{MAC},-50,11,-96,30,5,11,0,47,0,{len(numbers)},{first_word_invalid},"{numbers}"'


def radar(numbers, gains="0,0,", **details):
    return f'CSI_DATA,1,2020-01-01 11:54:34.540,0,walk,{radio(**details)},{gains}{len(numbers)},0,"{numbers}"'


def csi_tool(numbers, time_us=0, length=384, clock="1.5", **details):
    return f"CSI_DATA,STA,{radio(time_us, **details)},0,{clock},{length},[{' '.join(map(str, numbers))} ]"


LINES = {
    "legacy": (classic(pairs(LEGACY_FIELD)), LEGACY),
    "beside a secondary channel": (classic(pairs(np.r_[-32:32]), secondary=2), LEGACY),
    "HT20 with STBC": (classic(pairs(LEGACY_FIELD, np.full(128, 99))), LEGACY),
    "HT40": (classic(pairs(np.full(64, 99), HT40_FIELD), wide=1, secondary=2), HT40),
    "HT40 alone": (classic(pairs(HT40_FIELD), wide=1, secondary=1), HT40),
    "HT40 with STBC": (classic(pairs(np.full(64, 99), np.r_[0:61, -60:0], np.full(121, 99)), wide=1), HT40),
    "C5 HT20": (wifi6(pairs(np.r_[0:29, -28:0])), HT20),
    "C5 first word invalid": (wifi6(pairs(np.r_[0:29, -28:0]), 1), HT20[HT20 != 1]),
    "C5 HT40": (wifi6(pairs(np.r_[0:59, -58:0])), HT40),
    "C5 HE20": (wifi6(pairs(np.r_[0:123, -122:0])), HE20),
    "C6 HT20 with STBC": (wifi6(pairs(np.r_[-32:32], np.r_[-32:32])), np.r_[-26:0, 1:27]),
    "C6 HT40": (wifi6(pairs(np.r_[-64:64])), HT40),
    "C6 HT40 with STBC": (wifi6(pairs(np.r_[-64:64], np.r_[-64:64])), HT40),
    "radar": (radar(pairs(np.r_[1:53])), np.r_[1:53]),
    "radar without gains": (radar(pairs(np.r_[1:109]), gains=""), np.r_[1:53]),
    "ESP32-CSI-Tool": (csi_tool(pairs(LEGACY_FIELD)), LEGACY),
    "ESP32-CSI-Tool HT40": (csi_tool(pairs(np.full(64, 99), HT40_FIELD), wide=1, secondary=2), HT40),
    "ESP32-CSI-Tool unsigned": (csi_tool(np.mod(pairs(LEGACY_FIELD), 256), length=256), LEGACY),
}


def imported(lines):
    Path("capture.csv").write_text("\n".join(lines))
    return Packets.join(import_sessions("capture.csv", "session")[0].packets())


@pytest.mark.parametrize("name", LINES)
def test_every_layout_gives_its_subcarriers_by_rising_frequency(name):
    line, subcarriers = LINES[name]
    (packet,) = parse_lines([line])
    assert (packet.sender, packet.channel, packet.rssi_dbm) == (MAC, 11, -50)
    np.testing.assert_array_equal(packet.csi, subcarriers + 1j)


@pytest.mark.parametrize(
    "saved",
    [
        lambda line: f"\ufeff12:00:01.5 -> \x1b[0;32m{line}\x1b[0m\r\n",
        lambda line: line.replace(",", ";").replace("1.5", "1,5"),
        lambda line: line.replace(",", "\t"),
        lambda line: line.replace(",", ", "),
        lambda line: ",".join(f'"{field}"' for field in line.split(",")),
        lambda line: f"0,{line},1700000000.5,walking",
        lambda line: line.replace("1.5", "1.6e+09").replace(",-50,", ",-50.0,"),
    ],
    ids=["monitor", "semicolons", "tabs", "spaces", "quotes", "more columns", "floats"],
)
def test_the_way_of_saving_does_not_matter(saved):
    np.testing.assert_array_equal(imported([saved(LINES["ESP32-CSI-Tool"][0])]).csi.ravel(), LEGACY + 1j)


def test_lines_are_answered_one_at_a_time_as_a_serial_port_needs():
    lines = iter([classic(pairs(LEGACY_FIELD), time_us) for time_us in (-1, 5)])
    assert next(parse_lines(lines)).time_us == 2**32 - 1
    assert len(list(lines)) == 1


def test_other_output_senders_widths_and_damage_are_left_out(caplog):
    wide, narrow = pairs(LEGACY_FIELD, HT40_FIELD), pairs(LEGACY_FIELD)
    good = [classic(wide, number * 10_000, wide=1) for number in range(4)]
    lines = ["compiling"] * 9000 + [good[0], good[0], classic(narrow, 5), good[1][:300] + good[2]]
    lines += [classic(wide, 25_000, wide=1, mac="02:00:00:00:00:07"), good[3].replace(",1,5,", ",15,"), good[3]]
    found = imported(lines)
    assert (found.shape, (found.time_ns // 10**7).tolist()) == ((1, 1, 114), [0, 2, 3])
    assert all(said in caplog.text for said in ("2 damaged", "1 from other senders", "Not used: 1 of 1x1x51"))


@pytest.mark.parametrize(("count", "length"), [(64, 128), (64, 384), (128, 256), (192, 384)])
def test_amplitudes_are_read_as_amplitudes(count, length, caplog):
    found = imported([csi_tool(np.resize(LEGACY_FIELD + 40, count), length=length)])
    assert (found.has_phase, found.csi.ravel().tolist()) == (False, (LEGACY + 40).tolist())
    assert "amplitudes only" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (csi_tool(np.resize([-3, 0, 2], 192)), "phases alone"),
        (csi_tool(pairs(LEGACY_FIELD), clock="2.69.925"), "does not hold the address or number"),
        (wifi6([1] * 106), "list of 106 numbers is not known"),
        (radar([]).replace('"[]"', "AAECAw=="), "no whole list"),
        (f'CSI_DATA,{MAC},"[1,2]"', "3 columns"),
    ],
    ids=["phases", "clock", "layout", "base64", "columns"],
)
def test_the_cause_is_named_where_no_line_can_be_read(line, cause):
    with pytest.raises(AdaposeError, match=cause):
        imported([line])


@given(
    st.sampled_from(list(LINES)),
    st.integers(0, 400),
    st.integers(0, 20),
    st.text('0123456789-,;"[] .e\r\0٣', max_size=6),
)
def test_a_damaged_line_never_harms_the_next(name, position, lost, inserted):
    line, subcarriers = LINES[name]
    *damaged, last = parse_lines([line[:position] + inserted + line[position + lost :], line])
    assert all(isinstance(found, Packet | LineError) for found in damaged)
    np.testing.assert_array_equal(last.csi, subcarriers + 1j)
