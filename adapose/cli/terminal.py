"""The one way by which commands print."""

from adapose.text import printable


def say(*lines: object) -> None:
    """Print each on a line of its own. Names and paths in them stay text, whatever characters they hold."""
    print(printable("\n".join(map(str, lines))), flush=True)  # noqa: T201
