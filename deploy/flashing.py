"""`router flash`: the CSI firmware onto a router that runs OpenWrt."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from adapose.deploy import advice, login
from adapose.deploy.board import CSI_DEVICE, Board, identify
from adapose.deploy.image import Image, check_image, published_image
from adapose.deploy.login import AskPassword, UnreachableError, log_in, log_in_with, pin, wait_for_restart
from adapose.deploy.shell import ConnectionLostError, Shell
from adapose.errors import AdaposeError
from adapose.outputs import new_folder
from adapose.progress import progress

UPLOAD = "/tmp/adapose-firmware.bin"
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
            said = _upgrade(shell, command)
            has_returned = wait_for_restart(lambda: _greet(returns_at, calibration_md5))

    if not has_returned:
        raise AdaposeError(
            f"The router did not come back at {returns_at}. Leave the power on for five more minutes, then run "
            f"`adapose router flash --at {returns_at}` to see what it has. docs/hardware.md covers recovery.{said}"
        )
    if host != returns_at:
        pin(host, None)
    return f"The {board.model} has the CSI firmware and is at {returns_at}, with no password until `router setup`."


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
    path = backups / f"{datetime.now():%Y-%m-%d-%H%M%S}"
    with new_folder(path, hint="Run this again.") as folder:
        (folder / "art.bin").write_bytes(shell.download(board.calibration_device))
        shell.run(f"sysupgrade -b {_SETTINGS_ARCHIVE}")
        (folder / "settings.tar.gz").write_bytes(shell.download(_SETTINGS_ARCHIVE))
        shell.run(f"rm {_SETTINGS_ARCHIVE}")
    return path


def _upgrade(shell: Shell, command: str) -> str:
    """The old firmware flashes inside this connection, so it stays open. Losing it is the normal end.

    Newer firmware reports failure as it hands over and succeeds, so only the router's return is believed.
    """
    with suppress(ConnectionLostError):
        output = shell.execute(f"{command} 2>&1", timeout_s=login.RESTART_TIMEOUT_S).output
        return f"\nsysupgrade said: {output.decode(errors='replace').strip()}"
    return ""


def _greet(host: str, calibration_md5: str) -> bool:
    """Whether the router is back. Its host key is new, so it is known by its calibration, and is sent no secret."""
    with log_in_with(host, None, host_key=None) as shell:
        if shell.succeeds(f"test -e {UPLOAD}"):
            return False
        if shell.checksum(identify(shell).calibration_device) != calibration_md5:
            raise AdaposeError(f"Another router answers at {host}. Unplug it, and run `adapose router flash` again.")
        pin(host, shell.host_key)
        # SSH starts before the last drivers have loaded.
        if not shell.succeeds(f"for try in 1 2 3 4 5; do test -e {CSI_DEVICE} && exit; sleep 1; done; false"):
            raise AdaposeError(
                f"The router at {host} restarted without the CSI driver. Flash it again, without --image."
            )
    return True
