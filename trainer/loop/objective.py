"""One update's loss: clips from each room, through the network, to a method."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from adapose.trainer.data.clips import Clips, ClipSampler
from adapose.trainer.data.scaling import Room
from adapose.trainer.loop.cluster import Cluster
from adapose.trainer.loop.self_training import SelfTraining
from adapose.trainer.methods.base import Batch, Labelled, Method, Samples
from adapose.trainer.networks import Estimate, Network
from adapose.trainer.networks.losses import spread_loss
from adapose.trainer.networks.recipes import Stage

_SAMPLE_EVERY_STEPS = 8  # neighbouring steps are near copies, and add nothing to a distribution


class Objective(nn.Module):
    """Training is the case without a target."""

    def __init__(
        self, network: Network, method: Method, source: Room, target: Room | None, cluster: Cluster, seed: int
    ) -> None:
        super().__init__()
        self.network, self.method, self._cluster = network, method, cluster
        self.stage: Stage = "adapt" if target else "train"
        self.self_training = SelfTraining(network, target) if target and network.recipe.self_trains else None
        draws = [(room, room.data.has_label) for room in (source, target) if room and room.data.has_pose.any()]
        self._labelled_count = len(draws)
        if target and (method.compares_rooms or self.self_training):
            draws.append((target, target.data.is_measured))
        self._samplers = [
            ClipSampler(room, around, network.recipe.clip_steps, network.context_steps, (seed, number))
            for number, (room, around) in enumerate(draws)
        ]
        self._is_mixed = cluster.has_bfloat16

    def draw(self, update: int) -> list[Clips]:
        numbers = self._cluster.share_of(self.network.recipe.batch_clips[self.stage], update)
        return [sampler.draw(numbers, self._cluster.device) for sampler in self._samplers]

    def forward(self, drawn: Sequence[Clips], progress: float) -> dict[str, Tensor]:
        # In one pass, so that batch normalisation learns the statistics that it is later used with.
        with torch.autocast(self._cluster.device.type, torch.bfloat16, enabled=self._is_mixed):
            if self.self_training:
                drawn = [*drawn[:-1], self.self_training.label(self.network, drawn[-1])]
            embedding = self.network.extract(torch.cat([clips.features for clips in drawn])).float()
        # A pose needs more digits than bfloat16 has.
        estimate = self.network.head(embedding)
        passes = [
            Labelled(clips, own_embedding, Estimate(*own_estimate))
            for clips, own_embedding, *own_estimate in zip(
                drawn, *(part.chunk(len(drawn)) for part in (embedding, *estimate)), strict=True
            )
        ]
        samples = [self._samples(passes[0]), self._samples(passes[-1])] if self.method.compares_rooms else []
        terms: dict[str, Tensor] = self.method(Batch(passes[: self._labelled_count], samples, progress))
        if self.self_training:
            terms |= self.self_training(passes[1:], progress)
        # The teacher's count too: a few labels are soon learned by heart, and then show no error at all.
        truth = torch.cat([clips.keypoints for clips in drawn])
        return terms | {"spread": spread_loss(self.network.log_spread(embedding), estimate.pose, truth)}

    def _samples(self, passed: Labelled) -> Samples:
        inputs = passed.clips.features[:, self.network.context_steps - 1 :]
        stages = inputs, passed.embedding, passed.estimate.pose
        inputs, *others = (values[:, ::_SAMPLE_EVERY_STEPS].flatten(0, 1) for values in stages)
        return Samples(*map(self._cluster.gathered, (inputs.nan_to_num(), *others)))
