"""ESP32 boards: saved lines of text, often among the board's other output."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from adapose.collector.importers.job import Job
from adapose.collector.importers.readings import Reading, Unreadable, store
from adapose.errors import AdaposeError
from adapose.esp32 import LineError, parse_lines

_LINE_OF_CSI = re.compile(rb"CSI_DATA.{0,200}?(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}.{0,200}?[,;\t]")
_SEARCHED_BYTES = 1 << 22  # the output of a whole firmware build may come first
_MAX_LINE_CHARACTERS = 1 << 16


def recognises(source: Path, start: bytes) -> bool:
    if not start:
        return False
    with source.open("rb") as file:
        text = file.read(_SEARCHED_BYTES)
    if "CSI_DATA".encode("utf-16-le") in text:
        raise AdaposeError(f"{source} is UTF-16 text, as PowerShell's > writes it. Save it again as UTF-8.")
    return bool(_LINE_OF_CSI.search(text))


def read(job: Job) -> None:
    store(job, "ESP32", _parse)


def _parse(path: Path) -> Iterator[Reading | Unreadable]:
    with path.open(encoding="utf-8", errors="replace") as file:
        for found in parse_lines(iter(partial(file.readline, _MAX_LINE_CHARACTERS), "")):
            if isinstance(found, LineError):
                yield Unreadable(str(found))
                continue
            kind = f"{found.field} field on channel {found.channel}"
            yield Reading(found.time_us, found.sender, kind, found.csi[None, None], [found.rssi_dbm])
