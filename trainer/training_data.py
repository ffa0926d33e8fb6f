"""Which recordings a model has learned from. It holds hashes of a few packets, and nothing about the people."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from adapose.arrays import Bools, Floats, Ints
from adapose.model import Model
from adapose.model.card import LANDMARKS_FILE
from adapose.session import Session
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.overlap import Landmarks


@dataclass(frozen=True)
class TrainingData:
    landmarks: Landmarks = field(default_factory=lambda: Landmarks.join([]))
    label_shares: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """For each landmark: the share of its session's steps that were learned with a label."""
    first_packets: dict[str, float] = field(default_factory=dict)
    """The same by `Session.fingerprint`, as 0 or 1. A model of format version 1 knows no more of its sessions."""

    @classmethod
    def of(cls, model: Model) -> Self:
        runs = sorted((run for run in model.card.history if not run.was_undone), key=lambda run: run.labelled_steps)
        first_packets = {each.fingerprint: float(run.labelled_steps > 0) for run in runs for each in run.sessions}
        if model.card.format_version == 1:
            return cls(first_packets=first_packets)
        try:
            arrays = safetensors.numpy.load((model.path / LANDMARKS_FILE).read_bytes())
            untimed = np.zeros(len(arrays["hashes"]), np.int64)
            return cls(Landmarks(arrays["hashes"], untimed, arrays["reach_ms"]), arrays["label_shares"], first_packets)
        except (SafetensorError, FileNotFoundError, KeyError) as error:
            raise model.damaged(LANDMARKS_FILE) from error

    def write(self, folder: Path) -> None:
        arrays = {"hashes": self.landmarks.hashes, "reach_ms": self.landmarks.reach_ms}
        (folder / LANDMARKS_FILE).write_bytes(safetensors.numpy.save(arrays | {"label_shares": self.label_shares}))

    def including(self, data: Dataset) -> Self:
        """With the steps that are in use in this data set."""
        landmarks, shares = [self.landmarks], [self.label_shares]
        for part in data.parts:
            steps = part.time_ns.searchsorted(part.landmarks.time_ns).clip(max=len(part.time_ns) - 1)
            landmarks.append(part.landmarks.only(data.is_measured[part.steps][steps]))
            shares.append(np.full(len(landmarks[-1].hashes), data.label_share_of(part), np.float32))
        return replace(self, landmarks=Landmarks.join(landmarks), label_shares=np.concatenate(shares))

    def covers(self, session: Session, landmarks: Landmarks, at_ns: Ints, least_label_share: float = 0) -> Bools:
        """For each time of the session, whether the model learned from that moment, with at least this many labels."""
        if session.fingerprint in self.first_packets and not np.isin(landmarks.hashes, self.landmarks.hashes).any():
            return np.full(len(at_ns), self.first_packets[session.fingerprint] >= least_label_share)
        return landmarks.shared_with(self.landmarks.only(self.label_shares >= least_label_share), at_ns)

    def labelled_steps_in(self, data: Dataset, least_share_of_labels: float) -> Bools:
        """The labelled steps that the model learned before, with at least this share of their present labels."""
        is_learned = np.zeros(len(data), bool)
        for part in data.parts:
            least = least_share_of_labels * data.label_share_of(part)
            is_learned[part.steps] = self.covers(part.session, part.landmarks, part.time_ns, least)
        return is_learned & data.has_label
