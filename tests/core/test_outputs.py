import os
from pathlib import Path

import pytest

from adapose.errors import AdaposeError
from adapose.outputs import new_file, new_folder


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
