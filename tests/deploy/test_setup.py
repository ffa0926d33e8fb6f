import socket
import struct
from ipaddress import IPv4Address
from itertools import count
from pathlib import Path

import pytest

from adapose.deploy import control
from adapose.deploy.login import LoginRefusedError, log_in, log_in_with
from adapose.deploy.provisioning import set_up
from adapose.deploy.shell import ConnectionLostError, Shell
from adapose.errors import AdaposeError
from adapose.settings import load_secrets, load_settings, secrets_file
from support.agent import answers, wait_until
from support.commands import adapose, refusal, run
from support.network import own_network
from support.router import FIRST_ADDRESS, LAPTOP, ip

RECEIVER, TRANSMITTER = "192.0.2.2", "192.0.2.3"
RATE_FILE = "sys/kernel/debug/ieee80211/phy1/rc/fixed_rate_idx"


def assert_is_closed_to_strangers_and_open_to_us(host):
    with pytest.raises(LoginRefusedError):
        log_in_with(host, None, host_key=None)
    secrets = load_secrets()
    log_in_with(host, secrets.root_passwords[secrets.host_keys[host]], host_key=secrets.host_keys[host]).close()


def test_two_fresh_routers_become_a_pair_and_a_second_run_changes_nothing(new_router):
    Path("adapose.toml").write_text("camera = 1  # the one on the shelf\n")
    with new_router("first") as transmitter:
        command = "router", "setup", "transmitter", "--at", FIRST_ADDRESS, "--rate", 500
        assert run(*command, stdin="de\n").returncode == 0
        assert transmitter.read(RATE_FILE) == "60"
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as air:
            air.bind(("air", 0x88B5))
            air.settimeout(10)
            destination, rate_hz = struct.unpack(">6s20xH", air.recv(100))
        with log_in(TRANSMITTER) as shell:
            transmitter.write(RATE_FILE, "4294967295")
            shell.run("wifi")
        assert transmitter.read(RATE_FILE) == "60"

    # Also at the first address, with another host key.
    with new_router("second", is_current=True) as receiver:
        assert LAPTOP in adapose("router", "setup", "receiver", "--at", FIRST_ADDRESS)
        assert_is_closed_to_strangers_and_open_to_us(RECEIVER)
        assert not list(receiver.root.glob("tmp/*-is-running"))
        with log_in(RECEIVER) as shell:
            assert "inet" not in shell.run("ifconfig csi0")

        local_files = Path("adapose.toml"), *secrets_file().parent.iterdir()
        before = receiver.stored_files(), receiver.read("board/log"), [file.stat().st_mtime_ns for file in local_files]
        for where in ["--at", FIRST_ADDRESS], []:
            assert "Nothing needed changing" in adapose("router", "setup", "receiver", *where)
        assert before == (
            receiver.stored_files(),
            receiver.read("board/log"),
            [file.stat().st_mtime_ns for file in local_files],
        )

    settings, rx, tx = load_settings(), receiver.uci(), transmitter.uci()
    assert (settings.router, settings.transmitter, rate_hz) == (RECEIVER, TRANSMITTER, 500)
    assert "the one on the shelf" in Path("adapose.toml").read_text()
    assert destination.hex(":") == rx["wireless.adapose.macaddr"] == tx["wireless.adapose.bssid"]
    assert rx["wireless.adapose.maclist"] == tx["wireless.adapose.macaddr"]
    assert rx["wireless.adapose.ssid"] == tx["wireless.adapose.ssid"]
    assert (rx["wireless.adapose.mode"], tx["wireless.adapose.mode"]) == ("ap", "sta")
    assert (tx["wireless.radio1.txantenna"], rx["wireless.radio1.rxantenna"]) == ("1", "7")
    assert tx["wireless.radio1.rxantenna"].isdecimal()  # or `iw` ignores the other mask too
    for config in rx, tx:
        radio = {name.split(".")[2]: value for name, value in config.items() if name.startswith("wireless.radio1.")}
        assert radio.items() >= {"country": "DE", "htmode": "HT40", "rx_stbc": "0", "disabled": "0"}.items()
        assert config["wireless.@wifi-iface[1].disabled"] == config["dhcp.lan.ignore"] == "1"
        assert {name: value for name, value in config.items() if name.startswith("network.sensing.")} == {
            "network.sensing.proto": "none",
            "network.sensing.ipv6": "0",
        }
        assert (config["firewall.sensing.input"], config["dhcp.lan.ra"]) == ("DROP", "disabled")
    assert receiver.read("etc/adapose/token") == load_secrets().link_tokens[RECEIVER]
    for file in receiver.root / "etc/adapose/token", *secrets_file().parent.iterdir():
        assert file.stat().st_mode & 0o077 == 0


