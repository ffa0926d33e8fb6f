"""AdaPose's mapping consistency loss: equations 5 to 8 of arXiv:2309.16964."""

from collections.abc import Mapping

import torch
from torch import Tensor

from adapose.trainer.methods.base import Method, Samples
from adapose.trainer.methods.distances import mmd, typical_squared_distance
from adapose.trainer.networks import Network

MIN_INPUT_DISTANCE = 0.02  # the ratios' denominator; on one batch it can be almost zero


class AdaPose(Method):
    """Holds the rooms' distance in features, and in poses, at fixed multiples of their distance in inputs.

    The ratios are the paper's r1 and r2, and the weights its alpha and beta. It gives no values, so these are ours.
    """

    defaults = {"feature_ratio": 0.1, "output_ratio": 0.1, "feature_weight": 0.03, "output_weight": 0.03}
    compares_rooms = True
    needs_target_labels = False

    def __init__(self, network: Network, settings: Mapping[str, float] = {}) -> None:
        super().__init__(network, settings)
        self.bandwidths = torch.nn.Buffer(torch.zeros(3))

    def compare(self, source: Samples, target: Samples, progress: float) -> dict[str, Tensor]:
        if not (self.settings["feature_weight"] or self.settings["output_weight"]):
            return {}
        # Set once: a bandwidth that followed each batch would hide the changes of scale that the method is to prevent.
        if not self.bandwidths.any():
            self.bandwidths.copy_(torch.stack(list(map(typical_squared_distance, source, target))))
        inputs, features, outputs = map(mmd, source, target, self.bandwidths.clone())
        ratios = {"feature": features, "output": outputs}
        return {
            f"{stage} consistency": self.settings[f"{stage}_weight"]
            * (distance / inputs.clamp(min=MIN_INPUT_DISTANCE) - self.settings[f"{stage}_ratio"]).square()
            for stage, distance in ratios.items()
        }
