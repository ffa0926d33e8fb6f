"""What `record --guided` asks for: the same movements in three places, walking, stillness, and an empty room."""

from itertools import accumulate
from typing import NamedTuple


class Prompt(NamedTuple):
    words: str
    seconds: float


_MOVEMENTS = ["Wave left arm", "Wave right arm", "Arms up and down", "Swing left leg", "Swing right leg", "Squat"]

ROUTINE = [
    Prompt("Stand in view", 5),
    *(
        prompt
        for place in ("Go to the left", "Go to the middle", "Go to the right")
        for prompt in (Prompt(place, 3), *(Prompt(movement, 4) for movement in _MOVEMENTS))
    ),
    Prompt("Walk all around", 12),
    Prompt("Stand still", 4),
    # Last, because whoever has left cannot read the next.
    Prompt("Leave the room for 20 s", 18),
]
ROUTINE_S = sum(prompt.seconds for prompt in ROUTINE)


def prompt_at(time_s: float) -> Prompt:
    """With the seconds that are left of it. A longer recording goes round again."""
    time_s %= ROUTINE_S
    ends_s = accumulate(prompt.seconds for prompt in ROUTINE)
    return next(
        Prompt(each.words, end_s - time_s) for each, end_s in zip(ROUTINE, ends_s, strict=True) if end_s > time_s
    )
