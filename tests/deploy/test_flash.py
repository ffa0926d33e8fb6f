import hashlib
import signal
import tarfile
from functools import partial
from pathlib import Path

import pytest

from adapose.deploy import flashing, login
from adapose.deploy.login import log_in
from adapose.deploy.memory import login_key
from adapose.deploy.shell import Shell
from adapose.errors import AdaposeError
from adapose.settings import load_secrets
from support.agent import wait_until
from support.commands import adapose, refusal, started
from support.firmware import make_image
from support.router import FIRST_ADDRESS

PASSWORD_HASH = "$1$saltsalt$qjXMvbEw8oaL.CzflDtaK/"  # of "password"


@pytest.fixture
def flash(published):
    return partial(
        flashing.flash, host=FIRST_ADDRESS, returns_at=FIRST_ADDRESS, image_file=published, confirm=lambda plan: True
    )


@pytest.fixture
def plain(new_router):
    """Old OpenWrt without the CSI driver."""
    router = new_router()
    router.write("board/no-driver")
    return router


@pytest.fixture
def second_hand(new_router):
    """Current OpenWrt, with its last owner's address and password. The first router has been set up already."""
    login_key()
    router = new_router(is_current=True)
    router.write("board/no-driver")
    router.write("board/sysinfo/board_name", "tplink,tl-wdr4300-v1\n")
    router.write("etc/shadow", f"root:{PASSWORD_HASH}:0:0:99999:7:::\n")
    router.write("etc/config/network", router.read("etc/config/network").replace(FIRST_ADDRESS, "192.0.2.77") + "\n")
    return router


def test_the_command_backs_up_flashes_and_pins_the_new_host_key(plain, published):
    sha256 = hashlib.sha256(published.read_bytes()).hexdigest()
    command = "router", "flash", "--at", FIRST_ADDRESS, "--returns-at", FIRST_ADDRESS
    with plain:
        before = plain.stored_files()
        assert "sysupgrade -n" in adapose(*command, "--image", published, "--sha256", sha256, "--dry-run")
        assert (plain.stored_files(), plain.read("board/log")) == (before, "boot")
        old_key = load_secrets().host_keys[FIRST_ADDRESS]

        assert "has the CSI firmware" in adapose(*command, "--image", published, "--sha256", sha256, "--yes")
        assert "already" in adapose(*command)
    assert plain.flashes() == [f"sysupgrade -n {flashing.UPLOAD}"]
    assert (plain.root / "dev/mtd2").read_bytes() == published.read_bytes()
    assert load_secrets().host_keys[FIRST_ADDRESS] != old_key
    (backup,) = Path("router-backups").iterdir()
    assert (backup / "art.bin").read_bytes() == (plain.root / "dev/mtd3").read_bytes()
    with tarfile.open(backup / "settings.tar.gz") as archive:
        assert "etc/config/wireless" in archive.getnames()


def test_current_openwrt_is_forced_but_only_with_the_published_image(second_hand, flash):
    flash = partial(flash, host="192.0.2.77", ask_password=lambda question: "password")
    Path("own.bin").write_bytes(own := make_image(size=200_000))
    with second_hand:
        with pytest.raises(AdaposeError, match="forces only the published"):
            flash(image_file=Path("own.bin"), sha256=hashlib.sha256(own).hexdigest())
        with pytest.raises(AdaposeError, match="--returns-at"):
            flash(returns_at=None)
        assert not second_hand.flashes()
        flash()
        log_in(FIRST_ADDRESS).close()
    assert second_hand.flashes() == [f"sysupgrade -F -n {flashing.UPLOAD}"]
    assert list(load_secrets().host_keys) == [FIRST_ADDRESS]


def test_a_damaged_image_or_upload_or_a_no_never_reaches_sysupgrade(plain, flash, published, monkeypatch):
    Path("cut.bin").write_bytes(published.read_bytes()[:200_000])
    with plain:
        with pytest.raises(AdaposeError, match="cut short"):
            flash(image_file=Path("cut.bin"))
        with pytest.raises(AdaposeError, match="Not confirmed"):
            flash(confirm=lambda plan: False, backups=Path("first"))
        execute = Shell.execute
        monkeypatch.setattr(Shell, "execute", lambda shell, command, stdin=b"": execute(shell, command, stdin[:-1]))
        with pytest.raises(AdaposeError, match="damaged on its way"):
            flash()
        assert not list(plain.root.glob("tmp/adapose*"))
    assert not plain.flashes()


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("board/sysinfo/model", "TP-Link TL-WDR3600 v1", "WDR3600"),
        ("dev/mtd2", make_image(hardware_id=0x43008001), "0x43008001"),
        ("sys/class/mtd/mtd3/name", "data\n", "unknown layout"),
    ],
    ids=["two antennas", "Israeli model", "layout"],
)
def test_another_board_is_refused(plain, flash, path, content, cause):
    plain.write(path, content)
    with plain, pytest.raises(AdaposeError, match=cause):
        flash()
    assert plain.read("board/log") == "boot"


def test_an_image_without_the_driver_is_not_called_a_success(plain, flash):
    Path("own.bin").write_bytes(own := make_image(marker=b"plain"))
    with plain, pytest.raises(AdaposeError, match="without the CSI driver"):
        flash(image_file=Path("own.bin"), sha256=hashlib.sha256(own).hexdigest())


def test_ctrl_c_in_the_middle_of_a_flash_does_not_stop_the_router(plain, published):
    plain.write("board/slow-flash")
    where = "--at", FIRST_ADDRESS, "--returns-at", FIRST_ADDRESS
    image = "--image", published, "--sha256", hashlib.sha256(published.read_bytes()).hexdigest()
    with plain, started("router", "flash", *where, *image, "--yes") as process:
        wait_until(lambda: (plain.root / "dev/mtd2").stat().st_size == 128 << 10)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 1
        wait_until(lambda: plain.read("board/log").count("boot") == 2)
    assert (plain.root / "dev/mtd2").read_bytes() == published.read_bytes()


def test_a_flash_that_fails_is_reported_with_its_words(plain, flash, monkeypatch):
    monkeypatch.setattr(login, "RESTART_TIMEOUT_S", 3)
    plain.write("board/flash-fails")
    with plain, pytest.raises(AdaposeError, match=r"(?s)did not come back.*Could not open mtd"):
        flash()


def test_stock_firmware_gets_the_steps_and_the_region_lock(plain):
    plain.write("board/no-ssh")
    with plain:
        message = refusal("router", "flash", "--at", FIRST_ADDRESS)
    assert all(words in message for words in ("Firmware Upgrade", "region lock", "wdr4300v1_tp_recovery.bin"))


def test_a_lost_password_gets_the_steps_however_often_it_is_tried(second_hand, flash):
    with second_hand:
        for _ in range(7):
            with pytest.raises(AdaposeError, match="jffs2reset"):
                flash(host="192.0.2.77", ask_password=lambda question: "guess")
