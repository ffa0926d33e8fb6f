from pathlib import Path

from adapose.cli.options import Port
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.server import serving
from adapose.session import find_session


def serve(
    model: Path,
    /,
    *,
    router: str | None = None,
    replay: Path | None = None,
    host: str = "127.0.0.1",
    port: Port = serving.DEFAULT_PORT,
) -> None:
    """Show live poses in a browser.

    Args:
        model: The model folder.
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
        replay: A session to play, in a loop, instead of a router.
        host: The address to listen on. Any but loopback needs the token that is printed.
        port: The port to listen on; 0 picks a free one.
    """
    if router and replay:
        raise AdaposeError("Give --router or --replay, not both.")
    source = find_session(replay) if replay else find_router(router)
    serving.serve(model, source, host=host, port=port, on_ready=announce)


def announce(url: str) -> None:
    print(f"Open {url} (Ctrl-C to stop)", flush=True)
