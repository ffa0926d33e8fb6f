import shutil
from pathlib import Path

import pytest

from adapose.collector.exporting import export_session
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room


@pytest.fixture(scope="session")
def _whole(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (session,) = simulate_room(random_room(5), tmp_path_factory.mktemp("room"), seconds=4, camera_delay_ms=0)
    session.rename(folder / "session")
    simulate_room(random_room(6), folder / "other", seconds=4)
    shutil.copytree(model.path, folder / "model")
    for name in "source.npz", "source.dat":
        export_session(folder / "session", folder / name)
    return folder


@pytest.fixture
def study(_whole, monkeypatch):
    """The current folder, with a labelled and filmed `session`, its two exports, an `other` room and a `model`."""
    folder = Path(shutil.copytree(_whole, "my étude (1)")).resolve()
    monkeypatch.chdir(folder)
    return folder
