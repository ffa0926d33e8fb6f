"""From the paths that users give to sessions."""

from pathlib import Path

from adapose.arguments import Paths, as_list
from adapose.errors import AdaposeError
from adapose.session.info import INFO_FILE
from adapose.session.reader import Session


def find_sessions(paths: Paths) -> list[Session]:
    """Open each session, and each session inside each folder of them, once."""
    found: dict[Path, Path] = {}
    for path in map(Path, as_list(paths)):
        for folder in _sessions_below(path) or [path]:
            found.setdefault(folder.resolve(), folder)
    if not found:
        raise AdaposeError("No session was given. Name a session, or a folder of them.")
    return [Session(folder) for folder in found.values()]


def find_session(path: Path | str) -> Session:
    """A session, or the only one in a folder."""
    first, *others = find_sessions([path])
    if others:
        raise AdaposeError(
            f"{path} holds {len(others) + 1} sessions, and this takes one. Name it, such as {first.path}."
        )
    return first


def _sessions_below(path: Path) -> list[Path]:
    if (path / INFO_FILE).is_file():
        return [path]
    # Hidden folders hold outputs that are still being written.
    children = sorted(child for child in path.glob("[!.]*") if child.is_dir())
    return [session for child in children for session in _sessions_below(child)]
