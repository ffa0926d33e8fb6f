from pathlib import Path

import pytest

from adapose.deploy.login import log_in
from adapose.deploy.provisioning import set_up
from adapose.deploy.regulatory import parse_domain
from adapose.errors import AdaposeError
from support.agent import wait_until
from support.router import FIRST_ADDRESS


def test_a_channel_that_the_country_does_not_allow_is_refused_before_anything_is_written(new_router):
    with new_router() as router:
        before = router.stored_files()
        for role, country, channel, words in [
            ("receiver", "ID", None, "on no channel"),
            ("receiver", "DE", 149, r"channel 149.*--channel: 36, 40, 44, 48\.$"),
            ("transmitter", "BD", None, r"channel 36.*--channel: 149, 153, 157, 161\.$"),
            ("receiver", "XX", None, "no radio rules for the country XX"),
        ]:
            with pytest.raises(AdaposeError, match=words):
                set_up(role, FIRST_ADDRESS, country=country, channel=channel)
            with log_in(FIRST_ADDRESS) as shell:
                wait_until(lambda: "global\ncountry 00" in shell.run("iw reg get"))
        assert router.stored_files() == before
        assert not Path("adapose.toml").exists()

        set_up("receiver", FIRST_ADDRESS, country="BD", channel=153)
    assert router.uci()["wireless.radio1.channel"] == "153"


@pytest.mark.parametrize(
    ("rule", "channels"),
    [
        ("(5170 - 5250 @ 40), (N/A, 20), (N/A)", [36, 40, 44, 48]),
        ("(5170 - 5250 @ 20), (N/A, 20), (N/A)", []),
        ("(5170 - 5230 @ 40), (N/A, 20), (N/A)", [36, 40]),
        ("(5190 - 5250 @ 40), (N/A, 20), (N/A)", [44, 48]),
        ("(5735 - 5775 @ 40), (6, 30), (N/A), NO-OUTDOOR", [149, 153]),
        ("(5755 - 5815 @ 80), (N/A, 30), (N/A)", [157, 161]),
        ("(5490 - 5835 @ 160), (N/A, 27), (0 ms), DFS, AUTO-BW", []),
        ("(5735 - 5835 @ 80), (N/A, 20), (N/A), NO-IR", []),
        ("(5735 - 5835 @ 80), (N/A, 20), (N/A), PASSIVE-SCAN", []),
    ],
)
def test_both_halves_of_a_channel_must_be_free_to_send_on(rule, channels):
    output = f"global\ncountry AA: DFS-UNSET\n\t(2402 - 2482 @ 40), (N/A, 20), (N/A)\n\t{rule}"
    assert parse_domain(output).usable_channels() == channels


def test_rules_that_cannot_be_read_are_explained():
    with pytest.raises(AdaposeError, match="No alpha2"):
        parse_domain("No alpha2")
