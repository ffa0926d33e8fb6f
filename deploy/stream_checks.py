"""The doctor's checks of the stream itself. Each returns what it saw, or raises the cause and the fix."""

import numpy as np

from adapose.atheros.stamps import RADIO_WRAP_US
from adapose.deploy.advice import FLASH_AGAIN
from adapose.errors import AdaposeError
from adapose.link.quality import antenna_problem, levels_in_words
from adapose.link.survey import Survey
from adapose.packets import CsiShape

SHAPE = CsiShape(3, 1, 114)
MIN_ARRIVING_SHARE, MIN_SHAPE_SHARE = 0.8, 0.95
MAX_CLOCK_ERROR_MS = 2

_REDO_TRANSMITTER = "Run `adapose router setup transmitter` in this folder, with the transmitter connected."
_BAD_AIR = "Move the routers closer, or run `adapose router setup receiver --channel` with a quieter channel."
_CAUSES = {
    "split_buffer": f"Three streams are sent at 40 MHz, which the driver cannot deliver. {_REDO_TRANSMITTER}",
    "no_csi": "The probes carry no CSI, so the transmitter lacks the CSI firmware. Flash it: see docs/hardware.md.",
    "other_traffic": f"Frames arrive, but not this pair's probes. {_REDO_TRANSMITTER}",
    "bad_checksum": f"Frames arrive damaged. {_BAD_AIR}",
    "phy_error": f"The radio reports errors. {_BAD_AIR}",
    "probes_missed": f"Probes are lost in the air or in the receiver's kernel. {_BAD_AIR} Or lower --rate.",
    "malformed": f"The receiver's driver gives records of an unknown layout. {FLASH_AGAIN}",
}


def packets(survey: Survey) -> str:
    arriving = f"{survey.rate_hz:.0f} of {survey.probe_rate_hz} a second"
    if survey.rate_hz and survey.rate_hz >= MIN_ARRIVING_SHARE * survey.probe_rate_hz:
        return arriving
    worst = max(_CAUSES, key=survey.counted.__getitem__)
    # A cause must explain a fair part of the shortfall: stray frames and a few losses are always there.
    if survey.counted[worst] > (survey.probe_rate_hz - survey.rate_hz) * survey.seconds / 4:
        cause = _CAUSES[worst]
    elif survey.rate_hz:
        cause = "The transmitter cannot send faster. Run `adapose router setup transmitter` with a lower --rate."
    else:
        cause = f"The driver reports nothing. Restart both routers. If that fails: {_REDO_TRANSMITTER}"
    raise AdaposeError(f"{arriving if survey.rate_hz else 'No'} usable packets arrive. {cause}")


def shape(survey: Survey) -> str:
    shapes = survey.records.shapes()
    if shapes[SHAPE] >= MIN_SHAPE_SHARE * len(survey.records):
        csi = survey.records.decode(SHAPE).csi
        if (csi == csi[0]).all():
            raise AdaposeError("Every record has the same CSI, so the radio is not measuring. Restart the receiver.")
        return str(SHAPE)
    odd = next((shape for shape, _ in shapes.most_common() if shape != SHAPE), None)
    if odd is None or odd.rx != SHAPE.rx:
        cause = "The receiver is not using three antennas. Run `adapose router setup receiver`."
    elif odd.tones != SHAPE.tones:
        cause = f"The transmitter sends 20 MHz frames. {_REDO_TRANSMITTER}"
    else:
        cause = "The transmitter uses block coding or a second stream. Run `adapose router setup` on both routers."
    raise AdaposeError(f"Records are {odd or 'unreadable'}, not {SHAPE} (antennas x streams x tones). {cause}")


def antennas(survey: Survey) -> str:
    if problem := antenna_problem(survey.rssi_db):
        raise AdaposeError(problem)
    return levels_in_words(survey.rssi_db)


def clock(survey: Survey) -> str:
    radio_us = np.mod(np.diff(survey.records.header["radio_time_us"].astype(np.int64)), RADIO_WRAP_US)
    router_us = np.ptp(survey.records.time_ns) / 1000
    if abs(radio_us.sum() - router_us) > 0.1 * router_us:
        raise AdaposeError(
            f"The radio's timestamps advanced {radio_us.sum() / 1e6:.2f} s in {router_us / 1e6:.2f} s. Restart the "
            f"receiver. If that fails: {FLASH_AGAIN}"
        )
    if survey.clock_error_ms > MAX_CLOCK_ERROR_MS:
        raise AdaposeError(
            f"The router's time is known only to {survey.clock_error_ms:.1f} ms, because the way to it is slow. "
            "Connect the laptop to the receiver by a cable of its own."
        )
    return f"within {survey.clock_error_ms:.2f} ms"
