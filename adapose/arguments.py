"""Arguments that take one value or several."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias, TypeVar, cast

Value = TypeVar("Value", bound=Path | str)

Paths: TypeAlias = Path | str | Iterable[Path | str]
Texts: TypeAlias = str | Iterable[str]


def as_list(values: Value | Iterable[Value]) -> list[Value]:
    """The values as a list. A single string or path is one value, and is never split into its letters."""
    return [cast(Value, values)] if isinstance(values, str | os.PathLike) else list(values)
