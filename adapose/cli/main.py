"""The `adapose` command. A command's module is imported only when it runs, so help is instant."""

import errno
import io
import logging
import os
import signal
import sys
from importlib.metadata import version

from cyclopts import App, Parameter

from adapose.cli.options import TERMINATING_SIGNALS
from adapose.errors import AdaposeError, explain_import_error
from adapose.text import printable

COMMANDS = {
    "demo": ("demo:demo", "Simulate two rooms, train, adapt, and show a live skeleton."),
    "router": ("router:app", "Flash, set up and check the routers."),
    "record": ("record:record", "Record CSI and video into a session."),
    "label": ("label:label", "Find 17 joints in each frame of a session's video."),
    "preview": ("preview:preview", "Draw a session's labels on its video."),
    "train": ("learn:train", "Train a model on labelled sessions."),
    "adapt": ("learn:adapt", "Adapt a model to a new room."),
    "calibrate": ("calibrate:calibrate", "Record, label and adapt to this room in one go."),
    "evaluate": ("apply:evaluate", "Score a model beside its baselines."),
    "predict": ("apply:predict", "Write a model's poses for a session."),
    "serve": ("serve:serve", "Show live poses in a browser."),
    "inspect": ("inspect:inspect", "Say what a session or a model holds."),
    "share": ("apply:share", "Copy a model without its data about people."),
    "reproduce": ("learn:reproduce", "Make the paper's tables, or run MM-Fi's splits."),
    "align": ("collect:align", "Measure or set how late a session's frames are."),
    "delete-video": ("collect:delete_video", "Delete the video of labelled sessions."),
    "import": ("collect:import_", "Make a session from another tool's data."),
    "export": ("collect:export", "Write a session as an .npz, an Atheros log or COCO keypoints."),
    "simulate": ("simulate:app", "Make sessions, or stand in for a router, without hardware."),
}

app = App(
    name="adapose",
    help="Human poses from WiFi.",
    version=lambda: version("adapose"),
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
for order, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"adapose.cli.{target}", name=name, help=summary, sort_key=order)


class _Notices(logging.Handler):
    """Looks up stderr each time, because a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(printable(self.format(record)) + "\n")


def main() -> None:
    # Our NumPy matrices are small, so more threads gain nothing, and each would wait for any core that is busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.getLogger("adapose").addHandler(_Notices())
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a pipe an encoding that lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    for ending in TERMINATING_SIGNALS:  # an exception, unlike the default, removes half-written output
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except AdaposeError as error:
        sys.exit(printable(f"Error: {error}"))
    except ImportError as error:
        sys.exit(f"Error: {explain_import_error(error)}")
    except EOFError:
        sys.exit("\nError: That question needs an answer. Run this in a terminal, or give the answer as an option.")
    except MemoryError:
        sys.exit("Error: There is not enough memory. Close other programs, or use a shorter recording.")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            sys.exit("Error: The disk is full. Free some space, and run this again. Nothing earlier was lost.")
        sys.exit(printable(f"Error: {error.strerror}: {error.filename}" if error.filename else f"Error: {error}"))
