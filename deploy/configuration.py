"""What a router of each role must have: its UCI settings and its files."""

import re
import shlex
from typing import Literal, NamedTuple

from adapose.deploy import uci
from adapose.deploy.advice import FLASH_AGAIN
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError
from adapose.router.build import FILES_FOLDER
from adapose.settings import Sensing

Role = Literal["receiver", "transmitter"]

INTERFACE = "csi0"
AGENT = "adapose-agent"
SERVICE = "/etc/init.d/adapose"
SETTINGS_FILE = "/etc/adapose/settings"
TOKEN_FILE = "/etc/adapose/token"
NETMASK = "255.255.255.0"
UNWANTED_SERVICES = ("dnsmasq", "odhcpd")  # DHCP, DNS and IPv6 router advertisements


class File(NamedTuple):
    data: bytes
    mode: int


def other_role(role: Role) -> Role:
    return "receiver" if role == "transmitter" else "transmitter"


def mac_address(sensing: Sensing, role: Role) -> str:
    """Made from the pair's id, so that each router knows the other's before they have met."""
    return (b"\x02" + bytes.fromhex(sensing.id) + (b"\x01" if role == "receiver" else b"\x02")).hex(":")


def installed_settings(shell: Shell) -> dict[str, str]:
    """What an earlier set-up left: the `role`, the pair's `id` and a transmitter's `rate_hz`; or nothing."""
    found = dict(re.findall(r"^(\w+)=(\S+)$", shell.execute(f"cat {SETTINGS_FILE}").output.decode(), re.MULTILINE))
    return found | {"id": found["peer"].replace(":", "")[2:10]} if "peer" in found else {}


def wanted_files(role: Role, sensing: Sensing, agent: bytes, token: str) -> dict[str, File]:
    peer = mac_address(sensing, other_role(role))
    settings = {"role": role, "interface": INTERFACE, "peer": peer}
    if role == "transmitter":
        settings["rate_hz"] = str(sensing.rate_hz)
    lines = "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())

    def script(name: str) -> File:
        return File((FILES_FOLDER / name).read_text(encoding="utf-8").encode(), 0o755)  # as text, for Unix line ends

    return {
        SETTINGS_FILE: File(lines.encode(), 0o644),
        **({TOKEN_FILE: File(f"{token}\n".encode(), 0o600)} if role == "receiver" else {}),
        f"/usr/sbin/{AGENT}": File(agent, 0o755),
        "/usr/lib/adapose/radio": script("radio.sh"),
        "/etc/hotplug.d/net/90-adapose": script("hotplug.sh"),
        "/etc/rc.button/rfkill": script("switch.sh"),
        "/etc/rc.button/wps": script("button.sh"),
        SERVICE: script("init.sh"),
    }


def wanted_settings(config: uci.Config, role: Role, sensing: Sensing, address: str) -> uci.Config:
    radio = _three_antenna_radio(config)
    others = uci.sections(config, "wireless", "wifi-device") + uci.sections(config, "wireless", "wifi-iface")
    is_receiver, receiver_mac = role == "receiver", mac_address(sensing, "receiver")
    return {
        **{f"{section}.disabled": "1" for section in others},
        **_section(
            radio,
            "wifi-device",
            disabled="0",
            hwmode="11a",
            channel=str(sensing.channel),
            country=sensing.country,
            htmode="HT40",
            noscan="1",  # or a neighbour on the second channel halves the width
            tx_stbc="0",  # block coding sends one stream as two
            rx_stbc="0",
            # Bit masks. A probe that left from three antennas would measure the sum of three channels.
            txantenna="7" if is_receiver else "1",
            rxantenna="7",  # not the default, "all", with which `iw` rejects both masks
        ),
        # The receiver is the access point: it is the one that can turn block coding down, and the one with a cable.
        **_section(
            "wireless.adapose",
            "wifi-iface",
            disabled="0",
            device=radio.removeprefix("wireless."),
            ifname=INTERFACE,
            network="sensing",
            mode="ap" if is_receiver else "sta",
            ssid=f"adapose-{sensing.id}",
            encryption="none",  # the probes' checksums cannot be checked on an encrypted link
            macaddr=mac_address(sensing, role),
            bssid="" if is_receiver else receiver_mac,
            macfilter="allow" if is_receiver else "",
            maclist=mac_address(sensing, "transmitter") if is_receiver else "",
        ),
        **_section(
            "firewall.sensing", "zone", name="sensing", device=INTERFACE, input="DROP", output="DROP", forward="DROP"
        ),
        **_section("dhcp.lan", "dhcp", ignore="1", ra="disabled", dhcpv6="disabled"),
        **_section("network.sensing", "interface", proto="none", ipv6="0", type=""),
        **_section(
            "network.lan", "interface", type="bridge", proto="static", ipaddr=address, netmask=NETMASK, ip6assign=""
        ),
    }


def require_enabled_radio(shell: Shell) -> None:
    """Raise if the router's settings keep the 5 GHz radio off, which neither `wifi up` nor a restart undoes."""
    if shell.execute("uci get wireless.$(uci get wireless.adapose.device).disabled").output.strip() == b"1":
        raise AdaposeError(
            f"The radio of {shell.host} is disabled in its settings, most likely by the wireless switch on the case. "
            "Run `adapose router setup receiver`: it turns the radio on, and makes the router ignore the switch."
        )


def _section(section: str, section_type: str, /, **options: str) -> uci.Config:
    return {section: section_type} | {f"{section}.{option}": value for option, value in options.items()}


def _three_antenna_radio(config: uci.Config) -> str:
    """The 5 GHz radio is the one on the PCI bus. The 2.4 GHz one has only two chains."""
    for radio in uci.sections(config, "wireless", "wifi-device"):
        if "pci" in config.get(f"{radio}.path", ""):
            return radio
    raise AdaposeError(f"The router's settings have no 5 GHz radio. {FLASH_AGAIN}")
