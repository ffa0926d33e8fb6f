"""`router start` and `router stop`. They act on the receiver; the transmitter is silent while it has nobody to join."""

from adapose.deploy.configuration import SERVICE
from adapose.deploy.login import log_in
from adapose.errors import AdaposeError


def start(host: str) -> None:
    _run(host, f"wifi up && {SERVICE} start")


def stop(host: str) -> None:
    """Until `start`, or the next power-on."""
    _run(host, f"{SERVICE} stop; wifi down")


def _run(host: str, command: str) -> None:
    with log_in(host) as shell:
        if not shell.succeeds(f"test -x {SERVICE}"):
            raise AdaposeError(f"The router at {host} has not been set up. Run `adapose router setup`.")
        shell.run(command)
