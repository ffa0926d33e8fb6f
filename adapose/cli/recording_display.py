"""What is shown while recording."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.text import Text

from adapose.cli.banner import banner
from adapose.collector.monitor import LiveStatus
from adapose.progress import stderr
from adapose.routine import prompt_at

_LOG_INTERVAL_S = 10


@contextmanager
def recording_display(hint: str = "", *, guided: bool) -> Iterator[Callable[[LiveStatus], None]]:
    """A status that is redrawn; or in a log, a new line now and then. Each new prompt rings the terminal's bell."""
    logged_at_s, last_words = -math.inf, ""

    def show(status: LiveStatus) -> None:
        nonlocal logged_at_s, last_words
        words, left_s = prompt_at(status.seconds) if guided else ("", 0)
        is_new, last_words = words != last_words, words
        fault = f"\n{status.link_fault.symptom}" if status.link_fault else ""  # the warning gave the cure
        if not stderr.is_terminal:
            if is_new or time.monotonic() - logged_at_s >= _LOG_INTERVAL_S:
                logged_at_s = time.monotonic()
                prompt = f"{words}: " if guided else ""
                stderr.print(f"{prompt}{status}{hint}{fault}", soft_wrap=True)
            return
        if is_new:
            stderr.bell()
        large = banner(words, stderr.width, max(1, stderr.height - 5)) + "\n" if guided else ""
        heading = f"{words}, {math.ceil(left_s)} s" if guided else "Recording"
        live.update(Text(f"{large}{heading}{hint}\n{status}{fault}"), refresh=True)

    live = Live(Text("Waiting for the router and the camera"), console=stderr, auto_refresh=False, transient=guided)
    if stderr.is_terminal:
        with live:
            yield show
    else:
        yield show
