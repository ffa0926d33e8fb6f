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


def test_only_a_folder_of_the_same_kind_is_replaced():
    for folder, file in ("documents", "thesis.tex"), ("model", "model.json"):
        Path(folder).mkdir()
        Path(folder, file).touch()
    with pytest.raises(AdaposeError, match="already exists"), new_folder(Path("documents"), replaces="model.json"):
        pass
    with new_folder(Path("model"), replaces="model.json") as draft:
        (draft / "fresh").touch()
    assert sorted(map(str, Path().glob("*/[!.]*"))) == ["documents/thesis.tex", "model/fresh"]
