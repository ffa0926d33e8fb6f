"""Outputs appear whole or not at all, and replace nothing unless asked."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.locks import held

_IGNORE_EVERYTHING = b"*\n"
# File managers leave these in any folder that was opened. They hold nothing of the user's.
_CLUTTER = ".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".directory"
# By the file that marks a session or a model: its parts that have the extension of some result.
_PARTS = {"session.json": ("session.json", "alignment.json", "video.mkv"), "model.json": ("model.json",)}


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
def new_result(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Like `new_file`, for a file that the user named and that shows people: only its owner can read it."""
    check_result_is_free(path, overwrite=overwrite)
    with new_file(path, overwrite=overwrite) as draft:
        yield draft
        draft.chmod(0o600)


@contextmanager
def new_folder(
    path: Path, *, replaces: Collection[str] = (), hint: str = "Choose another name.", is_private: bool = True
) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` if the block succeeds.

    An existing folder is replaced only if every file in it, at any depth, matches a pattern in `replaces`: a mistyped
    path must not cost anyone their recordings. Only its owner can read a private folder, and git ignores it.
    """
    target = path.resolve()
    check_folder_is_free(path, replaces=replaces, hint=hint)
    with _scratch_beside(target) as scratch:
        check_folder_is_free(path, replaces=replaces, hint=hint)  # it may have waited for another writer
        draft = scratch / "new"
        draft.mkdir(mode=0o700 if is_private else 0o777)
        if is_private:
            (draft / ".gitignore").write_bytes(_IGNORE_EVERYTHING)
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


def free_name_beside(path: Path, suffix: str) -> Path:
    """The first of NAME-SUFFIX, NAME-SUFFIX-2 and so on that does not exist."""
    names = (f"{path.name}-{suffix}-{number}" if number > 1 else f"{path.name}-{suffix}" for number in count(1))
    return next(free for free in map(path.with_name, names) if not free.exists())


def check_file_is_free(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise AdaposeError(
            f"{path} is a {'folder' if path.is_dir() else 'device or pipe'}. Give the name of a file to write."
        )
    if path.exists() and not overwrite:
        raise AdaposeError(f"{path} already exists. Choose another name, or pass --overwrite.")


def check_result_is_free(path: Path, *, overwrite: bool) -> None:
    for mark, parts in _PARTS.items():
        if path.name.lower() in parts and path.with_name(mark).exists():
            raise AdaposeError(f"{path} is part of a {Path(mark).stem}, so it is never replaced. Choose another name.")
    check_file_is_free(path, overwrite=overwrite)


def check_folder_is_free(path: Path, *, replaces: Collection[str] = (), hint: str) -> None:
    if path.is_file():
        raise AdaposeError(f"{path} already exists, as a file. Choose another name.")
    if Path.cwd().is_relative_to(path.resolve()) or os.path.ismount(path):  # a new folder takes its place
        raise AdaposeError(f"{path} cannot be replaced, as it is in use. Name a new folder inside it.")
    for entry in path.rglob("*"):
        if not _may_go(entry, name := entry.relative_to(path).as_posix(), replaces):
            raise AdaposeError(f"{path} already exists, and holds {name}. {hint}")


def is_private_folder(path: Path) -> bool:
    """Whether it has the .gitignore that `new_folder` writes."""
    mark = path / ".gitignore"
    return mark.is_file() and mark.read_bytes().splitlines() == _IGNORE_EVERYTHING.splitlines()


def sync_folder(path: Path) -> None:
    """A new file survives a power cut only if its name does. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _may_go(entry: Path, name: str, replaces: Collection[str]) -> bool:
    """`name` is the entry's path inside the folder that would be replaced."""
    if entry.is_dir():
        return not entry.is_symlink() and any(pattern.startswith(f"{name}/") for pattern in replaces)
    if name == ".gitignore":
        return bool(replaces) and is_private_folder(entry.parent)
    is_clutter = any(fnmatchcase(entry.name, pattern) for pattern in _CLUTTER)
    return is_clutter or any(fnmatchcase(name, pattern) for pattern in replaces)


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
