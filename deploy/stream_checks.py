"""The doctor's checks of the stream itself. Each returns what it saw, or raises the cause and the fix."""

import numpy as np

from adapose.atheros.stamps import RADIO_WRAP_US
from adapose.deploy.advice import FLASH_AGAIN
from adapose.errors import AdaposeError
from adapose.link.quality import Check, describe_levels, describe_rate, find_faults
from adapose.link.survey import Survey

MAX_CLOCK_ERROR_MS = 2


def packets(survey: Survey) -> str:
    _require(survey, "packets")
    return f"{describe_rate(survey)} a second"


def shape(survey: Survey) -> str:
    _require(survey, "CSI shape")
    return str(survey.shape)


def antennas(survey: Survey) -> str:
    _require(survey, "antennas")
    return f"{describe_levels(survey.rssi_db)} dB above the noise"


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


def _require(survey: Survey, check: Check) -> None:
    for fault in find_faults(survey):
        if fault.check == check:
            raise AdaposeError(str(fault))
