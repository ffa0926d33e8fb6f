import threading
import webbrowser
from pathlib import Path

from adapose.cli.options import Port
from adapose.cli.reports import print_scores
from adapose.cli.serve import announce
from adapose.server.serving import listen
from adapose.workflows.demo import prepare_demo, stream_demo


def demo(*, dir: Path = Path("adapose-demo"), port: Port | None = None, no_browser: bool = False) -> None:
    """Simulate two rooms, train, adapt, and show a live skeleton.

    Args:
        dir: Where the sessions and models are kept. A second run reuses them.
        port: The page's port. Default: a free one.
        no_browser: Only print the page's address.
    """
    if port:
        listen("127.0.0.1", port).close()  # better to hear that it is taken now than after training
    print_scores("In the new room, on people that training never saw", prepare_demo(dir), simulated=True)

    def show(url: str) -> None:
        announce(url)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    stream_demo(dir, port=port or 0, on_ready=show)
