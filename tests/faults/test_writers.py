"""A command that is killed, runs out of disk or meets another loses nothing that was there, and can be run again.

FAULT_ROUNDS=5 tries more moments and sizes than CI has time for. Recording has its own tests of the same.
"""

import os
import random
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from adapose.model import Model, Predictor
from adapose.session import Session
from adapose.simulator.standin import StandInRouter
from support.agent import wait_until
from support.commands import adapose, run, started
from support.samples import feed_of, random_packets

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 0))
QUICK = [
    "import source.npz --out out",
    "export session --out out.npz --overwrite",
    "preview session --out out.mp4 --overwrite",
    "adapt model session --out model --overwrite --updates 20 --no-check",
]
THOROUGH = [
    "simulate room --seconds 5 --camera-delay 0 --out out",
    "import source.dat --video session/video.mkv --out out",
    "export session --out out.json --pictures out-pictures --overwrite",
    "inspect session --picture out.png --overwrite",
    "predict model session --out out.csv --overwrite",
    "evaluate model session --report out.html --overwrite",
    "align session",
    "share model --out out",
    "train session --out model --overwrite --updates 20 --no-check",
    "reproduce session other --out tables --quick --network compact --updates 1 --seeds 1",
    "router build --out out.bin --overwrite",
    "label session --backend mediapipe --fast --overwrite",
]
each_command = pytest.mark.parametrize("command", QUICK + THOROUGH * bool(ROUNDS), ids=lambda text: text[:24])


def earlier_data(command):
    """The recording, and a file in the place of the command's own."""
    outputs = [Path(word) for word in command.split() if word.startswith("out.")]
    for output in outputs:
        output.write_text("earlier")
    files = [*Path("session/packets").iterdir(), Path("session/timeline.mcap"), Path("session/video.mkv"), *outputs]
    return {file: file.read_bytes() for file in files}


def assert_nothing_is_lost_and_it_runs_again(command, before):
    changed = {file: now for file in before if (now := file.read_bytes()) != before[file]}
    session = Session("session")
    assert len(session.labels().state) == len(session.frame_time_ns)
    assert len(Predictor(Model("model")).push(next(session.packets())).time_ns)
    if Path("out").exists():  # it had finished
        adapose("inspect", "out")
        shutil.rmtree("out")

    adapose(*command.split())
    assert not [path for ending in (".partial", ".lock", ".unfinished") for path in Path().rglob(f"*{ending}")]
    for file, left in changed.items():  # only by a whole new output. Its dates and random names are of one length
        assert (file.stem, len(left)) == ("out", file.stat().st_size)
    for folder in "out", "tables":
        shutil.rmtree(folder, ignore_errors=True)


def is_writing():
    return any(Path().glob(".*.lock")) or any(Path().glob("session/.*.lock"))


@each_command
def test_killed_at_a_random_moment(study, command):
    rng, kills = random.Random(command), 0
    for _ in range(max(1, ROUNDS)):
        before = earlier_data(command)
        with started(*command.split()) as process:
            while process.poll() is None and not is_writing():
                time.sleep(0.0005)
            kills += process.poll() is None
            time.sleep(rng.uniform(0, 3 if "--updates" in command or "label" in command else 0.02))
        assert_nothing_is_lost_and_it_runs_again(command, before)
    assert kills


@pytest.fixture
def small_disk(study, monkeypatch):
    disk = study.with_name("disk")
    disk.mkdir()
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small disk needs Linux and root")
    try:
        monkeypatch.chdir(shutil.copytree(study, disk / "study"))
        yield disk
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@each_command
def test_the_disk_fills_up(small_disk, command):
    failures = 0
    for free_bytes in [20_000, 0, 400_000, 8192, 1_200_000][: max(1, ROUNDS)]:
        before = earlier_data(command)
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - free_bytes))
        result = run(*command.split())
        (small_disk / "filler").unlink()
        if result.returncode:
            failures += 1
            assert "Traceback" not in result.stderr
            assert "The disk is full" in result.stderr.splitlines()[-1]
        assert_nothing_is_lost_and_it_runs_again(command, before)
    assert failures


def test_two_runs_for_one_model_take_turns_and_the_second_replaces_nothing(study):
    with ExitStack() as stack:
        command = "train", "session", "--out", "out", "--updates", 60, "--seed"
        runs = [stack.enter_context(started(*command, seed)) for seed in (0, 1)]
        statuses = [process.wait(200) for process in runs]
    assert sorted(statuses) == [0, 1]
    assert Model("out").card.history[0].settings["seed"] == statuses.index(0)
    assert [path.name for path in Path().glob("*out*")] == ["out"]


def test_two_adaptations_in_place_lose_neither_silently(study):
    with ExitStack() as stack:
        command = "adapt", "model", "session", "--out", "model", "--overwrite", "--no-check", "--updates", 20, "--seed"
        statuses = [process.wait(200) for process in [stack.enter_context(started(*command, seed)) for seed in (0, 1)]]
    assert len(Model("model").card.history) - 1 == statuses.count(0) > 0


def test_a_model_comes_back_if_its_writer_was_killed_while_replacing_it(study):
    Path(".model.partial").mkdir()
    Path("model").rename(".model.partial/model.old")
    assert "with a pose" in adapose("predict", "model", "session", "--out", "out.csv")


def test_a_session_is_not_changed_while_it_is_recorded(study):
    with StandInRouter(feed_of(random_packets(100, rate_hz=100)), port=0) as router:
        options = "--router", router.address, "--camera", "session/video.mkv", "--seconds", 4
        with started("record", "--out", "out", *options) as recorder:
            wait_until(lambda: Path("out/session.json").exists() and len(Session("out").frame_time_ns))
            adapose("align", "out", "--camera-delay", 120)
            frames = len(Session("out").frame_time_ns)
            assert recorder.wait(30) == 0
    assert (Session("out").alignment.delay_ms, len(Session("out").frame_time_ns)) == (120, frames)
