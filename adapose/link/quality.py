"""The rules by which the page, `router doctor`, `router status` and `record` judge a link."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from adapose.link.meter import Reading
from adapose.packets import CsiShape

MAX_LOST_SHARE = 0.2
"""Of the packets that were sent, of the transmitter's rate, or of the time."""
MIN_RSSI_DB, MAX_RSSI_SPREAD_DB = 15, 20  # a healthy capture had 17 dB between its antennas
ROUTER_SHAPE, MIN_SHAPE_SHARE = CsiShape(3, 1, 114), 0.95

Check = Literal["packets", "CSI shape", "antennas"]

_REDO_TRANSMITTER = "Run `adapose router setup transmitter` in this folder, with the transmitter connected."
_BAD_AIR = "Move the routers closer, or run `adapose router setup receiver --channel N` with a quieter channel."
_TIGHTEN = (
    "Screw the receiver's antennas on tightly and stand them upright. If they are, move the receiver by a hand's width."
)
_CURES_BY_COUNTER = {
    "split_buffer": f"Three streams are sent at 40 MHz, which the driver cannot deliver. {_REDO_TRANSMITTER}",
    "no_csi": "The probes carry no CSI, so the transmitter lacks the CSI firmware. Flash it: see docs/hardware.md.",
    "other_traffic": f"Frames arrive, but not this pair's probes. {_REDO_TRANSMITTER}",
    "bad_checksum": f"Frames arrive damaged. {_BAD_AIR}",
    "phy_error": f"The radio reports errors. {_BAD_AIR}",
    "probes_missed": f"Probes are lost in the air or in the receiver's kernel. {_BAD_AIR} Or lower the packet rate.",
    "malformed": "The receiver's driver gives records of an unknown layout. Flash it again: see docs/hardware.md.",
    "repeated": "The receiver's driver repeats one record. Restart the receiver.",
    "lost_after_router": "Packets are lost between the router and this computer. Check the cable.",
}


class Fault(NamedTuple):
    """One thing that is wrong with a link."""

    check: Check
    """The line of `router doctor` that fails."""
    symptom: str
    cure: str
    """The likely cause, and what to do about it."""
    is_fatal: bool = False
    """Nothing that arrives can be used for a pose."""

    def __str__(self) -> str:
        return f"{self.symptom} {self.cure}"


def find_faults(link: Reading) -> list[Fault]:
    """Everything that is wrong with a link: fatal faults first, and otherwise in the order of the signal's way."""
    faults = [*_packet_faults(link), *_csi_faults(link), *_antenna_faults(link)]
    return sorted(faults, key=lambda fault: not fault.is_fatal)


def weak_below_db(rssi_db: Sequence[float]) -> float:
    """The RSSI under which one of these antennas counts as weak."""
    return max([MIN_RSSI_DB, *(level - MAX_RSSI_SPREAD_DB for level in rssi_db if not math.isnan(level))])


def describe_levels(rssi_db: Sequence[float], separator: str = " / ") -> str:
    return separator.join("none" if math.isnan(level) else f"{level:.0f}" for level in rssi_db)


def describe_rate(link: Reading) -> str:
    """Such as "245 of 250"."""
    return f"{link.rate_hz:.0f} of {link.probe_rate_hz}" if link.probe_rate_hz else f"{link.rate_hz:.0f}"


def _packet_faults(link: Reading) -> Iterator[Fault]:
    if link.state == "waiting":
        cure = "Check its power and its cable, or run `adapose router doctor`."
        yield Fault("packets", "The router does not answer.", cure, is_fatal=True)
    elif link.state == "late":
        cure = "Connect the router by cable, or lower the packet rate."
        yield Fault("packets", "Packets come too late to be live.", cure, is_fatal=True)
    elif fault := _dropouts(link) or _shortfall(link):
        yield fault._replace(is_fatal=link.state == "silent")  # a silence is then one more of the same
    elif link.state == "silent" or not link.shapes:
        cure = _counted_cure(link, missing_hz=link.probe_rate_hz) or (
            "The driver reports nothing. Check the transmitter's power, and restart both routers. "
            f"If that fails: {_REDO_TRANSMITTER}"
        )
        yield Fault("packets", "No usable packets arrive.", cure, is_fatal=True)


