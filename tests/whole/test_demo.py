import json
import os
import re
from pathlib import Path

import pytest

from support.commands import adapose, listening
from support.watching import assert_skeleton_moves


def errors_in(output):
    rows = re.findall(r"^(Constant pose|Unadapted|Adapted)(?: +\S+){5} +(\S+)", output, re.MULTILINE)
    return {name: float(error) for name, error in rows}


def test_the_demo_adapts_streams_ends_cleanly_and_is_reused(page):
    with listening("demo", "--dir", "my demo é", "--no-browser") as demo:
        page.goto(demo.address)
        assert_skeleton_moves(page)
        assert page.text_content("#source") == "simulated"
        assert page.locator(".name").all_text_contents() == ["adapted", "trained"]
        page.close()
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)

    assert "SIMULATED" in demo.output
    errors = errors_in(demo.output)
    assert errors["Adapted"] < 0.7 * min(errors["Unadapted"], errors["Constant pose"])

    adapose("simulate", "room", "--out", "unseen", "--scene", "a", "--seconds", 240, "--first-person", 100)
    at_home = json.loads(adapose("evaluate", "my demo é/trained", "unseen", "--json"))
    assert at_home["model"]["mean_error"] < 0.5 * at_home["constant_pose"]["mean_error"]
    assert at_home["model"]["limb_r2"] > 0.3

    written = {file: file.stat().st_mtime_ns for file in Path("my demo é").rglob("*")}
    with listening("demo", "--dir", "my demo é", "--no-browser") as again:
        assert again.output == demo.output
    assert written == {file: file.stat().st_mtime_ns for file in Path("my demo é").rglob("*")}
