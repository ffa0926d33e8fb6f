"""Progress on stderr, so that stdout holds results alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from adapose.text import printable

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs. Yields a function that advances it."""
    description = printable(description)
    if not stderr.is_terminal:
        stderr.print(f"{description}...", soft_wrap=True)
        yield lambda amount: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=stderr, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
