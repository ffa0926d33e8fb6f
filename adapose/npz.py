"""Opening users' .npz files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.lib.npyio import NpzFile

from adapose.errors import AdaposeError


@contextmanager
def open_npz(path: Path) -> Iterator[NpzFile]:
    """Arrays are read when asked for, so damage can show anywhere in the block. Pickled objects are refused."""
    try:
        with path.open("rb") as raw, NpzFile(raw, allow_pickle=False) as file:
            yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise AdaposeError(f"{path} cannot be read ({error}). Save plain arrays with numpy.savez.") from error
