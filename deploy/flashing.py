"""`router flash`: the CSI firmware onto a router that runs OpenWrt."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from adapose.deploy import advice, login
from adapose.deploy.board import Board, has_csi_driver, has_storage, identify
from adapose.deploy.image import Image, check_image, published_image
from adapose.deploy.login import AskPassword, UnreachableError, log_in, log_in_with, pin, wait_for_restart
from adapose.deploy.shell import ConnectionLostError, Shell
from adapose.errors import AdaposeError
from adapose.outputs import new_folder
from adapose.progress import progress

UPLOAD = "/tmp/adapose-firmware.bin"
_UPGRADE_LOG = "/tmp/adapose-upgrade.log"
_SETTINGS_ARCHIVE = "/tmp/adapose-settings.tar.gz"


def flash(
    host: str,
    *,
    confirm: Callable[[str], bool],
    image_file: Path | None = None,
    sha256: str | None = None,
    returns_at: str | None = None,
    backups: Path = Path("router-backups"),
    dry_run: bool = False,
    again: bool = False,
    ask_password: AskPassword | None = None,
    trust_new_key: bool = False,
) -> str:
    """Returns what was done, in words. The router's flash is untouched until `confirm` has agreed to the plan."""
    image = check_image(image_file, sha256) if image_file else None
    try:
        shell = log_in(host, ask_password=ask_password, trust_new_key=trust_new_key)
    except UnreachableError as error:
        raise UnreachableError(f"{error}\n{advice.STOCK_FIRMWARE}") from error
    with shell:
        board = identify(shell)
        if board.has_csi_driver and not (again or image):
            return f"The {board.model} at {host} has the CSI firmware already. Pass --again to flash it anyway."
        returns_at = _address_afterwards(shell, returns_at)
        image = image or check_image(published_image("sysupgrade"))
        command = _upgrade_command(board, image)
        plan = f"erase the firmware and all settings of the {board.model} at {host} with `{command}`"
        if dry_run:
            return f"The router and the image passed every check. Without --dry-run, this would back up, then {plan}."

        backup, calibration_md5 = _back_up(shell, board, backups), shell.checksum(board.calibration_device)
        with progress("Uploading the firmware", None):
            shell.upload(image.data, UPLOAD)
        if not board.wants_image_metadata:
            shell.run(f"sysupgrade -T {UPLOAD}")
        if not confirm(f"The backup is in {backup}. Now {plan}?"):
            shell.run(f"rm {UPLOAD}")
            raise AdaposeError("Not confirmed, so nothing was flashed.")
        with progress("Flashing and restarting. Do not cut the power", None):
            try:
                said = _upgrade(shell, command)
                has_returned = wait_for_restart(lambda: _greet(returns_at, calibration_md5))
            except KeyboardInterrupt as error:
                raise AdaposeError(f"The router goes on flashing. {_what_next(returns_at)}") from error

    if not has_returned:
        raise AdaposeError(f"The router did not come back at {returns_at}. {_what_next(returns_at)}{said}")
    if host != returns_at:
        pin(host, None)
    return f"The {board.model} has the CSI firmware and is at {returns_at}, with no password until `router setup`."


def _what_next(returns_at: str) -> str:
    return (
        "Leave the power on for five minutes. If the star light is off then, turn the router off and on: this model "
        f"sometimes hangs as it restarts. `adapose router flash --at {returns_at} --trust-new-key` says what it has."
    )


def _address_afterwards(shell: Shell, returns_at: str | None) -> str:
    if returns_at or shell.router_ip == advice.FACTORY_ADDRESS:
        return returns_at or shell.host
    raise AdaposeError(
        f"A flash erases the router's address, and it will come back at {advice.FACTORY_ADDRESS}. Give the laptop an "
        f"address in that range too, and add --returns-at {advice.FACTORY_ADDRESS}. Nothing was changed."
    )


def _upgrade_command(board: Board, image: Image) -> str:
    """-n, because the settings of another release would not suit this one."""
    if not board.wants_image_metadata:
        return f"sysupgrade -n {UPLOAD}"
    if not image.is_published:
        raise AdaposeError(
            "This OpenWrt takes the image only by force, and adapose forces only the published one. Flash that first."
        )
    return f"sysupgrade -F -n {UPLOAD}"


def _back_up(shell: Shell, board: Board, backups: Path) -> Path:
    """The calibration (`art`) is unique to each router. Without it, the radios never work again."""
    mac = re.sub("[^0-9a-f]", "", shell.run("cat /sys/class/net/br-lan/address"))  # as on its label, give or take one
    path = backups / f"{mac}-{datetime.now():%Y-%m-%d-%H%M%S}"
    with new_folder(path, hint="Run this again.") as folder:
        (folder / "art.bin").write_bytes(shell.download(board.calibration_device))
        shell.run(f"sysupgrade -b {_SETTINGS_ARCHIVE}")
        (folder / "settings.tar.gz").write_bytes(shell.download(_SETTINGS_ARCHIVE))
        shell.run(f"rm {_SETTINGS_ARCHIVE}")
    return path


def _upgrade(shell: Shell, command: str) -> str:
    """Old firmware flashes inside this session, and its next line of progress would kill it if the cable were pulled.
    So its signals are ignored and its output goes to a file. Losing the connection is the normal end.

    Newer firmware reports failure as it hands over and succeeds, so only the router's return is believed.
    """
    with suppress(ConnectionLostError):
        shielded = f"trap '' HUP PIPE; {command} </dev/null >{_UPGRADE_LOG} 2>&1; cat {_UPGRADE_LOG}"
        output = shell.execute(shielded, timeout_s=login.RESTART_TIMEOUT_S).output
        return f"\nsysupgrade said: {output.decode(errors='replace').strip()}"
    return ""


def _greet(host: str, calibration_md5: str) -> bool:
    """Whether the router is back. Its host key is new, so it is known by its calibration, and is sent no secret."""
    with log_in_with(host, None, host_key=None) as shell:
        if shell.succeeds(f"test -e {UPLOAD}") or not has_storage(shell):
            return False
        if shell.checksum(identify(shell).calibration_device) != calibration_md5:
            raise AdaposeError(f"Another router answers at {host}. Unplug it, and run `adapose router flash` again.")
        pin(host, shell.host_key)
        if not has_csi_driver(shell):
            raise AdaposeError(
                f"The router at {host} restarted without the CSI driver. Flash it again, without --image."
            )
    return True
