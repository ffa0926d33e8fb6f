"""`router build`: the agent for the router's processor, compiled on demand and cached."""

import hashlib
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from adapose.cache import cache_path
from adapose.errors import AdaposeError
from adapose.outputs import new_file
from adapose.progress import progress

SOURCE_FOLDER = Path(__file__).with_name("agent")
FILES_FOLDER = Path(__file__).with_name("files")

# Big-endian MIPS32r2. The router has neither a floating-point unit nor an emulator of one.
_FLAGS = [
    *("-target", "mips-linux-musleabi", "-mcpu=mips32r2+soft_float"),
    *("-std=c11", "-D_GNU_SOURCE", "-Os", "-static", "-s", "-pthread"),
    *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"),
]


def build_agent() -> Path:
    """The static program, in the user's cache."""
    import_module("ziglang")  # so that a missing extra is reported as one
    digest = hashlib.sha256(" ".join([version("ziglang"), *_FLAGS]).encode())
    for file in sorted(SOURCE_FOLDER.glob("*.[ch]")):
        digest.update(file.read_bytes())
    program = cache_path(f"agent-{digest.hexdigest()[:16]}")
    if not program.exists():
        with new_file(program, overwrite=True) as draft, progress("Compiling the agent (a minute, once)", None):
            command = [sys.executable, "-m", "ziglang", "cc", *_FLAGS, *map(str, sorted(SOURCE_FOLDER.glob("*.c")))]
            result = subprocess.run([*command, "-o", str(draft)], capture_output=True, text=True)
            if result.returncode:
                raise AdaposeError(f"The agent did not compile. Install ziglang 0.17 again.\n{result.stderr}")
    return program
