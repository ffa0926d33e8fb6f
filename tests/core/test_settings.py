from pathlib import Path

import pytest

from adapose.errors import AdaposeError
from adapose.link.address import RouterAddress, find_router
from adapose.settings import load_settings, secrets_file


def test_no_router_is_built_in():
    with pytest.raises(AdaposeError, match="No router is set"):
        find_router()


@pytest.mark.parametrize("content", [b'router = "rx:99"\n', b'\xef\xbb\xbfrouter = "rx:99"\r\ncamera = 0\r\n'])
def test_the_router_comes_from_the_settings_unless_one_is_given(content):
    Path("adapose.toml").write_bytes(content)
    assert find_router() == RouterAddress("rx", 99)
    assert find_router("other") == RouterAddress("other", 5577)


def test_a_token_goes_only_to_its_own_router():
    secrets_file().parent.mkdir(parents=True)
    secrets_file().write_text('[link_tokens]\n"rx" = "secret"')
    assert (find_router("rx:1").token, find_router("other").token) == ("secret", "")
    assert "secret" not in repr(find_router("rx"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"router = rx", "not valid TOML"), (b'ruoter = "rx"', "ruoter"), ('router = "rx"'.encode("utf-16"), "UTF-8")],
)
def test_bad_settings_are_explained(content, cause):
    Path("adapose.toml").write_bytes(content)
    with pytest.raises(AdaposeError, match=cause):
        find_router()


@pytest.mark.parametrize("text", ["tcp://rx", "rx:port", "rx:0", "rx:70000", "a b", "*"])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(AdaposeError, match="not a router address"):
        find_router(text)


def test_a_country_in_small_letters_and_quoted_numbers_mean_the_same():
    Path("adapose.toml").write_text('[sensing]\nid = "3fa91c07"\ncountry = "de"\nchannel = "40"\nrate_hz = "500"')
    assert dict(load_settings().sensing) == {"id": "3fa91c07", "country": "DE", "channel": 40, "rate_hz": 500}


def test_the_default_rate_is_250():
    Path("adapose.toml").write_text('[sensing]\nid = "3fa91c07"\ncountry = "DE"')
    assert load_settings().sensing.rate_hz == 250
