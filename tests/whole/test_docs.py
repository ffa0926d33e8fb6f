"""The documented commands, run in order as a reader would, but shorter and on stand-ins.

They run in a network of their own, so the default ports are free and no documented address leads anywhere.
"""

import re
import shlex
import shutil
import sys
import types
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pytest

from adapose.cli.main import app
from adapose.collector.exporting import export_session
from adapose.errors import AdaposeError
from adapose.labeler.labelling import prepare_models
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.methods import METHODS
from adapose.trainer.networks import NETWORKS
from adapose.trainer.networks.recipes import ClipRecipe
from support.commands import adapose, listening
from support.documents import ROOT, blocks, commands_in
from support.watching import pose_stream, wait_for

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# The routers' are run in tests/deploy. Reproducing takes hours, and tests/trainer runs it on less.
RUN_ELSEWHERE = "router", "reproduce"
SHORTER = {
    "label": ["--backend", "mediapipe", "--fast"],
    "calibrate": ["--backend", "mediapipe", "--seconds", "4"],
}


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, model, data, mediapipe):
    """All that the pages take for granted."""
    folder = tmp_path_factory.mktemp("furnished")
    (session,) = simulate_room(random_room(5), tmp_path_factory.mktemp("room"), seconds=4, camera_delay_ms=0)
    for name in "kitchen", "hall", "hall-next-day", "p01-standing", "../SESSION":
        shutil.copytree(session, folder / "sessions" / name)
    (other,) = simulate_room(random_room(5), tmp_path_factory.mktemp("room"), seconds=4, first_person=1)
    info = shutil.copytree(other, folder / "sessions/next-day") / "session.json"
    info.write_text(info.read_text().replace("person-001", "S05"))
    for name in "kitchen", "hall", "../MODEL", "../OTHER":
        shutil.copytree(model.path, folder / "models" / name)
    export_session(session, folder / "capture.dat")
    shutil.copy(data / "video/one-person.mp4", folder / "phone.mp4")
    shutil.copy(data / "mocap/02_01.npz", folder / "clip.npz")
    shutil.copytree(data / "mmfi-sequence", folder / "MMFi_Dataset/E01/S01/A01")
    (folder / "adapose.toml").write_text('router = "localhost:5600"\ncamera = "phone.mp4"')
    prepare_models("mediapipe")  # while there is a network
    return folder


def shortened(words):
    words = [{"HOST": "localhost:5600"}.get(word, word) for word in words] + SHORTER.get(words[0], [])
    for option, value in ("--seconds", "4"), ("--camera", "phone.mp4"):
        if option in words:
            words[words.index(option) + 1] = value
    return words + ["--seconds", "2"] * (words[:2] == ["simulate", "room"] and "--seconds" not in words)


def run_as_documented(words, background):
    if "--out" in words:  # examples stand alone, and some use one name
        shutil.rmtree(words[words.index("--out") + 1], ignore_errors=True)
    if words[-1] == "&":
        background.enter_context(listening(*words[:-1]))
    elif words[0] == "serve" or words[:2] == ["simulate", "router"]:
        with listening(*words) as process:
            if words[0] == "serve":
                assert "<title>adapose" in httpx.get(process.address).text
            if words[0] == "serve" and words[1:]:
                with pose_stream(process.address) as poses:
                    wait_for(poses, "tracking", "empty")
    elif words[0] == "record":  # it takes over the signals
        adapose(*words)
    elif words[0] == "calibrate":  # its video has nothing to do with the CSI, so it must get as far as saying so
        with pytest.raises(AdaposeError, match="So no model was written"):
            app(words)
    else:
        app(words)  # which saves importing torch each time


@pytest.mark.parametrize(
    "document", [page for page in PAGES if commands_in(page, but=RUN_ELSEWHERE)], ids=lambda page: page.stem
)
def test_a_pages_commands_run(document, furnished, own_network, monkeypatch):
    monkeypatch.chdir(shutil.copytree(furnished, "mon étude, 2"))
    monkeypatch.setattr(ClipRecipe, "default_updates", lambda *_: 10)
    with ExitStack() as background:
        background.enter_context(listening("simulate", "router", "--port", 5600, "--seed", 5, "--rate", 250))
        for words in commands_in(document, but=RUN_ELSEWHERE):
            run_as_documented(shortened(words), background)
        for code in blocks(document, "python") if document.stem == "guide" else []:
            exec(code, names := {})
            assert np.shape(names["poses"].keypoints)[1:] == (17, 2)


def test_every_command_that_a_page_names_in_full_parses():
    for document in PAGES:
        for words in commands_in(document):
            assert callable(app.parse_args([word for word in words if word != "&"], exit_on_error=False)[0]), (
                shlex.join(words)
            )


def test_links_lead_somewhere():
    for document in PAGES:
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", document.read_text()):
            target = document.parent / file if file else document
            assert target.exists(), f"{document}: {file}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
                    document
                )


def test_the_contributing_examples_train_and_adapt(simulated, monkeypatch):
    examples = types.ModuleType("examples")
    monkeypatch.setitem(sys.modules, "examples", examples)
    for code in blocks(ROOT / "CONTRIBUTING.md", "python"):
        exec(code, vars(examples))
    monkeypatch.setitem(NETWORKS, "wpnet-tiny", examples.Tiny)
    monkeypatch.setitem(METHODS, "means", examples.Means)
    app(["train", str(simulated.path), "--network", "wpnet-tiny", "--updates", "2", "--out", "tiny"])
    app(["adapt", "tiny", str(simulated.path), "--method", "means", "--updates", "2", "--out", "adapted"])
    assert '"method": "means"' in Path("adapted/model.json").read_text()