def _dropouts(link: Reading) -> Fault | None:
    gaps_s = link.dropouts_s
    if len(gaps_s) < 2 and sum(gaps_s) <= MAX_LOST_SHARE * link.seconds:
        return None
    how_often = f"{len(gaps_s)} times in {link.seconds:.0f} s, for up to" if len(gaps_s) > 1 else "for"
    cure = _counted_cure(link, missing_hz=link.rate_hz * sum(gaps_s) / link.seconds) or (
        f"The transmitter pauses, as it does on a busy channel or a weak power supply. {_BAD_AIR}"
    )
    return Fault("packets", f"The link drops out {how_often} {max(gaps_s):.1f} s.", cure)


def _shortfall(link: Reading) -> Fault | None:
    if not link.is_settled:
        return None
    missing_hz = max(link.probe_rate_hz - link.rate_hz, link.rate_hz * link.share_lost)
    if link.share_lost > MAX_LOST_SHARE:
        symptom = f"{link.share_lost:.0%} of the packets are lost: {describe_rate(link)} a second arrive."
        return Fault("packets", symptom, _counted_cure(link, missing_hz) or _CURES_BY_COUNTER["probes_missed"])
    if link.rate_hz < (1 - MAX_LOST_SHARE) * link.probe_rate_hz:
        cure = _counted_cure(link, missing_hz) or (
            "The transmitter cannot send faster. Run `adapose router setup transmitter` with a lower --rate."
        )
        return Fault("packets", f"Only {describe_rate(link)} packets a second arrive.", cure)
    return None


def _counted_cure(link: Reading, missing_hz: float) -> str | None:
    """The cure for the counter that rose most, if that explains a fair part: a few stray frames are always there."""
    worst = max(_CURES_BY_COUNTER, key=link.counted.__getitem__)
    return _CURES_BY_COUNTER[worst] if link.counted[worst] > missing_hz * link.counted_s / 4 else None


def _csi_faults(link: Reading) -> Iterator[Fault]:
    if link.is_frozen:
        symptom = "Every packet has the same CSI, so the radio is not measuring."
        yield Fault("CSI shape", symptom, "Restart the receiver.", is_fatal=True)
    # A stand-in may replay any radio's CSI.
    if link.source != "live" or link.shapes[ROUTER_SHAPE] >= MIN_SHAPE_SHARE * link.shapes.total():
        return
    odd = next(shape for shape, _ in link.shapes.most_common() if shape != ROUTER_SHAPE)
    if odd.rx != ROUTER_SHAPE.rx:
        cure = "The receiver is not using three antennas. Run `adapose router setup receiver`."
    elif odd.tones != ROUTER_SHAPE.tones:
        cure = f"The transmitter sends 20 MHz frames. {_REDO_TRANSMITTER}"
    else:
        cure = "The transmitter uses block coding or a second stream. Run `adapose router setup` on both routers."
    yield Fault("CSI shape", f"The CSI is {odd}, not {ROUTER_SHAPE} (antennas x streams x subcarriers).", cure)


def _antenna_faults(link: Reading) -> Iterator[Fault]:
    levels = dict(enumerate(link.rssi_db, start=1))
    unknown = [antenna for antenna, level in levels.items() if math.isnan(level)]
    weak = [antenna for antenna, level in levels.items() if level < weak_below_db(link.rssi_db)]
    listed = f"The levels are {describe_levels(link.rssi_db)} dB above the noise"
    if len(unknown) == len(levels):
        if levels and link.source == "live":  # many recordings of other radios have no RSSI
            yield Fault("antennas", "The receiver reports no RSSI.", "Run `adapose router setup receiver`.")
    elif len(weak) + len(unknown) == len(levels):
        cure = "Move the routers closer, and check the transmitter's antennas."
        yield Fault("antennas", f"The signal is weak. {listed}.", cure)
    elif weak or unknown:
        parts = [_name_antennas(weak, "is weak", "are weak"), _name_antennas(unknown, "has no RSSI", "have no RSSI")]
        yield Fault("antennas", f"{'. '.join(filter(None, parts))}. {listed}.", _TIGHTEN)


def _name_antennas(numbers: list[int], singular: str, plural: str) -> str | None:
    if not numbers:
        return None
    *others, last = map(str, numbers)
    return f"Antennas {', '.join(others)} and {last} {plural}" if others else f"Antenna {last} {singular}"
