import hashlib
import shutil
from pathlib import Path

import pytest

from adapose.deploy import image, login
from support.firmware import make_image
from support.router import Router

BUILD = Path(__file__).parents[2] / "build"


@pytest.fixture
def new_router(own_network, mips_agent, tmp_path, monkeypatch):
    """Makes routers that are not powered on yet. By default their Dropbear, like the firmware's, has only ssh-rsa."""
    if not (shutil.which("dropbearkey") and shutil.which("busybox")):
        pytest.skip("Debian's dropbear-bin and busybox-static are not installed")
    if not (BUILD / "dropbear-new").exists():
        pytest.skip("run .ci/dropbears to build the SSH servers of old and new firmware")
    monkeypatch.setattr(login, "CONNECT_TIMEOUT_S", 1)
    monkeypatch.setattr(login, "RESTART_TIMEOUT_S", 40)

    def make(name="router", *, is_current=False):
        return Router(tmp_path / name, BUILD / ("dropbear-new" if is_current else "dropbear-old"))

    return make


@pytest.fixture
def published(monkeypatch):
    """A made-up image that stands in for the published one, which is not ours to ship."""
    path = Path("csi.bin")
    path.write_bytes(make_image())
    monkeypatch.setitem(image.PUBLISHED_SHA256, "sysupgrade", hashlib.sha256(path.read_bytes()).hexdigest())
    return path
