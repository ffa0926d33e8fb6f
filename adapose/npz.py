"""Opening users' .npz files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.lib.npyio import NpzFile

from adapose.errors import AdaposeError

MAX_ARRAY_BYTES = 500_000_000  # eleven hours of RSSI at 1000 packets a second


@contextmanager
def open_npz(path: Path, *, streamed: str = "") -> Iterator[NpzFile]:
    """Arrays are read when asked for, so damage can show anywhere in the block. Pickled objects are refused.

    The array named by `streamed`, in any letter case, may be of any size.
    """
    try:
        with path.open("rb") as raw, NpzFile(raw, allow_pickle=False) as file:
            assert file.zip, "the file is open"
            for member in file.zip.infolist():
                if member.file_size > MAX_ARRAY_BYTES and member.filename.lower() != f"{streamed}.npy":
                    raise AdaposeError(
                        f"{path}: {member.filename} is over {MAX_ARRAY_BYTES // 10**6} MB. Split the recording."
                    )
            yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError, NotImplementedError) as error:
        raise AdaposeError(f"{path} cannot be read ({error}). Save plain arrays with numpy.savez.") from error
