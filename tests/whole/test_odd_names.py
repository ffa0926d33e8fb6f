"""Names as they really occur: in another encoding, or with characters that a terminal would obey."""

import json
import os
import shutil
from pathlib import Path

import httpx
import pytest

from adapose.cli.main import app
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from support.commands import adapose, listening, refusal, run
from support.watching import pose_stream, wait_for

ESCAPE = "\x1b]0;title\x07\x1b[2J\x9b"


def test_every_command_works_in_a_folder_with_a_latin_1_name(capsys):
    name = os.fsdecode("küche".encode("latin-1"))
    try:
        Path(name).mkdir()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    (made,) = simulate_room(random_room(5), f"{name}/made", seconds=4, camera_delay_ms=0)
    session, model = made.rename(Path(name, name)), f"{name}/{name}-model"
    for command in (
        f"export {session} --out {name}/{name}.npz",
        f"import {name}/{name}.npz --out {name}/again --room {name}",
        f"align {session} --camera-delay 0",
        f"inspect {session} {name}/again --json",
        f"inspect {session} --picture {name}/{name}.png",
        f"preview {session} --out {name}/{name}.mp4",
        f"export {session} --out {name}/{name}.json --pictures {name}/pictures",
        f"train {session} --out {model} --updates 2",
        f"adapt {model} {session} --out {model} --overwrite --no-check --updates 2",
        f"evaluate {model} {session} {name}/again --json --report {name}/{name}.html",
        f"predict {model} {session} --out {name}/{name}.csv",
        f"share {model} --out {name}/shared",
    ):
        app(command.split())
    assert "k\ufffdche" in capsys.readouterr().out
    with listening("serve", model, "--replay", session, "--port", 0) as server, pose_stream(server.address) as poses:
        wait_for(poses, "tracking", "empty")
        assert httpx.get(f"{server.address}api/replay").json()["name"] == "k\ufffdche"
        assert httpx.get(f"{server.address}api/model").json()["name"] == "k\ufffdche-model"
    assert "Deleted" in adapose("delete-video", session)


def test_escape_codes_in_names_reach_the_terminal_as_text(model, simulated):
    adapose("export", simulated.path, "--out", "session.npz")
    results = [
        run("import", "session.npz", "--out", f"s{ESCAPE}", "--room", ESCAPE),
        run("inspect", f"s{ESCAPE}"),
        run("evaluate", model.path, f"s{ESCAPE}", "--by", "room"),
        run("export", f"s{ESCAPE}", "--out", "again.dat"),
    ]
    shutil.copytree(f"s{ESCAPE}", "plain")
    outputs = [result.stdout + result.stderr for result in results]
    outputs.append(refusal("evaluate", model.path, "plain", "--hold-out", "room=hall"))
    for output in outputs:
        assert "\\u001b" in output
        assert not set(output) & set("\x1b\x07\x9b")
    assert json.loads(adapose("inspect", "plain", "--json"))["sessions"][0]["info"]["study"]["room"] == ESCAPE
