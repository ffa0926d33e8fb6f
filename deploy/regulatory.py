"""Which channels a country allows, by the regulatory database in the router's own kernel.

The database cannot be read as a file. The kernel shows only the rules in force, so the country is selected for a
moment, in memory, as OpenWrt does whenever it starts a radio.
"""

import re
import time
from typing import NamedTuple, get_args

from adapose.deploy.advice import FLASH_AGAIN
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError
from adapose.settings import Channel

WIDTH_MHZ = 40
SELECT_TIMEOUT_S = 5  # the kernel selects a country in the background, and gives up after about three seconds
_RETRY_S = 0.1
# Each of these keeps an access point from starting, or makes it listen for radar.
_FORBIDDING_FLAGS = {"DFS", "NO-IR", "PASSIVE-SCAN", "NO-OFDM", "NO-INDOOR"}


class Rule(NamedTuple):
    """A band of frequencies, and the conditions for sending in it."""

    start_mhz: int
    end_mhz: int
    max_width_mhz: int
    flags: frozenset[str]

    def allows(self, channel: int) -> bool:
        """Whether an access point may send 40 MHz wide on this channel."""
        # Channels are paired: 36 with 40, 44 with 48, 149 with 153, and 157 with 161.
        lower_channel = channel if channel // 4 % 2 else channel - 4
        start_mhz = 5000 + 5 * lower_channel - 10
        is_inside = self.start_mhz <= start_mhz and start_mhz + WIDTH_MHZ <= self.end_mhz
        return is_inside and self.max_width_mhz >= WIDTH_MHZ and not self.flags & _FORBIDDING_FLAGS


class Domain(NamedTuple):
    """A country's rules. The code 00 stands for the whole world."""

    country: str
    rules: list[Rule]

    def usable_channels(self) -> list[int]:
        """Those of adapose's channels on which the sensing link may run."""
        return [channel for channel in get_args(Channel) if any(rule.allows(channel) for rule in self.rules)]


def require_allowed_channel(shell: Shell, country: str, channel: int) -> None:
    """Raise unless the router would send 40 MHz wide on `channel` in `country`. The router is left as it was."""
    domain = _look_up(shell, country)
    if domain is None:
        raise AdaposeError(
            f"The router's firmware has no radio rules for the country {country}, so nothing was changed. Check the "
            "code. If it is right, give as --country one whose rules for 5 GHz WiFi are the same as yours."
        )
    usable = domain.usable_channels()
    if not usable:
        raise AdaposeError(
            f"In {country}, the router's firmware allows 40 MHz on no channel that adapose can use, so nothing was "
            "changed. The sensing link cannot run there with this firmware."
        )
    if channel not in usable:
        raise AdaposeError(
            f"In {country}, the router's firmware does not allow 40 MHz on channel {channel}, so nothing was changed. "
            f"Give one of these as --channel: {', '.join(map(str, usable))}."
        )


def parse_domain(output: str) -> Domain:
    """Read the global domain from what `iw reg get` prints. It comes first; a radio's own may follow."""
    found = re.search(r"^country (\w\w):.*\n((?:\t.*\n?)*)", output, re.MULTILINE)
    if not found:
        raise AdaposeError(f"The router's radio rules cannot be read: `iw reg get` printed {output!r}. {FLASH_AGAIN}")
    rules = [
        Rule(int(start), int(end), int(width), frozenset(rest.split(", ")))
        for start, end, width, rest in re.findall(r"\((\d+) - (\d+) @ (\d+)\)(.*)", found[2])
    ]
    return Domain(found[1], rules)


def _look_up(shell: Shell, country: str) -> Domain | None:
    """The country's rules, or None if the database lacks them. `iw reg set` reports success even then."""
    before = _domain_in_force(shell)
    if before.country == country:
        return before
    try:
        shell.run(f"iw reg set {country}")
        deadline_s = time.monotonic() + SELECT_TIMEOUT_S
        while time.monotonic() < deadline_s:
            time.sleep(_RETRY_S)
            if (domain := _domain_in_force(shell)).country == country:
                return domain
        return None
    finally:
        shell.execute(f"iw reg set {before.country}")


def _domain_in_force(shell: Shell) -> Domain:
    return parse_domain(shell.run("iw reg get"))
