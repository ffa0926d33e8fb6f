"""The user's cache: what is downloaded or built once, and can be deleted at any time."""

import hashlib
import os
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

from platformdirs import user_cache_path

from adapose.errors import AdaposeError
from adapose.locks import held
from adapose.outputs import new_file
from adapose.progress import progress


def cache_path(name: str) -> Path:
    return Path(os.environ.get("ADAPOSE_CACHE") or user_cache_path("adapose")) / name


def cached(name: str, make: Callable[[Path], object], *, sha256_start: str | None = None) -> Path:
    """Return a file in the cache. If it is missing or damaged, `make` first writes it, to the path that it is given.

    A file is whole if its SHA-256 is the one noted when it was made, or starts with `sha256_start`.
    """
    path, note = cache_path(name), cache_path(f"{name}.sha256")

    def is_whole() -> bool:
        if not path.exists():
            return False
        digest = sha256(path)
        is_as_made = note.exists() and note.read_bytes() == digest.encode()
        return is_as_made or bool(sha256_start and digest.startswith(sha256_start))

    if not is_whole():  # asked without the lock first, so that a cache that is only read need not be writable
        with held(path):
            if not is_whole():
                with new_file(path, overwrite=True) as draft:
                    make(draft)
                    note.write_text(sha256(draft))
    return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(url: str, file: Path, *, what: str, max_bytes: int, way_out: str) -> None:
    try:
        with urllib.request.urlopen(url, timeout=30) as response, file.open("wb") as out:
            promised_bytes = int(response.headers.get("Content-Length", 0))
            with progress(f"Downloading {what}", promised_bytes or None) as advance:
                while chunk := response.read(1 << 20):
                    advance(out.write(chunk))
                    if out.tell() > max_bytes:
                        raise OSError(f"it is larger than {max_bytes} bytes")
            if out.tell() < promised_bytes:
                raise OSError(f"it broke off after {out.tell()} of {promised_bytes} bytes")
    except (OSError, HTTPException, ValueError) as error:
        raise AdaposeError(f"Could not download {what} ({error}). {way_out}") from error
