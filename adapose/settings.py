"""What is remembered between commands: `adapose.toml` in the current folder, and secrets in the user's own."""

import re
import tomllib
from pathlib import Path
from typing import Literal, TypeVar

from platformdirs import user_config_path
from pydantic import Field, StrictInt, ValidationError, field_validator

from adapose.documents import Frozen, first_problem, read_small
from adapose.errors import AdaposeError

SETTINGS_FILE = Path("adapose.toml")
DEFAULT_RATE_HZ = 250
"""Probes a second. The default network scores no better with more."""

Channel = Literal[36, 40, 44, 48, 149, 153, 157, 161]
"""Those between need radar detection, which can silence the link for minutes."""


class Sensing(Frozen):
    """What the two routers of a pair share."""

    id: str = Field(pattern="^[0-9a-f]{8}$")
    country: str
    channel: Channel = 36
    rate_hz: int = Field(default=DEFAULT_RATE_HZ, ge=50, le=2000)

    @field_validator("country")
    @classmethod
    def _is_a_country(cls, code: str) -> str:
        if not re.fullmatch("[A-Za-z]{2}", code) or code.upper() in ("UK", "EU"):  # the radio would not start
            raise ValueError(f"{code!r} is not a country's two-letter ISO code, such as DE, US or GB")
        return code.upper()

    @field_validator("channel", mode="before")
    @classmethod
    def _may_be_quoted(cls, channel: object) -> object:
        return int(channel) if isinstance(channel, str) and channel.isdecimal() else channel


class Settings(Frozen):
    router: str | None = None
    """The receiver, as HOST[:PORT]."""
    transmitter: str | None = None
    camera: StrictInt | str | None = None
    sensing: Sensing | None = None


class Secrets(Frozen):
    link_tokens: dict[str, str] = {}
    """By host, so that a token is only ever sent to the router it belongs to."""
    host_keys: dict[str, str] = {}
    """SSH fingerprints, by host."""
    root_passwords: dict[str, str] = {}
    """By fingerprint, since a router's address changes."""


def load_settings() -> Settings:
    return _load(SETTINGS_FILE, Settings)


def secrets_file() -> Path:
    return user_config_path("adapose") / "secrets.toml"


def load_secrets() -> Secrets:
    return _load(secrets_file(), Secrets)


Schema = TypeVar("Schema", bound=Frozen)


def _load(path: Path, schema: type[Schema]) -> Schema:
    if not path.exists():
        return schema()
    try:
        return schema.model_validate(tomllib.loads(read_small(path).decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise AdaposeError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise AdaposeError(f'{path} is not valid TOML: {error}. A line looks like: name = "value"') from error
    except ValidationError as error:
        known = ", ".join(schema.model_fields)
        raise AdaposeError(f"{path}: {first_problem(error)}. The settings are: {known}.") from error
