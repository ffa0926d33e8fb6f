"""Each command that computes, alone and beside one other busy process. A laptop is never idle."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import OUTSIDE_DATA, Command, Cost, heading, row

VIDEO = OUTSIDE_DATA / "video/one-person.mp4"
PREPARATIONS = [
    "simulate room --seed 47 --seconds 300 --out room",
    "simulate room --seed 48 --seconds 60 --camera-delay 0 --out other",
    "train room --out model",
    "export other --out other.npz",
]
COMMANDS = {
    "simulate room": "simulate room --seed 47 --seconds 120 --out out",
    "train": "train room --out out",
    "train --network wpnet-small": "train room --network wpnet-small --updates 300 --out out",
    "train --network wpnet": "train other --network wpnet --updates 5 --no-check --out out",
    "adapt": "adapt model other --out out",
    "evaluate --report": "evaluate model room --report out/report.html",
    "predict": "predict model other --out out/poses.csv",
    "inspect --picture": "inspect other --picture out/all.png",
    "align": "align other",
    "preview": "preview other --out out/film.mp4",
    "export": "export other --out out/all.npz",
    "import": "import other.npz --out out",
}
ON_REAL_VIDEO = {
    "import, a video": "import video.mp4 --out out",
    "label --backend mediapipe --fast": "label filmed --backend mediapipe --fast --overwrite",
}


@contextmanager
def another_application() -> Iterator[None]:
    """In a session of its own, so that Linux gives it a whole share of the processor."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


def run(scratch: Path) -> None:
    os.chdir(scratch)
    commands, preparations = dict(COMMANDS), list(PREPARATIONS)
    if VIDEO.exists():
        shutil.copy(VIDEO, "video.mp4")
        commands |= ON_REAL_VIDEO
        preparations += ["import video.mp4 --out filmed", ON_REAL_VIDEO["label --backend mediapipe --fast"]]
    for words in preparations:
        Command(*words.split()).wait()
    heading("Command", "Alone", "Cores used", "Beside a busy process", "Ratio")
    for name, words in commands.items():
        idle = _cost(words)
        with another_application():
            busy = _cost(words)
        cores, ratio = idle.cpu_seconds / idle.seconds, busy.seconds / idle.seconds
        row(f"`{name}`", f"{idle.seconds:.1f} s", f"{cores:.1f}", f"{busy.seconds:.1f} s", f"{ratio:.2f}")


def _cost(words: str) -> Cost:
    shutil.rmtree("out", ignore_errors=True)
    return Command(*words.split()).wait()
