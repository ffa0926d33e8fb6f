from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from adapose.cli.options import Port
from adapose.cli.terminal import say
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.server import serving
from adapose.session import find_session


def serve(
    model: Path | None = None,
    /,
    *,
    router: str | None = None,
    replay: Path | None = None,
    against: Path | None = None,
    host: str = "127.0.0.1",
    port: Port = serving.DEFAULT_PORT,
    allow_host: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    share_video: bool = False,
) -> None:
    """Show live poses in a browser.

    Args:
        model: The model folder. Without one, the page shows the signal alone, for placing the routers.
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
        replay: A session to play, in a loop, instead of a router.
        against: Another model, to show beside the first.
        host: The address to listen on. Any but loopback needs the token that is printed.
        port: The port to listen on; 0 picks a free one.
        allow_host: Another name that browsers know this server by, as behind a proxy. It too needs the token.
        share_video: Show a replay's video even though other machines can reach the server.
    """
    if router and replay:
        raise AdaposeError("Give --router or --replay, not both.")
    source = find_session(replay) if replay else find_router(router)
    serving.serve(
        model,
        source,
        against=against,
        host=host,
        port=port,
        allow_hosts=allow_host,
        share_video=share_video,
        on_ready=announce,
    )


def announce(url: str) -> None:
    say(f"Open {url} (Ctrl-C to stop)")
