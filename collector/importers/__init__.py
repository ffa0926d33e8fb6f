"""One module for each kind of source. They are asked in this order."""

from pkgutil import resolve_name

from adapose.collector.importers.job import Importer

_MODULES = ["mmfi", "npz", "nexmon", "esp32", "intel", "atheros", "video"]
IMPORTERS: list[Importer] = [resolve_name(f"{__name__}.{module}") for module in _MODULES]
