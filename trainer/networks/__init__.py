from adapose.trainer.networks.base import Estimate, Network
from adapose.trainer.networks.compact import Compact

NETWORKS: dict[str, type[Network]] = {"compact": Compact}

__all__ = ["NETWORKS", "Estimate", "Network"]
