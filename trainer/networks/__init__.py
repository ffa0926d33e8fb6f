from adapose.trainer.networks.base import Estimate, Network
from adapose.trainer.networks.compact import Compact
from adapose.trainer.networks.wisppn import SmallWiSPPN, WiSPPN
from adapose.trainer.networks.wpnet import SmallWPNet, WPNet

NETWORKS: dict[str, type[Network]] = {
    "compact": Compact,
    "wpnet": WPNet,
    "wpnet-small": SmallWPNet,
    "wisppn": WiSPPN,
    "wisppn-small": SmallWiSPPN,
}

__all__ = ["NETWORKS", "Estimate", "Network"]
