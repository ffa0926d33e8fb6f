"""Getting a root shell on a router, in whatever state it is."""

import logging
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

import paramiko

from adapose.deploy import advice
from adapose.deploy.memory import editing_secrets, login_key, login_key_file
from adapose.deploy.shell import NETWORK_ERRORS, ConnectionLostError, Credential, Shell
from adapose.errors import AdaposeError
from adapose.settings import load_secrets

CONNECT_TIMEOUT_S = 5
RESTART_TIMEOUT_S = 300
_HANDSHAKE_TIMEOUT_S = 30  # the key exchange takes seconds on this processor
_RETRY_S = 1.0

AskPassword = Callable[[str], str]
Outcome = TypeVar("Outcome")

logging.getLogger("paramiko").addHandler(logging.NullHandler())  # it would print a traceback for each failed attempt


class UnreachableError(AdaposeError):
    pass


class NoSshError(AdaposeError):
    pass


class LoginRefusedError(AdaposeError):
    def __init__(self, host: str) -> None:
        super().__init__(f"The router at {host} refused the login.\n{advice.LOST_PASSWORD}")


def log_in(host: str, *, ask_password: AskPassword | None = None, trust_new_key: bool = False) -> Shell:
    """The first login pins the host key. After that, nothing is sent to a device that has another."""
    secrets = load_secrets()
    with _connected(host) as shell:
        if secrets.host_keys.get(host, shell.host_key) != shell.host_key and not trust_new_key:
            raise AdaposeError(
                f"The device at {host} is not the router that was there before: its host key has changed. If you have "
                "reset or swapped the router, run `adapose router setup` or `flash` with --trust-new-key."
            )
        if not (
            shell.authenticate(None)
            or (login_key_file().exists() and shell.authenticate(login_key()))
            or (shell.host_key in secrets.root_passwords and shell.authenticate(secrets.root_passwords[shell.host_key]))
            or (ask_password and shell.authenticate(ask_password(f"Root password of the router at {host}")))
        ):
            raise LoginRefusedError(host)
        pin(host, shell.host_key)
    return shell


def log_in_with(host: str, credential: Credential, *, host_key: str | None) -> Shell:
    """One way in and no other, to the router with this key if one is given. It pins nothing."""
    with _connected(host, host_key) as shell:
        if not shell.authenticate(credential):
            raise LoginRefusedError(host)
    return shell


def reach(host: str, host_key: str) -> str:
    """Check that this very router answers at `host`, without logging in. Returns the laptop's own address."""
    with _connected(host, host_key) as shell, shell:
        return shell.laptop_ip


def pin(host: str, host_key: str | None) -> None:
    with editing_secrets("host_keys") as host_keys:
        if host_key:
            host_keys[host] = host_key
        else:
            host_keys.pop(host, None)


def pin_only(host: str, host_key: str) -> None:
    """The router has left its other addresses, and the next fresh one will be there with a key of its own."""
    for known, key in load_secrets().host_keys.items():
        if key == host_key and known != host:
            pin(known, None)


def wait_for_restart(attempt: Callable[[], Outcome | None]) -> Outcome | None:
    """Repeat until there is an outcome, through the failures that a restart causes; None if there never is."""
    deadline_s = time.monotonic() + RESTART_TIMEOUT_S
    while time.monotonic() < deadline_s:
        time.sleep(_RETRY_S)
        with suppress(UnreachableError, NoSshError, LoginRefusedError, ConnectionLostError):
            if outcome := attempt():
                return outcome
    return None


@contextmanager
def _connected(host: str, host_key: str | None = None) -> Iterator[Shell]:
    """Not logged in yet. It stays open unless the block fails: five half-open logins make Dropbear refuse more."""
    no_ssh = NoSshError(
        f"{host} answers, but not to SSH. If it is restarting, wait a minute.\n"
        f"{advice.OLD_OPENWRT}\n{advice.STOCK_FIRMWARE}"
    )
    try:
        connection = socket.create_connection((host, 22), CONNECT_TIMEOUT_S)
    except ConnectionRefusedError as error:
        raise no_ssh from error
    except OSError as error:
        laptop = f"{host.rpartition('.')[0]}.10" if host[-1].isdecimal() else "the same but ending in .10"
        raise UnreachableError(f"Nothing answers at {host}.\n{advice.CABLE.format(laptop=laptop)}") from error
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    with ExitStack() as on_failure:
        transport = paramiko.Transport(connection)
        on_failure.callback(transport.close)
        try:
            transport.start_client(timeout=_HANDSHAKE_TIMEOUT_S)
            shell = Shell(host, connection, transport)
        except NETWORK_ERRORS as error:
            raise no_ssh from error
        # The CSI firmware verifies only SHA-1 signatures and does not say so, while current OpenWrt refuses them.
        if transport.host_key_type == "ssh-rsa":
            transport.disabled_algorithms = {"pubkeys": ["rsa-sha2-512", "rsa-sha2-256"]}
        if host_key not in (None, shell.host_key):
            raise AdaposeError(f"Another device already answers at {host}. Unplug it, or choose another --address.")
        yield shell
        on_failure.pop_all()
