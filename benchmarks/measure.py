"""Running the real command, and what it costs."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ADAPOSE = Path(sys.executable).with_name("adapose")
OUTSIDE_DATA = Path(os.environ.get("ADAPOSE_TEST_DATA") or Path(__file__).parents[2] / "shared/data").resolve()


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Command:
    def __init__(self, *arguments: object, program: Sequence[object] = (ADAPOSE,)) -> None:
        self._start_s = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, [*program, *arguments])), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.output = ""

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self._start_s

    def address(self) -> str:
        """Wait for the line that says where the command listens."""
        assert self.process.stdout
        for line in self.process.stdout:
            if "(Ctrl-C" in line:
                return line.split(" (Ctrl-C")[0].split()[-1]
            self.output += line
        raise RuntimeError(f"{self.process.args} ended before it listened")

    def wait(self, *, may_refuse: bool = False) -> Cost:
        assert self.process.stdout
        self.output += self.process.stdout.read()
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode not in ((0, 1, 130) if may_refuse else (0, 130)):
            raise RuntimeError(f"{self.process.args} failed with status {self.process.returncode}")
        peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(self.elapsed_s, usage.ru_utime + usage.ru_stime, peak_mb)

    def interrupt(self) -> Cost:
        self.process.send_signal(signal.SIGINT)
        return self.wait()


@contextmanager
def running(*arguments: object) -> Iterator[Command]:
    command = Command(*arguments)
    try:
        yield command
    finally:
        command.process.kill()
        command.process.wait()


def timed(function: str, *arguments: object, may_refuse: bool = False) -> str:
    """A table's cell: the whole command, the part of it spent in its Python function, and its peak memory."""
    command = Command(function, *arguments, program=(sys.executable, "-m", "benchmarks.timed"))
    cost = command.wait(may_refuse=may_refuse)
    return f"{cost.seconds:.1f} s ({float(command.output.split()[-1]):.1f}), {cost.peak_mb:.0f} MB"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))
