"""`demo`: the whole chain on the paper's two scenes, simulated."""

from collections.abc import Callable
from pathlib import Path

from adapose.model.card import Scores
from adapose.server.serving import serve
from adapose.simulator.feeds import simulated_feed
from adapose.simulator.room import scene_room
from adapose.simulator.sessions import simulate_room
from adapose.simulator.simulation import Simulation
from adapose.simulator.standin import StandInRouter
from adapose.trainer.evaluation import evaluate

RATE_HZ = 250
NEW_ROOM_LABELLED_SHARE = 0.1
_TEST_PEOPLE_FROM, _LIVE_PERSON = 100, 200


def prepare_demo(folder: Path) -> dict[str, Scores]:
    """Make whatever `folder` lacks, and score the models in the new room."""
    trained, adapted, unseen = folder / "trained", folder / "adapted", folder / "scene-b-test"
    if not (trained.exists() and adapted.exists()):
        _learn(folder / "scene-a", folder / "scene-b", trained, adapted)
    if not unseen.exists():
        simulate_room(scene_room("b"), unseen, seconds=4 * 60, rate_hz=RATE_HZ, first_person=_TEST_PEOPLE_FROM)
    before, after = evaluate(trained, unseen), evaluate(adapted, unseen)
    assert after.mean_posture
    controls = {"Constant pose": after.constant_pose, "Mean posture": after.mean_posture}
    return controls | {"Unadapted": before.model, "Adapted": after.model}


def stream_demo(folder: Path, *, port: int, on_ready: Callable[[str], object]) -> None:
    """Stream yet another person in the new room over ZeroMQ, and serve both models until interrupted."""
    with StandInRouter(simulated_feed(Simulation(scene_room("b"), _LIVE_PERSON, RATE_HZ)), port=0) as router:
        serve(folder / "adapted", router.address, against=folder / "trained", port=port, on_ready=on_ready)


def _learn(old_room: Path, new_room: Path, trained: Path, adapted: Path) -> None:
    """As in the paper, 13 people are recorded in scene A and 9 in scene B; here for a minute each."""
    from adapose.trainer.adaptation import adapt  # torch takes seconds to import, and a second run needs none
    from adapose.trainer.training import train

    if not old_room.exists():
        simulate_room(scene_room("a"), old_room, seconds=13 * 60, rate_hz=RATE_HZ)
    if not new_room.exists():
        simulate_room(
            scene_room("b"), new_room, seconds=9 * 60, rate_hz=RATE_HZ, labelled_share=NEW_ROOM_LABELLED_SHARE
        )
    if not trained.exists():
        train([old_room], trained)
    if not adapted.exists():
        adapt(trained, [new_room], adapted)
