from pathlib import Path

from adapose.cli.terminal import say
from adapose.labeler import preview as previewing


def preview(session: Path, /, *, out: Path, overwrite: bool = False) -> None:
    """Draw a session's labels on its video. Left is blue, right is amber, and joints marked as faulty are red.

    Args:
        session: The session folder.
        out: FILE.jpg or FILE.png for a contact sheet; FILE.mp4 or FILE.mkv for every frame.
        overwrite: Replace the file if it exists.
    """
    previewing.preview(session, out, overwrite=overwrite)
    say(out)
