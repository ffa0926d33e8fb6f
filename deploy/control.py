"""`router start` and `router stop`. They act on the receiver; the transmitter is silent while it has nobody to join."""

from collections.abc import Iterator
from contextlib import contextmanager

from adapose.deploy.configuration import SERVICE, require_enabled_radio
from adapose.deploy.login import log_in
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError


def start(host: str) -> None:
    """Turn the radio and the agent on."""
    with _set_up_router(host) as shell:
        require_enabled_radio(shell)
        shell.run(f"wifi up && {SERVICE} start")


def stop(host: str) -> None:
    """Turn the agent and the radio off, until `start` or the next power-on."""
    with _set_up_router(host) as shell:
        shell.run(f"{SERVICE} stop; wifi down")


@contextmanager
def _set_up_router(host: str) -> Iterator[Shell]:
    with log_in(host) as shell:
        if not shell.succeeds(f"test -x {SERVICE}"):
            raise AdaposeError(f"The router at {host} has not been set up. Run `adapose router setup`.")
        yield shell
