"""Closing a fresh router's open door, without ever shutting the user out."""

import secrets
from contextlib import suppress

from adapose.deploy.advice import FLASH_AGAIN
from adapose.deploy.login import LoginRefusedError, log_in_with
from adapose.deploy.memory import editing_secrets, login_key
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError

AUTHORISED_KEYS = "/etc/dropbear/authorized_keys"


def secure_login(shell: Shell) -> list[str]:
    """Add our key, and give root a password if it has none. `shell` stays open until both are known to work.

    Returns what it changed.
    """
    changes, key = [], login_key()
    keys = shell.execute(f"cat {AUTHORISED_KEYS}").output.splitlines()
    line = f"ssh-rsa {key.get_base64()} adapose".encode()
    if line not in keys:
        shell.upload(b"\n".join([*keys, line, b""]), AUTHORISED_KEYS)
        changes.append("key login")
    try:
        log_in_with(shell.host, key, host_key=shell.host_key).close()
    except LoginRefusedError as error:
        raise AdaposeError(
            f"The router at {shell.host} does not accept the new key, so its password was left as it was. "
            + FLASH_AGAIN
        ) from error

    if _opens_without_password(shell):
        password = secrets.token_urlsafe(15)
        with editing_secrets("root_passwords") as passwords:  # first, so that it is never known to the router alone
            passwords[shell.host_key] = password
        shell.run("passwd root", f"{password}\n{password}\n".encode())
        log_in_with(shell.host, password, host_key=shell.host_key).close()
        changes.append("a root password")
    return changes


def _opens_without_password(shell: Shell) -> bool:
    with suppress(LoginRefusedError), log_in_with(shell.host, None, host_key=shell.host_key):
        return True
    return False
