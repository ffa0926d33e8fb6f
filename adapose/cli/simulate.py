from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from adapose.cli.options import Port, Seconds, Seed, Share
from adapose.cli.terminal import say
from adapose.errors import AdaposeError
from adapose.link.protocol import DEFAULT_PORT
from adapose.settings import DEFAULT_RATE_HZ
from adapose.simulator.feeds import replayed_feed, simulated_feed
from adapose.simulator.room import Room, Scene, random_room, scene_room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.simulation import Simulation
from adapose.simulator.standin import StandInRouter

app = App(name="simulate")


@app.command
def room(
    *,
    out: Path,
    seed: Seed | None = None,
    scene: Scene | None = None,
    seconds: Seconds = 300,
    first_person: Seed = 0,
    rate: int = DEFAULT_RATE_HZ,
    labelled: Share = 1.0,
    camera_delay: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=10_000))] | None = None,
    motion: Path | None = None,
    guided: bool = False,
) -> None:
    """Write labelled sessions of a simulated room, one for each minute and person.

    Args:
        out: The folder of sessions to create.
        seed: Draws the room. Default: 0.
        scene: One of the paper's two scenes, instead of a drawn room.
        seconds: The length of all sessions together.
        first_person: The number of the first person. Use other people for test recordings.
        rate: Packets a second.
        labelled: The share of frames that get a label.
        camera_delay: Also draw a video, from a camera whose frames are this many milliseconds late.
        motion: An .npz of captured motion, instead of improvised exercises.
        guided: Each person follows the two minutes of `record --guided` instead.
    """
    sessions = simulate_room(
        _room(seed, scene),
        out,
        seconds=seconds,
        first_person=first_person,
        rate_hz=rate,
        labelled_share=labelled,
        motion_file=motion,
        guided=guided,
        camera_delay_ms=camera_delay,
    )
    say(f"{out} (simulated): {', '.join(session.name for session in sessions)}")


@app.command
def router(
    *,
    port: Port = DEFAULT_PORT,
    rate: int | None = None,
    replay: Path | None = None,
    seed: Seed | None = None,
    scene: Scene | None = None,
    person: Seed = 1000,
    motion: Path | None = None,
) -> None:
    """Stand in for the receiving router on loopback, with the real link protocol.

    Args:
        port: The port to listen on; 0 picks a free one.
        rate: Packets a second. Default: 250.
        replay: An Atheros log or a session to play in a loop, instead of a simulated room.
        seed: Draws the room. Default: 0.
        scene: One of the paper's two scenes, instead of a drawn room.
        person: The number of the person in the room.
        motion: An .npz of captured motion, instead of improvised exercises.
    """
    if replay is None:
        feed = simulated_feed(Simulation(_room(seed, scene), person, DEFAULT_RATE_HZ if rate is None else rate, motion))
    elif (rate, seed, scene, motion) == (None,) * 4:
        feed = replayed_feed(replay)
    else:
        raise AdaposeError("--replay plays a recording as it was made. Leave out --rate, --seed, --scene and --motion.")
    stand_in = StandInRouter(feed, port)
    say(f"Stand-in router ({feed.source}) at {stand_in.address} (Ctrl-C to stop)")
    stand_in.run()


def _room(seed: int | None, scene: Scene | None) -> Room:
    if scene and seed is not None:
        raise AdaposeError("--scene and --seed each choose the room. Give one of them.")
    return scene_room(scene) if scene else random_room(seed or 0)
