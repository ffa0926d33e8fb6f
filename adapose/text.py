"""Users' names and paths, as text that is safe to show and to store."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def storable(text: str) -> str:
    """The text as valid Unicode. A file name in another encoding is not: its odd bytes become U+FFFD."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def printable(text: str) -> str:
    """The text with its control characters spelled out, as JSON does, so that none can command a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: f"\\u{ord(found[0]):04x}", storable(text))


def html_with_code(text: str) -> str:
    """The text as HTML, in which what stands between backticks is code."""
    return re.sub(r"`([^`]*)`", r"<code>\1</code>", escape(text))


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each path's last parts: as few as tell different paths apart, such as "a/model" and "b/model"."""
    resolved = [path.resolve() for path in paths]
    count = 1
    while len({path.parts[-count:] for path in resolved}) < len(set(resolved)):
        count += 1
    return [storable(Path(*path.parts[-count:]).as_posix()) for path in resolved]
