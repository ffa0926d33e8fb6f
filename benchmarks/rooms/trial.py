"""One seed's recordings and models. Each is made when it is first asked for, and kept."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean
from typing import TypeVar
from unittest.mock import patch

import numpy as np
import torch

from adapose.arrays import Array
from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions
from adapose.progress import stderr
from adapose.simulator.room import Room, random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.adaptation import adapt
from adapose.trainer.evaluation import evaluate
from adapose.trainer.scoring.results import Evaluation
from adapose.trainer.training import train

Item, Result = TypeVar("Item"), TypeVar("Result")

SEEDS = (0, 1, 2)
FIRST_ROOM = 51
RECORDINGS = {"learn": (14 * 60, 0), "guided": (120, 50), "test": (8 * 60, 100)}  # seconds, and the first person
ADAPTATIONS = {"1%": ("learn", 0.01), "guided": ("guided", 1.0), "no labels": ("learn", 0.0)}


@dataclass(frozen=True)
class Variant:
    name: str = "default"
    network: str = "compact"
    updates: Mapping[str, int] = field(default_factory=dict)
    settings: Mapping[str, float] = field(default_factory=dict)
    patches: Mapping[str, object] = field(default_factory=dict)
    """Names within `adapose.trainer`, and what replaces them."""
    changes_training: bool = True
    rate_hz: int = 250
    degrade: Callable[[dict[str, Array]], dict[str, Array]] | None = None
    """Applied to each recording, as an exchange file."""


@dataclass(frozen=True)
class Trial:
    scratch: Path
    seed: int
    variant: Variant = Variant()

    def room(self, is_new: bool) -> Room:
        return random_room(FIRST_ROOM + 2 * self.seed + is_new)

    def recordings(self, kind: str, is_new: bool = False) -> Path:
        room, (seconds, first_person), rate_hz = self.room(is_new), RECORDINGS[kind], self.variant.rate_hz
        if not (path := self.scratch / f"{room.name}-{kind}-{rate_hz}").exists():
            simulate_room(
                room, path, seconds=seconds, first_person=first_person, rate_hz=rate_hz, guided=kind == "guided"
            )
        return degraded(path, self.variant.degrade) if self.variant.degrade else path

    def model(self, adaptation: str | None = None) -> Path:
        variant, name = self.variant, self.variant.name if adaptation or self.variant.changes_training else "default"
        if (path := self.scratch / f"model-{self.seed}-{name}-{adaptation}").exists():
            return path
        trained = adaptation and self.model()
        with ExitStack() as stack:
            for target, value in variant.patches.items() if name == variant.name else ():
                stack.enter_context(patch(f"adapose.trainer.{target}", value))
            if trained and adaptation:
                kind, share = ADAPTATIONS[adaptation]
                options = {"label_share": share, "settings": variant.settings, "updates": variant.updates.get("adapt")}
                adapt(trained, [self.recordings(kind, is_new=True)], path, seed=self.seed, **options)
            else:
                options = {"network": variant.network, "updates": variant.updates.get("train")}
                train([self.recordings("learn")], path, seed=self.seed, **options)
        return path

    def scores(self, case: str) -> Evaluation:
        """For "same room", "unadapted" or one of the adaptations."""
        model = self.model(case if case in ADAPTATIONS else None)
        if not (path := self.scratch / f"{model.name}-{case}.json").exists():
            path.write_text(evaluate(model, [self.recordings("test", case != "same room")]).model_dump_json())
        return Evaluation.model_validate_json(path.read_text())


def degraded(sessions: Path, degrade: Callable[[dict[str, Array]], dict[str, Array]]) -> Path:
    folder, file = (sessions.with_name(f"{sessions.name}-{degrade.__name__}{suffix}") for suffix in ("", ".npz"))
    for session in sorted(sessions.glob("person-*")):
        if not (folder / session.name).exists():
            export_session(session, file)
            np.savez(file, **degrade(dict(np.load(file))))
            import_sessions(file, folder / session.name)
            file.unlink()
    return folder


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Two processes of one thread do more than one process of two."""
    with ProcessPoolExecutor(2, initializer=_quiet_on_one_thread) as pool:
        yield from pool.map(function, items)


def scores_of(scratch: Path, variants: list[Variant], cases: list[str]) -> Iterator[list[list[Evaluation]]]:
    """For each variant, by case and seed."""
    trials = [Trial(scratch, seed, variant) for variant in variants for seed in SEEDS]
    results = in_parallel(partial(_scores, cases), trials)
    for _ in variants:
        yield [list(by_seed) for by_seed in zip(*(next(results) for _ in SEEDS), strict=True)]


def averaged(evaluations: list[Evaluation], row: str = "model") -> list[str]:
    """Error, PCK@50 and 20, and limb R²."""
    scores = [getattr(each, row) for each in evaluations]
    pck = (f"{mean(each.pck[threshold] for each in scores):.0f}" for threshold in (50, 20))
    error, limb_r2 = mean(each.mean_error for each in scores), mean(each.limb_r2 for each in scores)
    return [f"{error:.3f}", " / ".join(pck), f"{limb_r2:z.2f}"]


def _scores(cases: list[str], trial: Trial) -> list[Evaluation]:
    return [trial.scores(case) for case in cases]


def _quiet_on_one_thread() -> None:
    torch.set_num_threads(1)
    stderr.quiet = True
    logging.disable(logging.WARNING)
