"""The commands that adapt a model to a changed room, written so that they can be pasted into a shell."""

import shlex
from pathlib import Path

from adapose.link.address import RouterAddress
from adapose.outputs import free_name_beside
from adapose.settings import load_settings


def room_changed_advice(command: str) -> str:
    """What to tell users whose room is unlike their model's. `command` is from one of the functions below."""
    return f"The room or the routers have changed, so the poses are rough. Run `{command}`, and use the result."


def adapt_command(model: Path, session: Path) -> str:
    """The command that adapts a model to the room of a recording."""
    out = free_name_beside(model.resolve(), "adapted")
    words = ["adapose", "adapt", model.absolute(), session.absolute(), "--out", out]
    return shlex.join(map(str, words))


def calibrate_command(model: Path, router: RouterAddress) -> str:
    """The command that adapts a model to the room that a router is in now."""
    out = free_name_beside(model.resolve(), "adapted")
    words = ["adapose", "calibrate", model.absolute(), "--out", out, "--router", router]
    if load_settings().camera in (None, "none"):
        words += ["--camera", "0"]
    return shlex.join(map(str, words))
