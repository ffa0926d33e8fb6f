"""Writing down what is learned about routers. `adapose.settings` reads it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import paramiko
import tomlkit

from adapose.outputs import replace_text
from adapose.settings import SETTINGS_FILE, load_secrets, load_settings, secrets_file


@contextmanager
def editing_settings() -> Iterator[dict[str, Any]]:
    load_settings()  # explains a file that cannot be read
    with _editing(SETTINGS_FILE, mode=0o644) as document:
        yield document


@contextmanager
def editing_secrets(table: str) -> Iterator[dict[str, str]]:
    load_secrets()
    with _editing(secrets_file(), mode=0o600) as document:
        yield document.setdefault(table, tomlkit.table())


def login_key_file() -> Path:
    return secrets_file().with_name("router_key")


def login_key() -> paramiko.RSAKey:
    """Made on first use. It is RSA because the firmware takes no other kind."""
    if not login_key_file().exists():
        text = io.StringIO()
        paramiko.RSAKey.generate(3072).write_private_key(text)
        replace_text(login_key_file(), text.getvalue(), mode=0o600)
    return paramiko.RSAKey.from_private_key_file(str(login_key_file()))


@contextmanager
def _editing(path: Path, mode: int) -> Iterator[dict[str, Any]]:
    """Keeps the user's comments and layout, and does not touch a file that would stay the same."""
    before = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    document = tomlkit.parse(before)
    yield document
    if document.unwrap() != tomlkit.parse(before).unwrap():
        replace_text(path, tomlkit.dumps(document), mode)
