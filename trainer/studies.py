"""Picking sessions by person, room and action."""

from collections.abc import Iterable, Sequence

from adapose.errors import AdaposeError
from adapose.session import Session
from adapose.session.info import Study

ASPECTS = list(Study.model_fields)


def parse_choice(choice: str) -> tuple[str, str]:
    aspect, _, value = (part.strip() for part in choice.partition("="))
    if aspect not in ASPECTS or not value:
        raise AdaposeError(f"Cannot hold out {choice!r}. Write person=NAME, room=NAME or action=NAME.")
    return aspect, value


def held_out(sessions: Sequence[Session], choices: Iterable[str]) -> list[Session]:
    """The sessions that match any choice, such as "person=S05"."""
    chosen: set[Session] = set()
    for choice in choices:
        aspect, value = parse_choice(choice)
        values = {session: getattr(session.info.study, aspect) for session in sessions}
        if value not in values.values():
            known = ", ".join(sorted(set(filter(None, values.values())))) or f"none, as none was given --{aspect}"
            raise AdaposeError(f"No session has the {aspect} {value!r}. They have: {known}.")
        chosen |= {session for session in sessions if values[session] == value}
    return [session for session in sessions if session in chosen]
