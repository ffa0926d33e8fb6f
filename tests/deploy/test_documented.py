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


@pytest.mark.parametrize("name", ["STOCK_FIRMWARE", "OLD_OPENWRT", "LOST_PASSWORD"])
def test_the_hardware_page_has_the_steps_that_the_commands_print(name):
    page = (ROOT / "docs/hardware.md").read_text()
    assert " ".join(getattr(advice, name).split()) in " ".join(page.split())


def test_the_first_flash_names_the_us_lock_before_the_upload_and_ends_in_the_routers_range():
    steps = advice.STOCK_FIRMWARE
    order = "router image", "192.168.0.66", "region lock", "Firmware Upgrade", "TFTP", "192.168.1.10", "router setup"
    assert sorted(order, key=steps.index) == list(order)
