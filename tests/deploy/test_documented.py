import io
import shutil

import pytest

from adapose.cache import cache_path
from adapose.cli.main import app
from adapose.deploy import advice
from support.documents import ROOT, commands_in
from support.router import FIRST_ADDRESS


@pytest.mark.parametrize(("page", "address"), [("README.md", "192.0.2.2"), ("docs/hardware.md", "192.0.2.3")])
def test_the_documented_commands_flash_and_set_up_a_router(page, address, new_router, published, monkeypatch, tmp_path):
    monkeypatch.setenv(
        "ADAPOSE_CACHE",
        str(
            shutil.copytree(cache_path(""), tmp_path / "cache", ignore=shutil.ignore_patterns("*.onnx", "*.jpg", ".*"))
        ),
    )
    shutil.copy(published, cache_path("wdr4300-csi-sysupgrade.bin"))
    documented_address = advice.FACTORY_ADDRESS
    monkeypatch.setattr(advice, "FACTORY_ADDRESS", FIRST_ADDRESS)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nDE\n"))
    router = new_router()
    router.write("board/no-driver")
    with router:
        for words in commands_in(ROOT / page):
            if words[0] == "router":
                app([word.replace(documented_address, FIRST_ADDRESS) for word in words])
        assert (len(router.flashes()), router.address) == (1, address)
