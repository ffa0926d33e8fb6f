"""The user's cache: what is downloaded or built once, and can be deleted at any time."""

import os
import urllib.request
from http.client import HTTPException
from pathlib import Path

from platformdirs import user_cache_path

from adapose.errors import AdaposeError
from adapose.progress import progress


def cache_path(name: str) -> Path:
    return Path(os.environ.get("ADAPOSE_CACHE") or user_cache_path("adapose")) / name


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
