"""Alignment of features by maximum mean discrepancy."""

from torch import Tensor

from adapose.trainer.methods.base import Method, Samples
from adapose.trainer.methods.distances import mmd, typical_squared_distance


class Mmd(Method):
    defaults = {"weight": 0.1}
    compares_rooms = True
    needs_target_labels = False

    def compare(self, source: Samples, target: Samples, progress: float) -> dict[str, Tensor]:
        bandwidth = typical_squared_distance(source.embeddings, target.embeddings)
        return {"mmd": self.settings["weight"] * mmd(source.embeddings, target.embeddings, bandwidth)}
