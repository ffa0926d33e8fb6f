import pytest

from adapose.packets import Packets
from adapose.session import Session
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room


@pytest.fixture(scope="session")
def packets(simulated):
    return Packets.join(simulated.packets())


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """The same twelve seconds as `simulated`, with video."""
    (path,) = simulate_room(random_room(5), tmp_path_factory.mktemp("filmed"), seconds=12, camera_delay_ms=0)
    return Session(path)


@pytest.fixture(scope="session")
def elsewhere(tmp_path_factory):
    """Twelve seconds in another room than the model's."""
    (path,) = simulate_room(random_room(6), tmp_path_factory.mktemp("elsewhere"), seconds=12)
    return Session(path)
