"""A router to log in to: real Dropbear, real BusyBox and the MIPS agent in a chroot, behind a cable of its own.

`openwrt/` fakes what Debian does not have. The test must be in a network namespace of its own, which is the laptop.
"""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from .agent import answers, wait_until
from .driver import FakeDriver
from .firmware import make_image

FIRST_ADDRESS, LAPTOP = "192.0.2.1", "192.0.2.10"
_BOOT_FOR_EVER = """
    mount --bind /dev/null "$0/dev/null" && mount --bind /dev/urandom "$0/dev/urandom"
    mount --bind "$(command -v qemu-mips-static)" "$0/board/adapose-agent"
    echo ready && read -r go
    while :; do unshare --pid --kill-child --mount-proc="$0/proc" chroot "$0" /sbin/init; sleep 0.3; done
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Router:
    """Change its files through `write` before entering, which powers it on."""

    def __init__(self, root, dropbear):
        self.root = Path(shutil.copytree(Path(__file__).with_name("openwrt"), root.resolve()))
        for folder in "board", "dev", "etc/dropbear", "etc/rc.d", "overlay", "proc", "root", "tmp", "usr/sbin":
            (self.root / folder).mkdir(mode=0o755, parents=True, exist_ok=True)
        self._install(shutil.which("busybox"), "bin/busybox")
        self._install(dropbear, "board/dropbear")
        self._install(shutil.which("dropbearkey"), "board/dropbearkey")
        shutil.copy(self.root / "etc/init.d/dnsmasq", self.root / "etc/init.d/odhcpd")
        for service in "dnsmasq", "odhcpd":
            (self.root / f"etc/rc.d/S60{service}").symlink_to(f"../init.d/{service}")
        (self.root / "bin/gzip").symlink_to("busybox")
        (self.root / "root/.ssh").symlink_to("/etc/dropbear")  # where OpenWrt's Dropbear looks
        files = {
            "etc/passwd": "root:x:0:0:root:/root:/bin/sh\n",
            "etc/shadow": "root::0:0:99999:7:::\n",
            "etc/group": "root:x:0:\n",
            "etc/shells": "/bin/sh\n",
            "board/sysinfo/model": "TP-Link TL-WDR4300 v1\n",
            "board/sysinfo/board_name": "tl-wdr4300\n",
            "sys/class/net/br-lan/address": "02:00:00:00:aa:01\n",
            "board/width": "40",
            "board/bitrate": "13.5 MBit/s MCS 0 40MHz",
            "dev/mtd2": make_image(marker=b"old"),
            "dev/mtd3": os.urandom(65536),
            **{
                f"sys/class/mtd/mtd{n}/name": f"{name}\n"
                for n, name in enumerate(["u-boot", "kernel", "firmware", "art"])
            },
            **{f"sys/kernel/debug/ieee80211/phy{n}/rc/fixed_rate_idx": "" for n in (0, 1)},
            **dict.fromkeys(["dev/null", "dev/urandom", "board/adapose-agent", "board/log"], ""),
        }
        for path, content in files.items():
            self.write(path, content)
        shutil.copytree(self.root / "etc", self.root / "rom/etc", symlinks=True)
        os.mkfifo(self.root / "board/buttons")
        self.driver = FakeDriver(self.root / "board/driver")

    def __enter__(self):
        command = ["unshare", "--net", "--mount", "sh", "-c", _BOOT_FOR_EVER, self.root]
        self._power = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        assert self._power.stdout.readline() == b"ready\n"
        for ours, theirs in ("cable", "eth0.1"), ("air", "csi0"):
            ip(f"link add name {ours} type veth peer name {theirs} netns {self._power.pid}")
            ip(f"link set {ours} up")
        ip(f"address add {LAPTOP}/24 dev cable")
        self._power.stdin.close()
        if (self.root / "board/no-ssh").exists():
            wait_until(lambda: list(self.root.glob("etc/dropbear/*key")))
        else:
            wait_until(lambda: answers(self.address, 22))
        return self

    def __exit__(self, *exception):
        for link in "cable", "air":
            ip(f"link delete {link}")
        os.killpg(self._power.pid, signal.SIGKILL)
        self._power.wait()
        self._power.stdout.close()
        self.driver.__exit__()

    @property
    def address(self):
        return self.uci()["network.lan.ipaddr"]

    def uci(self):
        lines = [line for file in (self.root / "etc/config").iterdir() for line in file.read_text().splitlines()]
        return {name: value.strip("'") for name, value in (line.split("=", 1) for line in lines)}

    def read(self, path):
        return (self.root / path).read_text().strip()

    def write(self, path, content=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def press(self, button, seconds=0):
        """Hold a button and let go. For the wireless switch, "rfkill", that is on and then off."""
        log = self.read("board/log")
        self.write("board/buttons", f"{button} pressed 600\n{button} released {seconds}\n")
        wait_until(lambda: re.search("released|boot", self.read("board/log").removeprefix(log)))

    def restart_in_failsafe_mode(self):
        boots = self.boots()
        self.write("board/button-pressed-at-boot")
        self.write("board/buttons", "power\n")
        wait_until(lambda: self.boots() > boots and answers(FIRST_ADDRESS, 22))

    def boots(self):
        return self.read("board/log").splitlines().count("boot")

    def stored_files(self):
        """Everything in its flash, with when it was written."""
        files = (
            file
            for folder in ("etc", "usr", "dev/mtd2")
            for file in [self.root / folder, *(self.root / folder).rglob("*")]
        )
        return {file: file.lstat().st_mtime_ns for file in files if not file.is_dir()}

    def flashes(self):
        return [line for line in self.read("board/log").splitlines() if re.match("sysupgrade -[nF]", line)]

    def _install(self, program, path):
        shutil.copy(program, self.root / path)
        for library in re.findall(r"/\S+", subprocess.run(["ldd", program], capture_output=True, text=True).stdout):
            self.write(library.lstrip("/"), Path(library).read_bytes())
            (self.root / library.lstrip("/")).chmod(0o755)
