"""The typed, versioned JSON that describes sessions, labels and models."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from adapose.errors import AdaposeError
from adapose.text import storable

MAX_DOCUMENT_BYTES = 20_000_000


class DamagedError(AdaposeError):
    pass


class Storable(BaseModel):
    """Its text is valid Unicode. Text often holds a file's name, and JSON cannot hold one in another encoding."""

    @field_validator("*")
    @classmethod
    def _as_valid_unicode(cls, value: object) -> object:
        if isinstance(value, list) and value and isinstance(value[0], str):
            return [storable(text) for text in value]
        return storable(value) if isinstance(value, str) else value


class Frozen(Storable):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Version(BaseModel):
    format_version: int


class Document(Frozen):
    NEWEST_VERSION: ClassVar[int] = 1

    format_version: int = 1

    @classmethod
    def parse(cls, text: str | bytes, path: Path) -> Self:
        try:
            version = _Version.model_validate_json(text).format_version
            if version > cls.NEWEST_VERSION:
                raise AdaposeError(
                    f"{path} has format version {version}; this adapose reads up to {cls.NEWEST_VERSION}. "
                    "Upgrade adapose."
                )
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise DamagedError(f"{path} is damaged ({first_problem(error)}). Restore it from a copy.") from error

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_small(path), path)

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_small(path: Path) -> bytes:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise DamagedError(
            f"{path} is over {MAX_DOCUMENT_BYTES // 10**6} MB, so it is not ours. Restore it from a copy."
        )
    return path.read_bytes()


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return f"{field}: {problem['msg']}" if field else problem["msg"]