def test_a_run_that_is_cut_after_any_change_can_be_repeated(new_router, monkeypatch):
    """Each run is cut right after the first change that no earlier run has made."""
    execute, made = Shell.execute, set()

    def cutting(shell, command, *arguments):
        result = execute(shell, command, *arguments)
        words = "ifconfig br-lan:new 192", "cat >", "mv ", "passwd", "touch", "able", "sh -e", "reboot"
        if any(word in command for word in words) and "enabled" not in command and command not in made:
            made.add(command)
            shell.close()
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(Shell, "execute", cutting)
    with new_router() as router:
        for attempt in count():
            assert attempt < 40
            try:
                set_up("receiver", FIRST_ADDRESS, country="DE")
                break
            except (KeyboardInterrupt, ConnectionLostError):
                wait_until(lambda: answers(RECEIVER if "sync; reboot" in made else FIRST_ADDRESS, 22))
        assert attempt > 15
        assert_is_closed_to_strangers_and_open_to_us(RECEIVER)
        wait_until(lambda: answers(RECEIVER, 5577))
    assert router.read("etc/adapose/token") == load_secrets().link_tokens[RECEIVER]
    assert not list(router.root.glob("etc/**/*.partial"))
    assert FIRST_ADDRESS not in load_secrets().host_keys


def test_nothing_changes_until_the_laptop_could_reach_the_router_afterwards(new_router):
    elsewhere = IPv4Address("198.51.100.2")
    with new_router() as router:
        before = router.stored_files()
        with pytest.raises(AdaposeError, match="cannot reach"):
            set_up("receiver", FIRST_ADDRESS, country="DE", address=elsewhere)
        ip(f"route add 198.51.100.0/24 via {FIRST_ADDRESS}")  # which works only until the router moves
        with pytest.raises(AdaposeError, match="cannot reach"):
            set_up("receiver", FIRST_ADDRESS, country="DE", address=elsewhere)
        ip("route delete 198.51.100.0/24")
        with pytest.raises(AdaposeError, match="laptop's address"):
            set_up("receiver", FIRST_ADDRESS, country="DE", address=IPv4Address(LAPTOP))
        router.write("tmp/dhcp.leases", f"1700000000 02:00:00:00:00:10 {LAPTOP} laptop *\n")
        with pytest.raises(AdaposeError, match="DHCP server"):
            set_up("receiver", FIRST_ADDRESS, country="DE")
        assert router.stored_files() == before

        ip("address add 198.51.100.10/24 dev cable")
        assert set_up("receiver", FIRST_ADDRESS, country="DE", address=elsewhere).laptop_address == "198.51.100.10"
    assert router.address == str(elsewhere)


def test_a_router_keeps_its_pair_in_a_new_folder_and_its_role_unless_told(new_router):
    with new_router() as router:
        set_up("receiver", FIRST_ADDRESS, country="DE")
        pair = load_settings().sensing.id
        Path("adapose.toml").unlink()
        assert not set_up("receiver", RECEIVER, country="DE", rate_hz=200).changes
        assert load_settings().sensing.id == pair
        with pytest.raises(AdaposeError, match="--repurpose"):
            set_up("transmitter", RECEIVER)
        set_up("transmitter", RECEIVER, repurpose=True)
        assert "is the transmitter" in run("router", "doctor", "--router", TRANSMITTER).stdout
    assert (router.address, load_settings().router) == (TRANSMITTER, None)


def test_a_new_pair_sends_250_probes_a_second_and_an_earlier_one_keeps_its_rate(new_router):
    with new_router("first") as transmitter:
        set_up("transmitter", FIRST_ADDRESS, country="DE")
        settings = transmitter.read("etc/adapose/settings")
        assert "rate_hz=250" in settings
        assert "rate_hz = 250" in Path("adapose.toml").read_text()
        transmitter.write("etc/adapose/settings", settings.replace("=250", "=1000") + "\n")

        # In a new folder, even if the receiver, which does not know the rate, is set up first.
        pair = load_settings().sensing.id
        Path("adapose.toml").write_text(f'[sensing]\nid = "{pair}"\ncountry = "DE"\n')
        with own_network(), new_router("second"):
            set_up("receiver", FIRST_ADDRESS)
        assert not set_up("transmitter", TRANSMITTER).changes
    assert load_settings().sensing.rate_hz == 1000


def test_the_password_stays_blank_if_the_key_does_not_work(new_router):
    router = new_router()
    (router.root / "root/.ssh").unlink()
    with router, pytest.raises(AdaposeError, match="does not accept the new key"):
        set_up("receiver", FIRST_ADDRESS, country="DE")
    assert router.read("etc/shadow").startswith("root::")


def test_a_router_without_the_driver_is_sent_to_flash(new_router):
    router = new_router()
    router.write("board/no-driver")
    with router, pytest.raises(AdaposeError, match="router flash"):
        set_up("receiver", FIRST_ADDRESS, country="DE")


def test_a_changed_host_key_stops_everything_until_it_is_trusted(new_router):
    with new_router("first"):
        log_in(FIRST_ADDRESS).close()
    with new_router("second") as other:
        assert "--trust-new-key" in refusal("router", "setup", "receiver", "--at", FIRST_ADDRESS, "--country", "DE")
        assert "uth succeeded" not in other.read("tmp/log")
        log_in(FIRST_ADDRESS, trust_new_key=True).close()
        with pytest.raises(AdaposeError, match="not been set up"):
            control.start(FIRST_ADDRESS)


@pytest.mark.usefixtures("own_network")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--country Germany", "country"),
        ("--country uk", "GB"),
        ("--country DE --channel 100", "36, 40"),
        ("--country DE --rate 9000", "2000"),
        ("--country DE", "--at"),
        ("--country DE --at ssh://x", "not a router address"),
        ("", "needs an answer"),
    ],
)
def test_bad_options_are_explained(options, cause):
    assert cause in refusal("router", "setup", "receiver", *options.split())
