"""The `adapose` command, as users run it."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ADAPOSE = str(Path(sys.executable).with_name("adapose"))


def run(*arguments, stdin=""):
    return subprocess.run(
        [ADAPOSE, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
        start_new_session=True,
    )


def adapose(*arguments):
    """The output of a command that must succeed."""
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments):
    """The message of a command that must fail cleanly."""
    result = run(*arguments)
    assert result.returncode in (1, 2), result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


@contextmanager
def started(*arguments):
    command = [ADAPOSE, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def listening(*arguments):
    """Yield the process, with the `address` that it announced and the `output` before that. Ends it with Ctrl-C."""
    with started(*arguments) as process:
        process.output = ""
        while "(Ctrl-C" not in (line := process.stdout.readline()):
            assert line, f"{arguments} ended before it listened"
            process.output += line
        process.address = line.split(" (Ctrl-C")[0].split()[-1]
        yield process
        process.send_signal(signal.SIGINT)
        assert process.wait(10) in (0, 130)
