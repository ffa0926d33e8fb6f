"""The code in the project's own pages."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(document, language):
    return [textwrap.dedent(code) for code in re.findall(rf"```{language}\n(.*?)```", document.read_text(), re.DOTALL)]


def commands_in(document, but=()):
    """Each `adapose` command's words, with its optional parts."""
    lines = re.split(r"\n|&&", "\n".join(blocks(document, "sh")))
    commands = (shlex.split(re.sub(r"[\[\]]", "", line), comments=True) for line in lines)
    return [words[1:] for words in commands if words[:1] == ["adapose"] and words[1] not in but]
