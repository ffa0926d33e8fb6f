"""`router doctor`: follows the signal from the cable to the clock, and stops at the first thing that is wrong."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property

from adapose.deploy import stream_checks
from adapose.deploy.board import has_csi_driver
from adapose.deploy.configuration import AGENT, INTERFACE, installed_settings, require_enabled_radio
from adapose.deploy.login import UnreachableError, log_in
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError, Finding
from adapose.link.address import RouterAddress
from adapose.link.survey import Survey, survey

_SET_UP_TRANSMITTER = "connect the transmitter and run `adapose router setup transmitter` in this folder"


def diagnose(router: RouterAddress) -> Iterator[Finding]:
    """Only the receiver is asked: the transmitter is judged by what arrives."""
    with ExitStack() as stack:
        try:
            shell = stack.enter_context(log_in(router.host))
        except UnreachableError as error:
            yield Finding("cable", False, str(error))
            return
        except AdaposeError as error:
            yield Finding("cable", True, f"{router.host} answers")
            yield Finding("SSH", False, str(error))
            return
        yield Finding("cable", True, f"{router.host} answers")
        yield Finding("SSH", True, "logged in")
        for name, check in _Receiver(shell, router).checks().items():
            yield (finding := Finding.of(name, check))
            if not finding.is_fine:
                return


class _Receiver:
    """Each check returns what it saw, or raises the cause and the fix."""

    def __init__(self, shell: Shell, router: RouterAddress) -> None:
        self._shell, self._router = shell, router

    def checks(self) -> dict[str, Callable[[], str]]:
        return {
            "driver": self._driver,
            "association": self._association,
            "width": self._width,
            "rate": self._rate,
            "agent": self._agent,
            "packets": lambda: stream_checks.packets(self._survey),
            "CSI shape": lambda: stream_checks.shape(self._survey),
            "antennas": lambda: stream_checks.antennas(self._survey),
            "clock": lambda: stream_checks.clock(self._survey),
        }

    @cached_property
    def _survey(self) -> Survey:
        return survey(self._router)

    @cached_property
    def _station(self) -> str:
        return self._shell.run(f"iw dev {INTERFACE} station dump")

    def _driver(self) -> str:
        if not has_csi_driver(self._shell):
            raise AdaposeError(f"There is no CSI driver. Run `adapose router flash --at {self._router.host}`.")
        return "CSI driver loaded"

    def _association(self) -> str:
        if installed_settings(self._shell).get("role") == "transmitter":
            raise AdaposeError(f"{self._router.host} is the transmitter. Connect the laptop to the receiver.")
        if not self._shell.succeeds(f"iw dev {INTERFACE} info | grep -q 'type AP'"):
            require_enabled_radio(self._shell)
            raise AdaposeError(
                "The receiver's radio is off. Run `adapose router start`. If it stays off, run `adapose router setup "
                "receiver`."
            )
        if not (found := re.search(r"Station (\S+)", self._station)):
            raise AdaposeError(
                f"The transmitter has not joined. Power it on and wait a minute. If that fails, {_SET_UP_TRANSMITTER}."
            )
        return f"transmitter {found[1]} joined"

    def _width(self) -> str:
        found = re.search(r"channel (\d+).*width: (\d+) MHz", self._shell.run(f"iw dev {INTERFACE} info"))
        if not found or found[2] != "40":
            raise AdaposeError(
                f"The channel is {found[2] if found else 'not 40'} MHz wide, and 114 tones need 40. Run `adapose "
                "router setup receiver`."
            )
        return f"40 MHz on channel {found[1]}"

    def _rate(self) -> str:
        found = re.search(r"rx bitrate:\s*(.*)", self._station)
        rate = found[1].strip() if found else "no known rate"
        if not (mcs := re.search(r"MCS (\d+)", rate)):
            cause = "which is not 802.11n and carries no CSI; its agent may not be running"
        elif int(mcs[1]) > 7:
            cause = "which is more than one stream; with three, the driver gives no CSI at all"
        elif "40MHz" not in rate:
            cause = "which is 20 MHz wide and has only 56 tones"
        else:
            return rate
        raise AdaposeError(f"The transmitter sends at {rate}, {cause}. Restart it, or {_SET_UP_TRANSMITTER}.")

    def _agent(self) -> str:
        if self._shell.succeeds("pidof recvCSI"):
            raise AdaposeError("recvCSI is running and takes the agent's records. Restart the receiver.")
        if not self._shell.succeeds(f"pidof {AGENT}"):
            raise AdaposeError("The agent is not running. Run `adapose router start`.")
        if self._survey.source != "live":
            raise AdaposeError(
                f"{self._router} is a stand-in ({self._survey.source}). Give the real receiver's address."
            )
        return "running, and accepts the token"
