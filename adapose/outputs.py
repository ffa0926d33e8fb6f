"""Outputs appear whole or not at all, and replace nothing unless asked."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from adapose.errors import AdaposeError


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    check_file_is_free(path, overwrite=overwrite)
    with _scratch_beside(path) as scratch:
        draft = scratch / path.name
        yield draft
        _sync(draft)
        draft.replace(path)


@contextmanager
def new_folder(path: Path, *, replaces: Collection[str] = (), hint: str = "Choose another name.") -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` if the block succeeds.

    An existing folder is replaced only if it holds nothing but files named in `replaces`: a mistyped path must not cost
    anyone their recordings.
    """
    target = path.resolve()
    check_folder_is_free(path, replaces=replaces, hint=hint)
    with _scratch_beside(target) as scratch:
        draft = scratch / "new"
        make_private_folder(draft)
        yield draft
        for file in filter(Path.is_file, draft.iterdir()):
            _sync(file)
        check_folder_is_free(path, replaces=replaces, hint=hint)  # the work may have taken hours
        if target.exists():
            target.rename(scratch / "old")
        draft.rename(target)
        sync_folder(target.parent)


def replace_text(path: Path, text: str, mode: int) -> None:
    with new_file(path, overwrite=True) as draft:
        draft.write_text(text, encoding="utf-8")
        draft.chmod(mode)


def check_file_is_free(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise AdaposeError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not overwrite:
        raise AdaposeError(f"{path} already exists. Choose another name, or pass --overwrite.")


def check_folder_is_free(path: Path, *, replaces: Collection[str] = (), hint: str) -> None:
    if path.is_file():
        raise AdaposeError(f"{path} already exists, as a file. Choose another name.")
    ours = {*replaces, ".gitignore"} if replaces else set()
    if others := sorted({entry.name for entry in path.glob("*")} - ours):
        raise AdaposeError(f"{path} already exists, and holds {others[-1]}. {hint}")


def make_private_folder(path: Path) -> None:
    """What we write describes people, so only its owner can read it and git ignores it."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path / ".gitignore").write_text("*\n")


def sync_folder(path: Path) -> None:
    """A new file survives a power cut only if its name does. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.", suffix=".partial") as scratch:
        yield Path(scratch)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
