"""The ESP32, through ESP32-CSI-Tool: lines of text, often among the board's other output."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adapose.collector.importers.job import Job
from adapose.collector.importers.readings import Reading, store
from adapose.errors import AdaposeError

_LINE = re.compile(rb"CSI_DATA,[^\r\n]*")
# The first 64 values are the legacy training field, which every frame has.
_WHOLE = re.compile(
    rb"(CSI_DATA,\w*,[0-9A-Fa-f:]{17}(?:,-?\d{1,10}){20},\d{1,10}(?:\.\d+)?(?:e[-+]\d\d)?,\d{1,5}),"
    rb'"?\[((?:-?\d{1,3} ){127}-?\d{1,3})[-\d ]*\]'
)
# Bins 0 and 1 hold no measurement. With a secondary channel the board lists the tones in another order.
_TONES, _TONES_BESIDE_SECONDARY = np.r_[-26:0, 2:27], np.r_[6:32, 34:59]


def recognises(source: Path, start: bytes) -> bool:
    if "CSI_DATA".encode("utf-16-le") in start:
        raise AdaposeError(f"{source} is UTF-16 text, as PowerShell's > writes it. Save it again as UTF-8.")
    return b"CSI_DATA" in start


def read(job: Job) -> None:
    store(job, "ESP32-CSI-Tool", _parse)


def _parse(data: mmap.mmap) -> Iterator[Reading | None]:
    import csiread  # in an extra

    reader, previous = csiread.ESP32(None, if_report=False), None
    for line in _LINE.finditer(data):
        if not (found := _WHOLE.match(line[0])):
            yield None
            continue
        reader.pmsg(f"{found[1].decode()},[{found[2].decode()} ]\n")
        time_us = int(reader.local_timestamp[0])
        if (time_us, found[2]) != previous:  # the board reports some packets twice
            tones = _TONES_BESIDE_SECONDARY if reader.secondary_channel[0] else _TONES
            yield Reading(time_us, reader.mac[0], reader.csi[0][None, None, tones], [float(reader.rssi[0])])
        previous = time_us, found[2]
