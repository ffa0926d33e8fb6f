import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from adapose.cli.main import COMMANDS
from support.commands import adapose, refusal, started


def test_help_lists_every_command():
    output = adapose("--help")
    assert all(name in output for name in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("record --out s --camera none", "No router is set"),
        ("record --out s --router 127.0.0.1:9", "No camera is set"),
        ("import missing.dat --out s", "No such file"),
        ("export nowhere --out s.txt", ".npz, .dat"),
        ("label", "No session"),
        ("evaluate nowhere s", "not a model"),
        ("simulate room --out s --seconds -1", "Must be > 0"),
        ("simulate room --out s --rate 0", "out of range"),
        ("simulate room --out s --motion missing.npz", "missing.npz"),
        ("simulate router --replay missing.dat", "missing.dat"),
    ],
)
def test_bad_input_gets_its_cause_and_leaves_nothing(arguments, cause):
    assert cause in refusal(*arguments.split())
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_command_leaves_nothing(ending):
    with started("simulate", "room", "--out", "room", "--seconds", 3000) as process:
        while not list(Path().glob(".room*/new/person-000")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(ending)
        assert process.wait(10) == 128 + ending
    assert list(Path().iterdir()) == []


def test_a_port_in_use_is_explained(model, simulated):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in refusal("serve", model.path, "--replay", simulated.path, "--port", port)
        assert "--port" in refusal("simulate", "router", "--port", port)


def test_a_missing_extra_gets_its_install_line():
    code = "import sys; sys.modules['torch'] = None; from adapose.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "train", "s", "--out", "m"], capture_output=True, text=True)
    assert result.returncode == 1
    assert 'pip install "adapose[train]"' in result.stderr
