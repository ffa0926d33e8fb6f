"""Where `train` and `adapt` work until the model is whole: a folder beside it, which the next run takes up."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.locks import held
from adapose.model import Model, ModelCard
from adapose.model.card import (
    CARD_FILE,
    GRAPH_FILE,
    LANDMARKS_FILE,
    SOURCE_SAMPLE_FILE,
    TOO_FEW_LABELS,
    UNRELATED_LABELS,
    WEIGHTS_FILE,
    LabelMatch,
    Run,
    SessionUsed,
)
from adapose.outputs import check_folder_is_free, free_name_beside, new_folder, remove_folder
from adapose.trainer.checkpoint import save_model
from adapose.trainer.data.dataset import Dataset
from adapose.trainer.fitting import Fitted
from adapose.trainer.loop.logs import LOG_FILES, LOGS_FOLDER
from adapose.trainer.loop.optimise import SNAPSHOT_FILE, Job
from adapose.trainer.training_data import TrainingData

_MODEL_FILES = CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, SOURCE_SAMPLE_FILE, LANDMARKS_FILE, LOG_FILES
_OWN_MARK = "adapose-unfinished-run"
_HINT = "Choose another name. --overwrite replaces a folder that holds an undamaged model and nothing else."


class Workspace:
    """With `check`, only a model that has beaten the baselines takes the place of another.

    With `must_pass`, no other model is written at all.
    """

    def __init__(self, out: Path | str, *, overwrite: bool, check: bool = True, must_pass: bool = False) -> None:
        self.out, self._overwrite, self._check, self._must_pass = Path(out), overwrite, check, must_pass
        self._check_is_free()
        self.folder = self.out.with_name(f"{self.out.name}.unfinished")
        self._failure: str | None = None

    @contextmanager
    def open(self, *, is_leader: bool) -> Iterator[Path]:
        """Success and bad input leave nothing behind. Anything else that stops the run leaves what it has done."""
        with held(self.folder, shown_as=self.out) if is_leader else nullcontext():
            self._check_is_free()  # another run may have made it by now
            if not (self.folder / _OWN_MARK).exists():
                with new_folder(self.folder, hint="Move it away, or choose another name.") as draft:
                    (draft / _OWN_MARK).touch()
            try:
                yield self.folder
            except AdaposeError:
                if is_leader and not any(self.folder.glob(f"*/{SNAPSHOT_FILE}")):
                    remove_folder(self.folder)
                raise
            if is_leader:
                remove_folder(self.folder)

    def refuse_if_hopeless(self, match: LabelMatch, *, can_be_scored: bool) -> None:
        """Raise, before any training, if the result has to pass its check and cannot."""
        if not (self._must_pass or self._guards_a_model):
            return
        if match != "contradicted" and not can_be_scored:
            raise AdaposeError(self._refusal(TOO_FEW_LABELS))
        if match == "contradicted" or (self._must_pass and match == "unknown"):
            raise AdaposeError(self._refusal(UNRELATED_LABELS))

    def save(self, card: ModelCard, fitted: Fitted, training_data: TrainingData, job: Job) -> None:
        """Write the model: at `out` if it may go there, and otherwise beside it, so that the work is not lost."""
        path, failure = self.out, card.history[-1].failure
        if failure and self._must_pass:
            self._failure = self._refusal(failure)
            return
        if fitted.divergence:
            path = free_name_beside(self.out, "last-good")
            self._failure = (
                f"The loss stopped being finite at update {fitted.divergence.at_update}. The model as it was after "
                f"{fitted.divergence.kept_updates} updates is in {path}. Check the labels for wild values, or lower "
                "the method's weights."
            )
        elif failure and self._guards_a_model:
            path = free_name_beside(self.out, "rejected")
            self._failure = f"{self._refusal(failure)} The new model is in {path}."
        with new_folder(path, replaces=self._own_files(path), hint=_HINT) as folder:
            save_model(folder, card, fitted.model, fitted.domains)
            training_data.write(folder)
            (folder / LOGS_FOLDER).mkdir()
            for log in job.folder.glob(LOG_FILES):
                shutil.copy(log, folder / LOGS_FOLDER)

    def keep(self, model: Model, run: Run) -> None:
        """For an adaptation that changed nothing: leave the model where it is `out`, and otherwise copy it there."""
        is_in_place = self.out.exists() and self.out.samefile(model.path)
        if run.failure and (self._must_pass or (self._guards_a_model and not is_in_place)):
            self._failure = self._refusal(run.failure)
        if self._failure or is_in_place:
            return
        card = model.card.model_copy(update={"history": [*model.card.history, run]})
        with new_folder(self.out, replaces=self._own_files(self.out), hint=_HINT) as folder:
            for file in (file for pattern in _MODEL_FILES for file in model.path.glob(pattern)):
                (folder / file.relative_to(model.path)).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, folder / file.relative_to(model.path))
            card.as_newest_version().write(folder / CARD_FILE)
            TrainingData.of(model).write(folder)

    def finish(self) -> Model:
        if self._failure:
            raise AdaposeError(self._failure)
        return Model(self.out)

    @property
    def _guards_a_model(self) -> bool:
        return self._check and _is_model(self.out)

    def _refusal(self, failure: str) -> str:
        if self._must_pass:
            return f"{failure} So no model was written. Film the room of the routers, and move about for two minutes."
        return f"{failure} So {self.out} stays as it was. Choose another --out, or pass --no-check to replace it."

    def _own_files(self, path: Path) -> tuple[str, ...]:
        """Other programs write files with such names too, so they are ours only beside a card that we can read."""
        return _MODEL_FILES if self._overwrite and _is_model(path) else ()

    def _check_is_free(self) -> None:
        if _is_model(self.out) and not self._overwrite:
            raise AdaposeError(f"{self.out} already exists, as a model. Choose another name, or pass --overwrite.")
        check_folder_is_free(self.out, replaces=self._own_files(self.out), hint=_HINT)


def sessions_used(data: Dataset) -> list[SessionUsed]:
    """The sessions that have steps in use."""
    return [
        SessionUsed(
            fingerprint=part.session.fingerprint,
            name=part.session.path.resolve().name,
            is_simulated=part.session.is_simulated,
            study=part.session.info.study,
        )
        for part in data.parts
        if data.is_measured[part.steps].any()
    ]


def _is_model(path: Path) -> bool:
    try:
        return bool(Model(path))
    except AdaposeError:
        return False
