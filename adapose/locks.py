"""One writer at a time. The system releases a lock when its process ends, so a crash leaves none in the way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


@contextmanager
def held(path: Path, *, shown_as: Path | None = None) -> Iterator[None]:
    """Waits for whoever else holds this path. Its holder may hold it again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.parent.resolve() / f".{path.name}.lock"
    lock = FileLock(file, is_singleton=True)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.warning("Waiting for another command to finish with %s.", shown_as or path)
        lock.acquire()
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows does not let an open file go. Elsewhere, a waiter notices and starts over
                file.unlink()
        lock.release()
