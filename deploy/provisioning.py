"""`router setup`: a flashed router becomes a transmitter or a receiver.

It compares what the router has with what it should have, so running it again finishes an interrupted run and otherwise
changes nothing. Settings take effect together, at one restart, which also proves that the agent starts at boot.
"""

import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple

from pydantic import ValidationError

from adapose.deploy import uci
from adapose.deploy.access import secure_login
from adapose.deploy.advice import FACTORY_ADDRESS
from adapose.deploy.board import has_storage, identify
from adapose.deploy.configuration import (
    AGENT,
    INTERFACE,
    NETMASK,
    SERVICE,
    TOKEN_FILE,
    UNWANTED_SERVICES,
    Role,
    installed_settings,
    other_role,
    wanted_files,
    wanted_settings,
)
from adapose.deploy.login import (
    AskPassword,
    NoSshError,
    UnreachableError,
    log_in,
    log_in_with,
    pin,
    pin_only,
    reach,
    wait_for_restart,
)
from adapose.deploy.memory import editing_secrets, editing_settings, login_key
from adapose.deploy.regulatory import require_allowed_channel
from adapose.deploy.shell import ConnectionLostError, Shell, md5
from adapose.documents import first_problem
from adapose.errors import AdaposeError
from adapose.progress import progress
from adapose.router.build import build_agent
from adapose.settings import Sensing, load_settings

_SETTING: dict[Role, str] = {"receiver": "router", "transmitter": "transmitter"}
_LAST_BYTE: dict[Role, int] = {"receiver": 2, "transmitter": 3}
_RESTART_DUE = "/tmp/adapose-restart-due"  # in RAM, so a restart is what removes it

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    address: str
    laptop_address: str
    changes: list[str]


def set_up(
    role: Role,
    host: str | None = None,
    *,
    address: IPv4Address | None = None,
    country: str | None = None,
    channel: int | None = None,
    rate_hz: int | None = None,
    ask_password: AskPassword | None = None,
    trust_new_key: bool = False,
    repurpose: bool = False,
) -> Outcome:
    """`host` is where the router is now, and `address` where it is to be. What is left out comes from the settings."""
    given = {"country": country, "channel": channel, "rate_hz": rate_hz}
    sensing = _sensing({}, given)
    agent = build_agent().read_bytes()
    with _find(role, host, ask_password, trust_new_key) as shell:
        board = identify(shell)
        if not board.has_csi_driver:
            raise AdaposeError(f"The router has no CSI driver. Run `adapose router flash --at {shell.host}` first.")
        if not (has_storage(shell) or wait_for_restart(lambda: has_storage(shell))):
            raise AdaposeError("The router cannot store anything. If it is in failsafe mode, restart it.")
        if not repurpose and (installed := installed_settings(shell)):
            sensing = _sensing(installed, given)
            if (installed["role"], installed["id"]) != (role, sensing.id):
                raise AdaposeError(
                    f"The router at {shell.host} is the {installed['role']} of pair {installed['id']}, not the "
                    f"{role} of pair {sensing.id}. Check the cable and the folder, or pass --repurpose."
                )
        require_allowed_channel(shell, sensing.country, sensing.channel)
        new_host = _choose_address(shell, role, address)
        laptop_address = _prove_reachable(shell, new_host)

        changes = secure_login(shell)
        token = shell.execute(f"cat {TOKEN_FILE}").output.decode().strip() or secrets.token_urlsafe(24)
        _remember(shell, role, new_host, sensing, token)
        changes += _configure(shell, role, new_host, sensing, agent, token)
        if shell.succeeds(f"test -e {_RESTART_DUE}"):
            _restart(shell, role, new_host)
            changes.append("a restart")
    pin_only(new_host, shell.host_key)
    return Outcome(new_host, laptop_address, changes)


def remembered_host(role: Role) -> str | None:
    setting: str | None = getattr(load_settings(), _SETTING[role])
    return setting.partition(":")[0] if setting else None


