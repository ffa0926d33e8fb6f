"""The results so far, kept after each run so that none is made twice."""

from pathlib import Path
from typing import Self

from adapose.documents import Document, Frozen
from adapose.errors import AdaposeError
from adapose.model.card import Comparison
from adapose.outputs import new_file, new_folder

RESULTS_FILE = "results.json"


class Result(Frozen):
    scores: Comparison
    target_labels: int
    has_diverged: bool
    """If so, the scores are those of its last good state."""


class Ledger(Document):
    settings: dict[str, str]
    results: dict[str, Result] = {}

    @classmethod
    def open(cls, folder: Path, settings: dict[str, str]) -> Self:
        if not (folder / RESULTS_FILE).exists():
            with new_folder(folder) as draft:
                cls(settings=settings).write(draft / RESULTS_FILE)
        ledger = cls.read(folder / RESULTS_FILE)
        if changed := [name for name in settings if ledger.settings.get(name) != settings[name]]:
            raise AdaposeError(f"{folder} holds a run that differs in its {changed[0]}. Choose another name.")
        return ledger

    def save(self, folder: Path) -> None:
        with new_file(folder / RESULTS_FILE, overwrite=True) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")
