"""One module for each kind of source. `IMPORTERS` lists them in the order in which they are asked."""

from adapose.collector.importers import atheros, esp32, intel, mmfi, nexmon, npz, video
from adapose.collector.importers.job import Importer

IMPORTERS: list[Importer] = [mmfi, npz, nexmon, esp32, intel, atheros, video]
