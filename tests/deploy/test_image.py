import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adapose.deploy import image
from adapose.deploy.image import check_image, published_image
from adapose.errors import AdaposeError
from support.firmware import make_image

GOOD = make_image()


def check_trusting_its_sha256(data):
    Path("own.bin").write_bytes(data)
    return check_image(Path("own.bin"), hashlib.sha256(data).hexdigest().upper())


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPOSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        monkeypatch.setattr(image, "PUBLISHED_URL", f"http://127.0.0.1:{server.server_port}/{{kind}}.bin")
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield tmp_path / "site"
        server.shutdown()


def test_only_the_published_image_passes_without_a_checksum(published):
    assert check_image(published).is_published
    assert not check_trusting_its_sha256(make_image(size=200_000)).is_published
    with pytest.raises(AdaposeError, match="published SHA-256"):
        check_image(Path("own.bin"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a TP-Link"),
        (b"<!DOCTYPE html>" * 99, "not a TP-Link"),
        (make_image(hardware_id=0x36000001), "hardware 0x36000001"),
        (make_image(boot_bytes=0x20000), "boot loader"),
        (make_image(size=0x7C0001), "larger"),
        (GOOD[:250_000], "cut short"),
        (GOOD + b"\n", "MD5"),
    ],
    ids=["empty", "web page", "WDR3600", "boot loader", "too large", "cut", "added to"],
)
def test_a_wrong_image_is_refused_even_with_its_own_sha256(data, cause):
    with pytest.raises(AdaposeError, match=cause):
        check_trusting_its_sha256(data)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 511) | st.integers(0, len(GOOD) - 1), st.integers(1, 255))
def test_any_changed_byte_is_noticed(position, flip):
    data = bytearray(GOOD)
    data[position] ^= flip
    with pytest.raises(AdaposeError):
        check_trusting_its_sha256(data)


@pytest.mark.usefixtures("published")
def test_a_download_is_checked_before_it_is_cached_and_then_reused(web):
    with pytest.raises(AdaposeError, match=r"not download.*--image"):
        published_image("sysupgrade")
    (web / "sysupgrade.bin").write_bytes(GOOD[:-1])
    with pytest.raises(AdaposeError, match="published SHA-256"):
        published_image("sysupgrade")
    assert not list(Path("cache").iterdir())
    (web / "sysupgrade.bin").write_bytes(GOOD)
    published_image("sysupgrade")
    (web / "sysupgrade.bin").unlink()
    assert published_image("sysupgrade").read_bytes() == GOOD
