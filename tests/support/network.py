import ctypes
import subprocess
from contextlib import contextmanager
from pathlib import Path

_NEW_NETWORK = 0x40000000


@contextmanager
def own_network():
    """Moves this thread, and what it starts, into a network namespace that has no way out."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as home:
        if libc.unshare(_NEW_NETWORK):
            raise PermissionError("this kernel or container does not allow network namespaces")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(home.fileno(), _NEW_NETWORK) == 0
