from pkgutil import resolve_name

from adapose.trainer.methods.base import Method

_PLACES = {
    "adapose": "adapose:AdaPose",
    "finetune": "base:Method",
    "mmd": "mmd:Mmd",
    "dann": "dann:Dann",
    "lirr": "lirr:Lirr",
}
METHODS: dict[str, type[Method]] = {name: resolve_name(f"{__name__}.{place}") for name, place in _PLACES.items()}

__all__ = ["METHODS", "Method"]
