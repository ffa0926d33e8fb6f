"""Running one experiment. Adaptations of one source model share its training."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from adapose.errors import AdaposeError
from adapose.frontend import FrontEndSpec
from adapose.session import Session
from adapose.trainer.data.dataset import Dataset, Part
from adapose.trainer.data.extraction import extracted, front_end_for
from adapose.trainer.data.splits import Split
from adapose.trainer.fitting import Fitted, fit, fit_to_room
from adapose.trainer.held_back import held_back_frames
from adapose.trainer.loop.cluster import Cluster
from adapose.trainer.loop.optimise import Job
from adapose.trainer.methods import METHODS
from adapose.trainer.networks import NETWORKS
from adapose.trainer.networks.recipes import Stage
from adapose.trainer.reproduce.experiments import Experiment
from adapose.trainer.reproduce.ledger import Result
from adapose.trainer.rooms import as_target
from adapose.trainer.scoring.results import compare_frames

QUICK_STEPS = 25_000  # of each scene: 13 minutes
_QUICK_MIN_STEPS_EACH = 150


@dataclass
class Runner:
    scenes: Mapping[str, list[Session]]
    splits: Mapping[str, Callable[[Dataset, int], Split]]
    folder: Path
    cluster: Cluster
    is_quick: bool
    updates: int | None
    files: ExitStack
    _data: dict[tuple[str, int], dict[str, Dataset]] = field(default_factory=dict)
    _trained: dict[tuple[Experiment, int], Fitted] = field(default_factory=dict)

    def run(self, experiment: Experiment, seed: int, settings: Mapping[str, float] = {}) -> Result:
        fitted = trained = self._train(Experiment(*experiment[:2], experiment.source, experiment.split), seed)
        target, labels = self._split(experiment, experiment.target, seed), 0
        if experiment.method:
            data = target.training.with_label_share(experiment.label_share, seed)
            settings, labels = {**settings, **dict.fromkeys(experiment.switched_off, 0)}, int(data.has_pose.sum())
            job = self._job("adapt", experiment, seed, int(data.is_measured.sum()))
            fitted = fit_to_room(
                trained.model,
                trained.domains[0],
                as_target(trained.model, data),
                METHODS[experiment.method],
                settings,
                job,
            )
        # The paper's networks always give a pose, and so all rows are scored on the same frames.
        frames = held_back_frames(fitted.model, target, self.cluster.device, heeds_presence=False)
        if not (scores := compare_frames(frames)):
            raise AdaposeError(f"The test part of {experiment.target} shows no person. Leave out its empty sessions.")
        if experiment.method:
            shutil.rmtree(job.folder)
        return Result(scores=scores, target_labels=labels, has_diverged=bool(trained.divergence or fitted.divergence))

    def _train(self, experiment: Experiment, seed: int) -> Fitted:
        """After an interruption, a finished job's snapshot gives the model back at once."""
        if (experiment, seed) not in self._trained:
            data = self._split(experiment, experiment.source, seed).training
            job = self._job("train", experiment, seed, int(data.has_pose.sum()))
            shape = self.scenes[experiment.source][0].shape
            self._trained = {key: fitted for key, fitted in self._trained.items() if key[1] == seed}
            self._trained[experiment, seed] = fit(NETWORKS[experiment.network], shape, data, job)
        return self._trained[experiment, seed]

    def _split(self, experiment: Experiment, scene: str, seed: int) -> Split:
        network = NETWORKS[experiment.network]
        if (key := (network.feature_set, network.context_steps)) not in self._data:
            spec = front_end_for(list(chain(*self.scenes.values())), *key)
            self._data[key] = {name: self._extracted(sessions, spec) for name, sessions in self.scenes.items()}
            if len(self.scenes) > 1:  # MM-Fi's splits are by session, which leaves out what is repeated
                _refuse_overlaps([part for data in self._data[key].values() for part in data.parts])
        return self.splits[experiment.split](self._data[key][scene], seed)

    def _extracted(self, sessions: list[Session], spec: FrontEndSpec) -> Dataset:
        limit = max(QUICK_STEPS / len(sessions), _QUICK_MIN_STEPS_EACH) if self.is_quick else np.inf
        return self.files.enter_context(extracted(sessions, spec, self.folder, limit))

    def _job(self, stage: Stage, experiment: Experiment, seed: int, steps: int) -> Job:
        recipe = NETWORKS[experiment.network].recipe
        updates = self.updates or (recipe.quick_updates[stage] if self.is_quick else recipe.updates(stage, steps))
        name = hashlib.sha256(repr((experiment, seed)).encode()).hexdigest()[:16]
        return Job(f"Seed {seed}: {experiment}", self.folder / name, seed, updates, self.cluster)


def _refuse_overlaps(parts: list[Part]) -> None:
    owners: dict[int, Session] = {}
    for part in parts:
        for landmark in part.landmarks.hashes.tolist():
            if (first := owners.setdefault(landmark, part.session)) is not part.session:
                raise AdaposeError(
                    f"{first.path} and {part.session.path} are one recording, or overlap, which would leak test data "
                    "into training. Keep only one."
                )
