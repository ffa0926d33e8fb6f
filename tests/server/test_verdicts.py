"""Faults of the link, from the router's real agent through to the page, `router status` and `record`."""

import re
from itertools import islice, repeat
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from adapose.link.quality import find_faults
from adapose.link.survey import survey
from support.agent import receiving, remember_token, wait_until
from support.commands import adapose, run
from support.driver import losing, probe_records
from support.watching import pose_stream, serving, stream

RATE_HZ = 250
NO_RSSI = -128

expect.set_options(timeout=20_000)


@pytest.fixture
def link(mips_agent, packets):
    """A receiver, and `send` to set what reaches it."""
    boots = iter(range(1, 100))
    with receiving(mips_agent) as agent:
        remember_token(agent.address)

        def send(is_lost=lambda number: False, packets=packets, **changes):
            records = probe_records(packets, RATE_HZ, boot_id=next(boots), **changes)
            agent.driver.play(losing(records, is_lost), RATE_HZ)

        yield SimpleNamespace(address=agent.address, driver=agent.driver, send=send)


def test_loss_gets_one_verdict_everywhere_and_never_the_advice_to_send_faster(link, model, page):
    symptom, cure = r"(89|90|91)% of the packets are lost", "Move the routers closer"
    link.send(is_lost=lambda number: number % 10)
    with serving(model.path, "--router", link.address) as server, pose_stream(server.address) as poses:
        page.goto(server.address)
        for notice in "#link-notice", ".notice p":
            expect(page.locator(notice)).to_have_text(re.compile(f"{symptom}.*{cure}"))
        expect(page.locator("#link-good")).to_be_hidden()
        assert float(page.text_content("#loss")) == pytest.approx(90, abs=1)
        page.close()
        for pose in poses:
            assert "Raise the rate" not in (pose["problem"] or "")
            if cure in (pose["problem"] or ""):
                break
    assert re.search(f"Verdict +{symptom}.*{cure}", adapose("router", "status", "--router", link.address))
    recorded = run("record", "--out", "session", "--router", link.address, "--camera", "none", "--seconds", 3)
    assert len(re.findall(f"{symptom}.*{cure}.*Recording goes on", " ".join(recorded.stderr.split()))) == 1


def test_a_survey_does_not_pass_a_bad_link_that_starts_at_the_last_moment(link):
    link.send(is_lost=lambda number: number < 1.9 * RATE_HZ or number % 10)
    assert "packets are lost" in str(find_faults(survey(link.address))[0])


def test_dropouts_are_named_and_their_loss_holds_still(link, page):
    link.send(is_lost=lambda number: number / RATE_HZ % 2.3 > 1.4)
    with serving("--router", link.address) as server, stream(server.address, "status", max_queue=None) as statuses:
        page.goto(server.address)
        expect(page.locator("#link-notice")).to_contain_text(re.compile(r"drops out \d times in 5 s"))
        page.close()
        links = (status["link"] for status in statuses)
        next(each for each in links if "times in 5 s" in (each["advice"] or ""))
        one_period = list(islice(links, 4, 14))
    assert [each["share_lost"] for each in one_period] == [pytest.approx(0.39, abs=0.1)] * 10
    assert {each["failed_check"] for each in one_period} == {"packets"}


def test_the_page_names_antennas_and_why_there_is_no_pose(link, model, packets, page):
    def bars():
        """Whether the browser draws each in the colour of a good value."""
        return page.evaluate("() => [...document.querySelectorAll('meter')].map((bar) => bar.value >= bar.high)")

    link.send(rssi_db=(NO_RSSI, 45, 8))
    with serving(model.path, "--router", link.address) as server:
        page.goto(server.address)
        expect(page.locator("#link-notice")).to_contain_text("Antenna 3 is weak. Antenna 1 has no RSSI")
        expect(page.locator("#rssi > *")).to_have_text(["Antenna 1none", "Antenna 245", "Antenna 38weak"])
        assert httpx.get(server.address + "api/link").json()["rssi_db"] == [None, 45, 8]

        link.send(rssi_db=(60, 60, 35))
        expect(page.locator("#link-notice")).to_contain_text("Antenna 3 is weak. The levels are 60 / 60 / 35")
        assert bars() == [True, True, False]

        link.send()
        expect(page.locator("#link-good")).to_be_visible()
        assert bars() == [True] * 3

        link.send(packets=packets[:1])
        expect(page.locator(".notice p")).to_contain_text("same CSI, so the radio is not measuring")
        assert httpx.get(server.address + "api/health").status_code == 503
        assert httpx.get(server.address + "api/pose").json()["state"] == "stale"

        link.driver.play(repeat(next(probe_records(packets, RATE_HZ, boot_id=100))), RATE_HZ)
        expect(page.locator(".notice p")).to_contain_text("repeats one record")

        link.send(is_lost=lambda number: number / RATE_HZ % 0.5 > 0.3)
        expect(page.locator(".notice p")).to_contain_text("The link drops out")
        wait_until(lambda: httpx.get(server.address + "api/health").status_code == 503)
        page.close()
