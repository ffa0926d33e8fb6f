import json
import shutil
from pathlib import Path

import pytest

from adapose.errors import AdaposeError
from adapose.session import SessionInfo
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.adaptation import adapt
from adapose.trainer.evaluation import evaluate
from adapose.trainer.training import train
from support.commands import adapose
from support.copies import arrays_of, imported

ODD_NAME = "<img src=x onerror=alert(1)> Zoë"


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for number in range(3):
        (path,) = simulate_room(random_room(5), folder / str(number), seconds=6, first_person=10 + number)
    info = SessionInfo.read(path / "session.json")
    info.model_copy(update={"study": info.study.model_copy(update={"person": ODD_NAME})}).write(path / "session.json")
    return folder


def test_a_person_can_be_held_out_and_a_false_claim_of_it_is_caught(people):
    run = train([people], "model", hold_out=["person=person-011"], updates=40).card.history[0]
    assert [session.study.person for session in run.sessions] == ["person-010", ODD_NAME]
    result = evaluate("model", [people], hold_out=["person=person-011"])
    assert not result.cautions
    assert result.model.frames == pytest.approx(run.held_back.model.frames, abs=2)
    assert result.model.mean_error == pytest.approx(run.held_back.model.mean_error, rel=0.02)
    assert evaluate("model", [people], hold_out=["room=room-5"]).not_held_out == ["room=room-5"]
    for choice, cause in (
        ("person=nobody", "They have: .*person-010"),
        ("hat=red", "Write person="),
        ("room=room-5", "Every"),
    ):
        with pytest.raises(AdaposeError, match=cause):
            train([people], "other", hold_out=[choice])


def test_groups_add_up_to_the_whole(model, people):
    result = json.loads(adapose("evaluate", model.path, people, "--json"))
    groups = [group["model"] for group in result["by"]["person"].values()]
    assert (len(groups), list(result["by"])) == (3, ["person", "room"])
    weighted = sum(group["pck"]["50"] * group["frames"] for group in groups) / result["model"]["frames"]
    assert weighted == pytest.approx(result["model"]["pck"]["50"])
    text = adapose("evaluate", model.path, people, "--by", "person", "--by", "joint", "--by", "action")
    assert all(words in text for words in ("person-011", "left_wrist", "No session names its action"))


def test_the_report_is_one_page_that_loads_nothing_and_keeps_names_as_text(model, people, page):
    train([people], "other", updates=2)
    result = evaluate(model.path, [people], against="other", report="report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("report.html").resolve().as_uri())
    assert requests == [address]
    assert page.locator("svg").count() == 2
    text = page.inner_text("body")
    for words in ODD_NAME, "SIMULATED", "too good", "Other model", f"{result.model.pck[50]:.1f}", "left wrist":
        assert words in text
    with pytest.raises(AdaposeError, match="already exists"):
        evaluate(model.path, [people], report="report.html")


def test_the_report_has_every_warning_a_verdict_the_names_and_the_rule(model, guided_model, page):
    (elsewhere,) = simulate_room(random_room(6), "elsewhere", seconds=14, rate_hz=50)
    odd = imported("odd", arrays_of(elsewhere), image_size=lambda size: size * [2, 1])
    shutil.copytree(model.path, "a/model")
    adapt(guided_model.path, odd, "b/model", updates=60, check=False)
    output = adapose("evaluate", "a/model", odd, "--against", "b/model", "--report", "report.html")
    assert Path("report.html").stat().st_mode & 0o077 == 0
    page.goto(Path("report.html").resolve().as_uri())
    text = page.inner_text("body")
    for words in (
        "does not suit",
        "packets a second",
        "stretched",
        "Data leakage: b/model",
        "CANNOT be trusted",
        "a/model is WORSE than b/model",
    ):
        assert words in output
        assert words in text
    assert "The rule: a model beats the baselines if" in text
    assert "Mean posture" in text
