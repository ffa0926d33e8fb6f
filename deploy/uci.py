"""OpenWrt's settings, as flat names: `package.section` has a type, and `package.section.option` a value."""

import re
import shlex
from collections.abc import Mapping

from adapose.deploy.shell import Shell

# The order of committing. The network is last, so that an interruption leaves the router where it was.
PACKAGES = ("firewall", "wireless", "dhcp", "network")

Config = Mapping[str, str]


def read(shell: Shell) -> Config:
    """What is saved. Edits that an interrupted run left half-staged are dropped."""
    shown = shell.run(" && ".join(f"uci revert {package} && uci show {package}" for package in PACKAGES))
    lines = re.findall(r"^([\w.@\[\]-]+)=(.*)$", shown, re.MULTILINE)
    return {name: value.removeprefix("'").removesuffix("'").replace("'\\''", "'") for name, value in lines}


def sections(config: Config, package: str, section_type: str) -> list[str]:
    return [
        name for name, value in config.items() if re.fullmatch(rf"{package}\.[^.]+", name) and value == section_type
    ]


def differences(config: Config, wanted: Config) -> Config:
    """An empty value stands for an option that must not be there, as it does in `uci set`."""
    return {name: value for name, value in wanted.items() if config.get(name, "") != value}


def write(shell: Shell, changes: Config) -> None:
    """Nothing is committed unless every edit is accepted. `uci batch` would report success whatever happened."""
    edits = [f"uci set {shlex.quote(f'{name}={value}')}" for name, value in changes.items()]
    commits = [f"uci commit {package}" for package in PACKAGES]
    # In braces, so that a script that is cut off on its way does not run at all.
    shell.run("sh -e", "\n".join(["{", *edits, *commits, "}", ""]).encode())
