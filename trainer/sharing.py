"""`share`: a copy of a model without its data about the people who were recorded."""

import shutil
from pathlib import Path

from adapose.model import Model
from adapose.model.card import CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, Run
from adapose.outputs import new_folder
from adapose.session.info import Study
from adapose.trainer.training_data import TrainingData


def share(model: Path | str, out: Path | str) -> Model:
    """It serves as before. To be adapted, it needs sessions of its own room as the source."""
    opened = Model(model)
    with new_folder(Path(out), is_private=False) as folder:
        for file in GRAPH_FILE, WEIGHTS_FILE:
            shutil.copyfile(opened.path / file, folder / file)
        history = list(map(_anonymous, opened.card.history))
        opened.card.as_newest_version().model_copy(update={"history": history}).write(folder / CARD_FILE)
        TrainingData.of(opened).write(folder)
    return Model(out)


def _anonymous(run: Run) -> Run:
    """Fingerprints stay, so that `evaluate` still knows a session that the model has learned from."""
    sessions = [session.model_copy(update={"name": "", "study": Study()}) for session in run.sessions]
    return run.model_copy(update={"sessions": sessions, "held_back_from": run.held_back_from and "held-back labels"})
