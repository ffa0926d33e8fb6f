import os
from pathlib import Path

import pytest

from adapose.errors import AdaposeError
from adapose.outputs import new_file, new_folder, new_result


@pytest.mark.parametrize("new", [new_file, new_folder])
def test_a_failure_leaves_nothing(new):
    with pytest.raises(KeyboardInterrupt), new(Path("out")):
        raise KeyboardInterrupt
    assert list(Path().iterdir()) == []


def test_a_file_is_replaced_only_when_asked():
    path = Path("out")
    path.write_text("old")
    with pytest.raises(AdaposeError, match="--overwrite"), new_file(path):
        pass
    with new_file(path, overwrite=True) as draft:
        draft.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"


def test_only_a_folder_with_nothing_else_in_it_is_replaced():
    Path("model/sessions").mkdir(parents=True)
    Path("model/model.json").touch()
    with pytest.raises(AdaposeError, match="holds sessions"), new_folder(Path("model"), replaces=["model.json"]):
        pass
    Path("model/sessions").rmdir()
    with pytest.raises(AdaposeError, match="holds notes"), new_folder(Path("model"), replaces=["model.json"]):
        Path("model/notes").touch()
    Path("model/notes").unlink()
    with new_folder(Path("model"), replaces=["model.json"]) as draft:
        (draft / "fresh").touch()
    assert list(Path().glob("*/[!.]*")) == [Path("model/fresh")]


def test_the_old_folder_comes_back_if_the_new_one_cannot_take_its_place(monkeypatch):
    Path("model").mkdir()
    Path("model/model.json").write_text("old")
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), new_folder(Path("model"), replaces=["model.json"]):
        pass
    assert Path("model/model.json").read_text() == "old"


def test_the_current_folder_and_a_pipe_are_not_replaced():
    with pytest.raises(AdaposeError, match="inside it"), new_folder(Path()):
        pass
    os.mkfifo("pipe")
    with pytest.raises(AdaposeError, match="device or pipe"), new_file(Path("pipe"), overwrite=True):
        pass


@pytest.mark.parametrize("mine", ["logs/notes.txt", "logs/old/events.1", ".gitignore"])
def test_a_users_file_at_any_depth_keeps_the_folder(mine):
    Path("model", mine).parent.mkdir(parents=True)
    Path("model", mine).write_text("mine")
    with pytest.raises(AdaposeError, match="holds"), new_folder(Path("model"), replaces=["logs/events.*"]):
        pass
    assert Path("model", mine).read_text() == "mine"


def test_what_file_managers_leave_does_not_keep_a_folder():
    Path("model/logs").mkdir(parents=True)
    for name in ".DS_Store", "logs/Thumbs.db", "logs/._events.1", "logs/events.1":
        Path("model", name).touch()
    with new_folder(Path("model"), replaces=["logs/events.*"]):
        pass
    assert [path.name for path in Path("model").iterdir()] == [".gitignore"]


def test_a_result_is_private_and_never_takes_the_place_of_a_sessions_own_file():
    Path("session").mkdir()
    for name in "session.json", "video.mkv":
        Path("session", name).write_text("mine")
        with pytest.raises(AdaposeError, match="part of a session"), new_result(Path("session", name), overwrite=True):
            pass
    with new_result(Path("session/poses.json")) as draft:
        draft.touch()
    assert Path("session/poses.json").stat().st_mode & 0o777 == 0o600
