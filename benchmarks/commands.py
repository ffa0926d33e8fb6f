"""Each command that works on files, its Python function and the routes: on a minute, and on ten times the usual ten.

The larger size needs 40 GB of disk.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Command, heading, row, timed
from benchmarks.routes import time_routes

MINUTES = (1, 100)


def lengthen(minute: Path, out: Path, minutes: int) -> None:
    """In a process of its own, or its memory would count as each command's."""
    subprocess.run([sys.executable, "-m", "benchmarks.lengthening", minute, out, str(minutes)], check=True)


def run(scratch: Path) -> None:
    help_s = sorted(Command("--help").wait().seconds for _ in range(9))[4]
    print(f"`adapose --help` takes {help_s:.2f} s.\n")
    options = "--rate", 1000, "--seconds", 60, "--camera-delay", 0
    Command("simulate", "room", "--out", scratch / "minute", "--seed", 47, "--first-person", 500, *options).wait()
    commands, routes = [], []
    for minutes in MINUTES:
        folder = scratch / str(minutes)
        lengthen(scratch / "minute/person-500", folder / "session", minutes)
        commands.append(dict(_learning(folder, minutes)))
        routes.append(time_routes(folder / "model", folder / "session"))
        commands[-1] |= _converting(folder)
        shutil.rmtree(folder)
    for title, columns in ("Command", commands), ("Route: median, 99th percentile", routes):
        heading(title, *(f"{minutes} min" for minutes in MINUTES))
        for name in columns[0]:
            row(name, *(column[name] for column in columns))
        print()


def _learning(folder: Path, minutes: int) -> Iterator[tuple[str, str]]:
    room, model, session = folder / "room", folder / "model", folder / "session"
    options = "--seed", 47, "--rate", 1000, "--seconds", minutes * 60
    yield "`simulate room`", timed("simulator.sessions:simulate_room", "simulate", "room", "--out", room, *options)
    yield "`train`", timed("trainer.training:train", "train", room, "--out", model)
    yield "`adapt`", timed("trainer.adaptation:adapt", "adapt", model, session, "--out", folder / "adapted")
    options = "--out", folder / "tables", "--network", "compact", "--quick", "--updates", 1, "--seeds", 1
    yield (
        "`reproduce --quick`, one update a run",
        timed("trainer.reproduce.reproducing:reproduce", "reproduce", room, folder.parent / "minute", *options),
    )
    shutil.rmtree(room)
    yield (
        "`evaluate --report`",
        timed("trainer.evaluation:evaluate", "evaluate", model, session, "--report", folder / "report.html"),
    )
    yield "`predict`", timed("trainer.prediction:predict", "predict", model, session, "--out", folder / "poses.csv")
    yield "`share`", timed("trainer.sharing:share", "share", model, "--out", folder / "shared")


def _converting(folder: Path) -> Iterator[tuple[str, str]]:
    session = folder / "session"
    yield "`inspect`", timed("collector.inspecting:inspect_session", "inspect", session)
    yield (
        "`inspect --picture`",
        timed("collector.plotting:plot_session", "inspect", session, "--picture", folder / "all.png"),
    )
    yield "`align`", timed("collector.alignment.aligning:align", "align", session)
    yield "`preview`, a sheet", timed("labeler.preview:preview", "preview", session, "--out", folder / "sheet.jpg")
    for kind in "json", "dat", "npz":
        yield (
            f"`export`, .{kind}",
            timed("collector.exporting:export_session", "export", session, "--out", folder / f"all.{kind}"),
        )
    yield "`delete-video`", timed("collector.deleting:delete_video", "delete-video", session)
    shutil.rmtree(session)
    for kind in "dat", "npz":
        yield (
            f"`import`, .{kind}",
            timed("collector.importing:import_sessions", "import", folder / f"all.{kind}", "--out", session),
        )
        shutil.rmtree(session)
        (folder / f"all.{kind}").unlink()
