"""A receiver that has been set up, and what happens to it afterwards: its buttons, restarts and a lost login."""

import re
import shutil

import pytest

from adapose.deploy import control
from adapose.deploy.doctor import diagnose
from adapose.deploy.login import LoginRefusedError, log_in, log_in_with
from adapose.deploy.provisioning import set_up
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.link.client import LinkClient
from adapose.link.protocol import Batch
from adapose.settings import secrets_file
from support.agent import answers, collect, count_records, only, wait_until
from support.driver import probe_records
from support.router import FIRST_ADDRESS
from support.samples import random_packets

RECEIVER = "192.0.2.2"


@pytest.fixture
def receiver(new_router):
    with new_router() as router:
        set_up("receiver", FIRST_ADDRESS, country="DE")
        yield router


def assert_comes_back_without_settings(router):
    wait_until(lambda: not (router.root / "etc/adapose").exists() and answers(FIRST_ADDRESS, 22))
    log_in_with(FIRST_ADDRESS, None, host_key=None).close()


def test_the_agent_serves_again_by_itself_after_the_network_and_the_radio_restart(receiver):
    records = probe_records(random_packets(10), sender=receiver.uci()["wireless.adapose.maclist"])
    with LinkClient(find_router()) as link, log_in(RECEIVER) as shell:
        receiver.driver.play(records, rate_hz=100)
        events = collect(link, records=1)
        receiver.driver.stop()
        for restart in "/etc/init.d/network restart", "wifi down && wifi up":
            shell.run(restart)
            receiver.driver.write(next(records) for _ in range(200))
            events += (new := collect(link, records=200))
            assert count_records(new) >= 200
    batches = only(Batch, events)
    assert len({batch.boot_id for batch in batches}) == 1
    assert count_records(events) == batches[-1].end_sequence - batches[0].first_sequence


def test_the_wireless_switch_has_no_effect_and_a_radio_that_it_once_disabled_is_explained(receiver):
    before = receiver.stored_files()
    receiver.press("rfkill")
    assert (receiver.read("tmp/radio-mode"), receiver.stored_files()) == ("ap", before)

    shutil.copy(receiver.root / "rom/etc/rc.button/rfkill", receiver.root / "etc/rc.button")
    receiver.press("rfkill")
    *_, last = diagnose(find_router())
    assert re.search("wireless switch.*router setup receiver", last.detail)
    with pytest.raises(AdaposeError, match="wireless switch"):
        control.start(RECEIVER)

    set_up("receiver")
    receiver.press("rfkill")
    assert (receiver.read("tmp/radio-mode"), receiver.uci()["wireless.radio0.disabled"]) == ("ap", "1")


def test_holding_the_button_erases_the_settings_and_a_tap_does_not(receiver):
    receiver.press("wps", seconds=4)
    assert not (receiver.root / "board/erase").exists()
    assert (receiver.address, receiver.boots()) == (RECEIVER, 2)
    receiver.press("wps", seconds=5)
    assert_comes_back_without_settings(receiver)


def test_the_steps_for_a_lost_password_work(receiver):
    shutil.rmtree(secrets_file().parent)
    with pytest.raises(LoginRefusedError) as refusal:
        log_in(RECEIVER)
    command = re.search("`(jffs2reset.*?)`", str(refusal.value))[1]

    receiver.restart_in_failsafe_mode()
    with log_in_with(FIRST_ADDRESS, None, host_key=None) as shell, pytest.raises(AdaposeError, match="was lost"):
        shell.run(command)
    assert_comes_back_without_settings(receiver)
    assert set_up("receiver", FIRST_ADDRESS, trust_new_key=True).address == RECEIVER
