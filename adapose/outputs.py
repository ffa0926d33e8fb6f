"""Outputs appear whole or not at all, and replace nothing unless asked."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.locks import held


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    check_file_is_free(path, overwrite=overwrite)
    with _scratch_beside(path) as scratch:
        check_file_is_free(path, overwrite=overwrite)  # it may have waited for another writer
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
        check_folder_is_free(path, replaces=replaces, hint=hint)  # it may have waited for another writer
        draft = scratch / "new"
        # What we write describes people, so only its owner can read it and git ignores it.
        draft.mkdir(mode=0o700)
        (draft / ".gitignore").write_text("*\n")
        yield draft
        for file in filter(Path.is_file, draft.iterdir()):
            _sync(file)
        check_folder_is_free(path, replaces=replaces, hint=hint)  # the work may have taken hours
        if target.exists():
            target.rename(_replaced(target))
        draft.rename(target)
        sync_folder(target.parent)


def restore_folder(path: Path) -> None:
    """If it is missing only because it is being replaced, or was when its writer was killed."""
    if _replaced(target := path.resolve()).exists():
        with held(target):
            _clear_scratch(target)


def remove_folder(path: Path) -> None:
    """At once, so that no part of it is ever left under its name."""
    with _scratch_beside(path) as scratch:
        path.rename(scratch / "removed")


def replace_text(path: Path, text: str, mode: int) -> None:
    with new_file(path, overwrite=True) as draft:
        draft.write_text(text, encoding="utf-8")
        draft.chmod(mode)


def check_file_is_free(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise AdaposeError(
            f"{path} is a {'folder' if path.is_dir() else 'device or pipe'}. Give the name of a file to write."
        )
    if path.exists() and not overwrite:
        raise AdaposeError(f"{path} already exists. Choose another name, or pass --overwrite.")


def check_folder_is_free(path: Path, *, replaces: Collection[str] = (), hint: str) -> None:
    if path.is_file():
        raise AdaposeError(f"{path} already exists, as a file. Choose another name.")
    if Path.cwd().is_relative_to(path.resolve()) or os.path.ismount(path):  # a new folder takes its place
        raise AdaposeError(f"{path} cannot be replaced, as it is in use. Name a new folder inside it.")
    ours = {*replaces, ".gitignore"} if replaces else set()
    if others := sorted({entry.name for entry in path.glob("*")} - ours):
        raise AdaposeError(f"{path} already exists, and holds {others[-1]}. {hint}")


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
    """Its name is fixed, so that the next run clears away whatever a killed one left."""
    with held(path):
        _clear_scratch(path)
        _scratch(path).mkdir(mode=0o700)
        try:
            yield _scratch(path)
        finally:
            _clear_scratch(path)


def _clear_scratch(path: Path) -> None:
    if _replaced(path).exists() and not path.exists():  # it was stopped between taking the old away and putting the new
        _replaced(path).rename(path)
    shutil.rmtree(_scratch(path), ignore_errors=True)


def _scratch(path: Path) -> Path:
    return path.parent / f".{path.name}.partial"


def _replaced(path: Path) -> Path:
    return _scratch(path) / f"{path.name}.old"


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
