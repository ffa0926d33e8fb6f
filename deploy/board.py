"""Which router this is."""

from dataclasses import dataclass

from adapose.deploy.image import HEADER_BYTES, WDR4300, parse_header
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError

CSI_DEVICE = "/dev/CSI_dev"


@dataclass(frozen=True)
class Board:
    model: str
    has_csi_driver: bool
    wants_image_metadata: bool
    """OpenWrt since 19.07 refuses an image without it, and the CSI firmware is older than that."""
    calibration_device: str


def has_csi_driver(shell: Shell) -> bool:
    """Never opens the device: closing it again would stop the agent's recording."""
    return shell.succeeds(f"test -e {CSI_DEVICE}")


def has_storage(shell: Shell) -> bool:
    """For a minute after a flash, and in failsafe mode, what is written goes to RAM and is lost."""
    return shell.succeeds("grep -q ^overlayfs:/overlay /proc/mounts")


def identify(shell: Shell) -> Board:
    """Refuses anything but a TL-WDR4300 v1. Its board name is no guide: the WDR3600 and WDR4310 share it."""
    model = shell.execute("cat /tmp/sysinfo/model").output.decode(errors="replace").strip()
    refusal = (
        "adapose supports only the TP-Link TL-WDR4300 v1, and has changed nothing. Check --at, and docs/hardware.md."
    )
    if not model.startswith("TP-Link TL-WDR4300"):
        raise AdaposeError(f"The device at {shell.host} is {repr(model) if model else 'not OpenWrt'}. {refusal}")

    names = shell.run("grep -H . /sys/class/mtd/mtd*/name").splitlines()
    partitions = {line.rpartition(":")[2]: f"/dev/{line.split('/')[4]}" for line in names}
    if not {"firmware", "art"} <= set(partitions):
        raise AdaposeError(f"The flash of {shell.host} has an unknown layout ({', '.join(partitions)}). {refusal}")
    header = parse_header(shell.execute(f"dd if={partitions['firmware']} bs={HEADER_BYTES} count=1").output)
    if header is None or header.hardware != WDR4300:
        raise AdaposeError(f"This {model} has hardware id {header.hardware if header else 'unknown'}. {refusal}")
    return Board(model, has_csi_driver(shell), "," in shell.run("cat /tmp/sysinfo/board_name"), partitions["art"])
