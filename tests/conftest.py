import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from adapose.model import Model
from adapose.router.build import build_agent
from adapose.session import Session
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from support import network

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("ADAPOSE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()


def pytest_collection_modifyitems(items):
    """The long files first, so that neither worker waits for the other at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("whole", "labeler", "trainer"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    lacks_data = "data" in item.fixturenames and not DATA.is_dir()
    may_skip = lacks_data or item.get_closest_marker("official_weights")
    if report.skipped and os.environ.get("ADAPOSE_FORBID_SKIPS") and not may_skip:
        report.outcome, report.longrepr = "failed", f"ADAPOSE_FORBID_SKIPS is set, but: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Shared by the tests and their workers, so that each graph is exported once."""
    folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADAPOSE_CACHE", str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "cache"))
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))  # for fixtures that outlive a test's own
        yield


@pytest.fixture(autouse=True)
def _away_from_the_users_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("ADAPOSE_CAMERA", raising=False)


@pytest.fixture(scope="session")
def data():
    """Real captures, video and motion. Their licences keep them out of the repository."""
    if not DATA.is_dir():
        pytest.skip(f"the folder of real test data is absent: {DATA}")
    return DATA


@pytest.fixture(scope="session")
def mediapipe():
    return pytest.importorskip(
        "mediapipe", reason="MediaPipe needs Python 3.11 or 3.12, and libGL", exc_type=ImportError
    )


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A short labelled session. Do not change it."""
    (path,) = simulate_room(random_room(5), tmp_path_factory.mktemp("simulated"), seconds=12)
    return Session(path)


@pytest.fixture(scope="session")
def model(simulated, tmp_path_factory) -> Model:
    """Trained just enough that its poses depend on its input. Do not change it."""
    from adapose.trainer.training import train

    return train([simulated.path], tmp_path_factory.mktemp("model"), updates=60)


@pytest.fixture(scope="session")
def guided(tmp_path_factory):
    """The two minutes of `record --guided`, in the room of `simulated`. Do not change it."""
    folder = tmp_path_factory.mktemp("guided")
    return simulate_room(random_room(5), folder, seconds=120, rate_hz=100, first_person=2, guided=True)[0]


@pytest.fixture(scope="session")
def guided_model(guided, tmp_path_factory) -> Model:
    """Good enough to beat the baselines. Do not change it."""
    from adapose.trainer.training import train

    return train(guided, tmp_path_factory.mktemp("guided-model"), updates=150)


@pytest.fixture
def page():
    """A page in headless Chromium. An error in its console fails the test, unless it is in `page.expected_errors`."""
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    errors = []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page()
        page.expected_errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield page
    assert not [error for error in errors if not any(expected in error for expected in page.expected_errors)]


@pytest.fixture(scope="session")
def mips_agent():
    """The command that runs the router's real program under emulation."""
    if not (qemu := shutil.which("qemu-mips-static")):
        pytest.skip("qemu-mips-static is not on the PATH")
    return [qemu, "-cpu", "24Kc", str(build_agent())]


@pytest.fixture
def own_network():
    if sys.platform != "linux" or os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need Linux, root and iproute2")
    with ExitStack() as stack:
        try:
            stack.enter_context(network.own_network())
        except PermissionError as error:
            pytest.skip(str(error))
        yield
