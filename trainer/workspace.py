"""Where `train` and `adapt` work until the model is whole: a folder beside it, which the next run takes up."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import count
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.locks import held
from adapose.model import Model, ModelCard
from adapose.model.card import CARD_FILE, GRAPH_FILE, SOURCE_SAMPLE_FILE, WEIGHTS_FILE, SessionUsed
from adapose.outputs import check_folder_is_free, new_folder, remove_folder
from adapose.session import Session
from adapose.trainer.checkpoint import save_model
from adapose.trainer.fitting import Fitted
from adapose.trainer.loop.optimise import LOGS_FOLDER, SNAPSHOT_FILE, Job

_MODEL_FILES = CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, SOURCE_SAMPLE_FILE, f"{LOGS_FOLDER}/events.out.tfevents.*"
_OWN_MARK = "adapose-unfinished-run"
_HINT = "Choose another name. --overwrite replaces a folder that holds a model and nothing else."


class Workspace:
    def __init__(self, out: Path | str, *, overwrite: bool) -> None:
        self._out, self._replaces = Path(out), _MODEL_FILES if overwrite else ()
        self._check_is_free()
        self.folder = self._beside(".unfinished")
        spares = (self._beside("-last-good" + f"-{number}" * (number > 1)) for number in count(1))
        self._last_good = next(path for path in spares if not path.exists())

    @contextmanager
    def open(self, *, is_leader: bool) -> Iterator[Path]:
        """Success and bad input leave nothing behind. Anything else that stops the run leaves what it has done."""
        with held(self.folder, shown_as=self._out) if is_leader else nullcontext():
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

    def save(self, card: ModelCard, fitted: Fitted, job: Job) -> None:
        with new_folder(
            self._last_good if fitted.divergence else self._out, replaces=self._replaces, hint=_HINT
        ) as folder:
            save_model(folder, card, fitted.model, fitted.source)
            (folder / LOGS_FOLDER).mkdir()
            for number, log in enumerate(sorted((job.folder / LOGS_FOLDER).iterdir())):
                shutil.copy(log, folder / LOGS_FOLDER / f"events.out.tfevents.{number:04}")  # its name had the host's

    def finish(self, fitted: Fitted) -> Model:
        if fitted.divergence:
            raise AdaposeError(
                f"The loss stopped being finite at update {fitted.divergence.at_update}. The model as it was after "
                f"{fitted.divergence.kept_updates} updates is in {self._last_good}. Check the labels for "
                "wild values, or lower the method's weights."
            )
        return Model(self._out)

    def _check_is_free(self) -> None:
        if (self._out / CARD_FILE).exists() and not self._replaces:
            raise AdaposeError(f"{self._out} already exists, as a model. Choose another name, or pass --overwrite.")
        check_folder_is_free(self._out, replaces=self._replaces, hint=_HINT)

    def _beside(self, suffix: str) -> Path:
        return self._out.with_name(self._out.name + suffix)


def sessions_used(sessions: Sequence[Session]) -> list[SessionUsed]:
    return [
        SessionUsed(
            fingerprint=session.fingerprint,
            name=session.path.resolve().name,
            is_simulated=session.is_simulated,
            study=session.info.study,
        )
        for session in sessions
    ]
