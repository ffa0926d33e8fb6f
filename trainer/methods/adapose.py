"""AdaPose's mapping consistency loss: equations 5 to 8 of arXiv:2309.16964."""

from dataclasses import dataclass, field

from torch import Tensor

from adapose.trainer.losses import mmd, squared_distances
from adapose.trainer.methods.base import Method, Samples

MIN_INPUT_DISTANCE = 0.02  # the ratios' denominator; on one batch it can be almost zero


@dataclass
class AdaPose(Method):
    """Holds the rooms' distance in features, and in poses, at fixed multiples of their distance in inputs.

    The paper gives no values for the ratios, the weights or the kernel. These are ours.
    """

    feature_ratio: float = 1.0
    output_ratio: float = 1.0
    feature_weight: float = 0.01
    output_weight: float = 0.01
    _bandwidths: list[Tensor] = field(default_factory=list, init=False)

    def loss(self, source: Samples, target: Samples) -> Tensor:
        # Set once: a bandwidth that followed each batch would hide the changes of scale that the method is to prevent.
        if not self._bandwidths:
            self._bandwidths = [squared_distances(values.detach()).mean().clamp(min=1e-6) for values in source]
        inputs, features, outputs = map(mmd, source, target, self._bandwidths)
        inputs = inputs.clamp(min=MIN_INPUT_DISTANCE)
        feature_loss = (features / inputs - self.feature_ratio).square()
        output_loss = (outputs / inputs - self.output_ratio).square()
        return self.feature_weight * feature_loss + self.output_weight * output_loss
