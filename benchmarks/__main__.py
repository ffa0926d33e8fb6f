"""`make bench`, or `make bench ARGS="demo"` for some. Run it on an otherwise idle machine."""

import subprocess
import sys
import tempfile

BENCHMARKS = [
    "demo",
    "walks",
    "commands",
    "busy",
    "routers",
    "codec",
    "serving",
    "soak",
    "clock",
    "opening",
    "agent",
    "recording",
    "labelling",
    "long_video",
    "scaling",
    "rooms",
    "frame",
    "tuning",
]

for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    # Each in a new process: a command's peak memory is never less than that of the process that started it.
    with tempfile.TemporaryDirectory(prefix="adapose-bench-") as scratch:
        code = f"import pathlib, benchmarks.{name} as benchmark; benchmark.run(pathlib.Path({scratch!r}))"
        subprocess.run([sys.executable, "-c", code], check=True)
