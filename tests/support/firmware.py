"""Images in TP-Link's format, written from mktplinkfw's layout."""

import hashlib
import random
import struct


def make_image(hardware_id=0x43000001, boot_bytes=0, size=300_000, marker=b"ar9003_csi"):
    image = (
        bytearray(512) + marker + random.Random(size).randbytes(size - 516 - len(marker)) + bytes.fromhex("deadc0de")
    )
    struct.pack_into(">I24s", image, 0, 0x01000000, b"OpenWrt")
    struct.pack_into(">II", image, 0x40, hardware_id, 1)
    struct.pack_into(">7I", image, 0x7C, 0x7C0000, 512, 100_000, 100_512, size - 100_516, 0, boot_bytes)
    image[0x4C:0x5C] = bytes.fromhex("dcd73aa5c39598fbddf9e7f40eae4738")
    image[0x4C:0x5C] = hashlib.md5(image).digest()
    return bytes(image)