def _sensing(installed: dict[str, str], given: Mapping[str, object]) -> Sensing:
    """Take each value from the options, else the folder's settings, else the router, else the defaults.

    So a folder that knows no pair adopts the router's, and the other router can still join it.
    """
    adopted = {name: installed[name] for name in ("id", "rate_hz") if name in installed}
    remembered = load_settings().sensing
    values = {"id": secrets.token_hex(4)} | adopted | (remembered.model_dump(exclude_unset=True) if remembered else {})
    try:
        return Sensing.model_validate(values | {name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise AdaposeError(f"{first_problem(error)}. See `adapose router setup --help`.") from error


def _find(role: Role, host: str | None, ask_password: AskPassword | None, trust_new_key: bool) -> Shell:
    """An earlier run may have moved the router already."""
    remembered = remembered_host(role)
    if not (first := host or remembered):
        raise AdaposeError(f"Say where the router is with --at. A freshly flashed one is at {FACTORY_ADDRESS}.")
    try:
        return log_in(first, ask_password=ask_password, trust_new_key=trust_new_key)
    except UnreachableError:
        if remembered in (None, first):
            raise
    log.warning("Nothing answers at %s, so trying the %s's own address.", first, role)
    return _find(role, None, ask_password, trust_new_key=False)


def _choose_address(shell: Shell, role: Role, address: IPv4Address | None) -> str:
    if address is None and shell.host == remembered_host(role):
        return shell.router_ip
    address = address or IPv4Network((shell.router_ip, NETMASK), strict=False)[_LAST_BYTE[role]]
    if not address.is_private or address.is_loopback or address.packed[-1] in (0, 255):
        raise AdaposeError(f"{address} cannot be the router's address. Give a private one with --address.")
    for owner, taken in ("laptop", shell.laptop_ip), (other_role(role), remembered_host(other_role(role))):
        if str(address) == taken:
            raise AdaposeError(f"{address} is the {owner}'s address. Choose another with --address.")
    return str(address)


def _prove_reachable(shell: Shell, new_host: str) -> str:
    """Reach the router at the new address while the old one still works. Returns the laptop's own address."""
    laptop_address = shell.laptop_ip
    if new_host != shell.router_ip:
        shell.run(f"ifconfig br-lan:new {new_host} netmask {NETMASK}")
        try:
            laptop_address = reach(new_host, shell.host_key)
        except (UnreachableError, NoSshError):
            laptop_address = "0.0.0.0"
        finally:
            shell.run("ifconfig br-lan:new down")
    # From another range it was reached by way of the old address, which is about to go.
    if IPv4Address(laptop_address) not in IPv4Network((new_host, NETMASK), strict=False):
        raise AdaposeError(
            f"The laptop cannot reach {new_host} directly, so nothing was changed. Give its Ethernet a fixed "
            f"address in that range too, with mask {NETMASK}, and run this again."
        )
    if f" {laptop_address} " in shell.execute("cat /tmp/dhcp.leases").output.decode(errors="replace"):
        raise AdaposeError(
            f"The laptop has its address ({laptop_address}) from this router's DHCP server, which set-up turns off. "
            f"Give its Ethernet the fixed address {new_host.rpartition('.')[0]}.10, mask {NETMASK}, no gateway, and "
            "run this again. Nothing was changed."
        )
    return laptop_address


def _remember(shell: Shell, role: Role, new_host: str, sensing: Sensing, token: str) -> None:
    """Before the router moves, so that it can be found again whatever happens next."""
    pin(new_host, shell.host_key)
    if role == "receiver":
        with editing_secrets("link_tokens") as tokens:
            tokens[new_host] = token
    shared = dict(sensing)
    if role == "receiver" and "rate_hz" not in sensing.model_fields_set:
        del shared["rate_hz"]  # only the transmitter knows the pair's rate, and a default must not replace it
    has_changed_role = remembered_host(other_role(role)) == shell.host
    with editing_settings() as settings:
        if has_changed_role:
            del settings[_SETTING[other_role(role)]]
        settings[_SETTING[role]] = new_host
        settings.setdefault("sensing", {}).update(shared)


def _configure(shell: Shell, role: Role, new_host: str, sensing: Sensing, agent: bytes, token: str) -> list[str]:
    files = wanted_files(role, sensing, agent, token)
    files = {path: file for path, file in files.items() if shell.checksum(path) != md5(file.data)}
    config = uci.read(shell)
    settings = uci.differences(config, wanted_settings(config, role, sensing, new_host))
    switches = [] if shell.succeeds(f"{SERVICE} enabled") else [f"{SERVICE} enable"]
    switches += [
        f"/etc/init.d/{name} disable" for name in UNWANTED_SERVICES if shell.succeeds(f"/etc/init.d/{name} enabled")
    ]
    if files or settings or switches:
        shell.run(f"touch {_RESTART_DUE}")
    for path, file in files.items():
        shell.upload(file.data, path, file.mode)
    for command in switches:
        shell.execute(command)  # OpenWrt's `enable` fails for a script without STOP, although it works
    if settings:
        uci.write(shell, settings)
    kinds = {"files": files, "services": switches, "settings": settings}
    return [f"{len(changed)} {kind}" for kind, changed in kinds.items() if changed]


def _restart(shell: Shell, role: Role, new_host: str) -> None:
    radio_is_up = f"iw dev {INTERFACE} info"
    if role == "receiver":  # a client has no channel until it has joined
        radio_is_up += " | grep -q channel"

    def has_started() -> bool:
        with log_in_with(new_host, login_key(), host_key=shell.host_key) as restarted:
            return restarted.succeeds(f"test ! -e {_RESTART_DUE} && pidof {AGENT} && {radio_is_up}")

    with progress(f"Restarting the router at {new_host}", None):
        with suppress(ConnectionLostError):
            shell.execute("sync; reboot")
        if not wait_for_restart(has_started):
            raise AdaposeError(
                f"The router did not come back at {new_host} with its agent and radio running. Turn it off and on and "
                "run this again."
            )
