"""`import`: recognises a file and makes a session of it."""

from collections.abc import Callable
from pathlib import Path

from adapose.collector.atheros_log import import_log
from adapose.collector.npz_import import import_npz, is_npz
from adapose.errors import AdaposeError
from adapose.session import Session

# The first that recognises a file reads it. Atheros logs have no signature, so they take what is left.
IMPORTERS: list[tuple[Callable[[Path], bool], Callable[[Path, Path], None]]] = [
    (is_npz, import_npz),
    (Path.is_file, import_log),
]


def import_session(source: Path | str, out: Path | str) -> Session:
    source = Path(source)
    for recognises, read in IMPORTERS if source.is_file() else ():
        if recognises(source):
            read(source, Path(out))
            return Session(out)
    raise AdaposeError(f"{source} is not a file. Give an Atheros CSI Tool log or an .npz.")
