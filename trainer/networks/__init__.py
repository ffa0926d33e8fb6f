from pkgutil import resolve_name

from adapose.trainer.networks.base import Estimate, Network

_PLACES = {
    "compact": "compact:Compact",
    "wpnet": "wpnet:WPNet",
    "wpnet-small": "wpnet:SmallWPNet",
    "wisppn": "wisppn:WiSPPN",
    "wisppn-small": "wisppn:SmallWiSPPN",
}
NETWORKS: dict[str, type[Network]] = {name: resolve_name(f"{__name__}.{place}") for name, place in _PLACES.items()}

__all__ = ["NETWORKS", "Estimate", "Network"]
