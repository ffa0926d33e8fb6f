"""Firmware images. `sysupgrade` checks neither their size nor their checksum, so all of that is done here."""

import hashlib
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from adapose.cache import cache_path, download
from adapose.errors import AdaposeError
from adapose.outputs import new_file

Kind = Literal["sysupgrade", "factory"]

# The Atheros CSI Tool's own build of OpenWrt, and the checksums published beside it.
PUBLISHED_URL = (
    "https://raw.githubusercontent.com/xieyaxiongfly/OpenWRT_firmware/4db09f329f71e5ca1eed7e28984fbd69af275fc0/"
    "openwrt-ar71xx-generic-tl-wdr4300-v1-squashfs-{kind}.bin"
)
PUBLISHED_SHA256 = {
    "sysupgrade": "a467929715ef26c8eb718db90eddacd33ad9a35771f3f4f2950e2927cfed95f5",
    "factory": "215614d6f7f43c6737c311632c54b78232bbafc0c25d8ef682ac4b790f2c0649",
}
MAX_IMAGE_BYTES = 0x7C0000  # the firmware partition; the radio's calibration lies behind it
HEADER_BYTES = 512

_HEADER = struct.Struct(">I60xII4x16s36xIIIIII")
_HEADER_VERSION = 0x01000000
_MD5_FIELD = slice(0x4C, 0x5C)
_MD5_SALT = bytes.fromhex("dcd73aa5c39598fbddf9e7f40eae4738")


class Hardware(NamedTuple):
    id: int
    revision: int

    def __str__(self) -> str:
        return f"{self.id:#010x} revision {self.revision}"


WDR4300 = Hardware(0x43000001, 1)


class Header(NamedTuple):
    """TP-Link's, at the start of an image and of the router's own firmware partition."""

    hardware: Hardware
    md5: bytes
    contents_end: int
    has_boot_loader: bool


@dataclass(frozen=True)
class Image:
    """Only `check_image` makes one."""

    data: bytes
    is_published: bool


def parse_header(data: bytes) -> Header | None:
    if len(data) < HEADER_BYTES:
        return None
    version, id_, revision, md5, kernel_at, kernel_bytes, root_at, root_bytes, _, boot_bytes = _HEADER.unpack_from(data)
    header = Header(Hardware(id_, revision), md5, max(kernel_at + kernel_bytes, root_at + root_bytes), boot_bytes > 0)
    return header if version == _HEADER_VERSION else None


def check_image(path: Path, sha256: str | None = None) -> Image:
    """Refuses all but a whole WDR4300 image with the published SHA-256, or with the one given."""
    with path.open("rb") as file:
        data = file.read(MAX_IMAGE_BYTES + 1)
    digest = hashlib.sha256(data).hexdigest()
    problem = _structural_problem(data)
    if digest == PUBLISHED_SHA256["factory"]:
        problem = "is the factory image, which is for TP-Link's own web page"
    if not problem and digest != (sha256 or PUBLISHED_SHA256["sysupgrade"]).lower():
        expected = (
            "the SHA-256 that you gave" if sha256 else "the published SHA-256 (for your own build, give --sha256)"
        )
        problem = f"does not have {expected}"
    if problem:
        raise AdaposeError(f"{path} {problem}. Leave out --image, and the right one is downloaded.")
    return Image(data, is_published=digest == PUBLISHED_SHA256["sysupgrade"])


def published_image(kind: Kind) -> Path:
    """In the user's cache, downloaded if need be."""
    path, url = cache_path(f"wdr4300-csi-{kind}.bin"), PUBLISHED_URL.format(kind=kind)
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == PUBLISHED_SHA256[kind]:
        return path
    way_out = f"Download {url} some other way; `adapose router flash --image FILE` takes it."
    with new_file(path, overwrite=True) as draft:
        download(url, draft, what="the firmware", max_bytes=MAX_IMAGE_BYTES, way_out=way_out)
        if hashlib.sha256(draft.read_bytes()).hexdigest() != PUBLISHED_SHA256[kind]:
            raise AdaposeError(f"The download does not have the published SHA-256. {way_out}")
    return path


def _structural_problem(data: bytes) -> str | None:
    header = parse_header(data)
    if header is None:
        return "is not a TP-Link firmware image"
    if header.hardware != WDR4300:
        return f"is for hardware {header.hardware}, not for the TL-WDR4300 v1 ({WDR4300})"
    if header.has_boot_loader:
        return "contains a boot loader, and flashing it this way would ruin the router"
    if len(data) > MAX_IMAGE_BYTES:
        return f"is larger than the router's {MAX_IMAGE_BYTES} bytes of firmware space"
    if len(data) < header.contents_end:
        return f"is cut short: it has {len(data)} of at least {header.contents_end} bytes"
    salted = data[: _MD5_FIELD.start] + _MD5_SALT + data[_MD5_FIELD.stop :]
    if hashlib.md5(salted, usedforsecurity=False).digest() != header.md5:
        return "is damaged: it does not match the MD5 in its own header"
    return None
