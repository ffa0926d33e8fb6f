import sys
from ipaddress import IPv4Address
from pathlib import Path

from cyclopts import App
from rich.prompt import Confirm, Prompt
from rich.text import Text

from adapose.cli.reports import print_findings, print_rows
from adapose.cli.terminal import say
from adapose.deploy import control, flashing, provisioning
from adapose.deploy.configuration import NETMASK, Role, other_role
from adapose.deploy.doctor import diagnose
from adapose.deploy.image import Kind, published_image
from adapose.errors import AdaposeError
from adapose.link.address import find_router, parse_host
from adapose.link.quality import describe_levels, describe_rate, find_faults
from adapose.link.survey import survey
from adapose.outputs import new_file
from adapose.progress import stderr
from adapose.router.build import build_agent
from adapose.settings import load_settings, secrets_file

app = App(name="router")


@app.command(sort_key=0)
def flash(
    *,
    at: str,
    image: Path | None = None,
    sha256: str | None = None,
    returns_at: str | None = None,
    dry_run: bool = False,
    yes: bool = False,
    again: bool = False,
    trust_new_key: bool = False,
) -> None:
    """Put the CSI firmware on a router that runs OpenWrt.

    Args:
        at: The router's address now. OpenWrt starts out at 192.168.1.1.
        image: A sysupgrade image. Default: download the published one.
        sha256: The checksum of --image, if it is a build of your own.
        returns_at: Where to wait for the router afterwards, if it is not at 192.168.1.1 now.
        dry_run: Check the router and the image, and change nothing.
        yes: Do not ask before flashing.
        again: Flash even if the router has the CSI firmware.
        trust_new_key: Accept that the router at this address was reset or swapped.
    """
    if sha256 and not image:
        raise AdaposeError("--sha256 is the checksum of a file of your own. Give that with --image.")
    outcome = flashing.flash(
        parse_host(at),
        confirm=lambda question: yes or Confirm.ask(Text(question), console=stderr, default=False),
        image_file=image,
        sha256=sha256,
        returns_at=returns_at and parse_host(returns_at),
        dry_run=dry_run,
        again=again,
        ask_password=_ask_password,
        trust_new_key=trust_new_key,
    )
    say(outcome)


@app.command(sort_key=1)
def setup(
    role: Role,
    /,
    *,
    at: str | None = None,
    address: IPv4Address | None = None,
    country: str | None = None,
    channel: int | None = None,
    rate: int | None = None,
    repurpose: bool = False,
    trust_new_key: bool = False,
) -> None:
    """Make a flashed router the transmitter or the receiver. It is safe to repeat.

    Args:
        role: What this router is to be.
        at: Its address now. A freshly flashed router is at 192.168.1.1. Default: from adapose.toml.
        address: The address to give it. Default: the same range, ending in 2 (receiver) or 3 (transmitter).
        country: Two letters, such as DE. It decides the legal channels and power. Asked for if not known.
        channel: 36, 40, 44, 48, 149, 153, 157 or 161, if your country allows it; the receiver sets it. Default: as
            before, or 36.
        rate: Probes a second, 50 to 2000; the transmitter uses it. The paper's networks need 1000. Default: as before,
            or 250.
        repurpose: Accept that the router was set up for another role or pair.
        trust_new_key: Accept that the router at this address was reset or swapped.
    """
    if country is None and load_settings().sensing is None:
        country = Prompt.ask("In which country are the routers? Two letters, such as DE or US", console=stderr)
    outcome = provisioning.set_up(
        role,
        at and parse_host(at),
        address=address,
        country=country,
        channel=channel,
        rate_hz=rate,
        repurpose=repurpose,
        ask_password=_ask_password,
        trust_new_key=trust_new_key,
    )
    changes = f"Changed: {', '.join(outcome.changes)}." if outcome.changes else "Nothing needed changing."
    say(f"The {role} is at {outcome.address}. {changes}")
    say(f"It gives out no addresses, so keep the laptop's fixed at {outcome.laptop_address}, mask {NETMASK}.")
    say(f"The login key, and the root password if set-up made one, are in {secrets_file().parent}.")
    if provisioning.remembered_host(other_role(role)):
        say("Next: power both routers, connect the laptop to the receiver, and run `adapose router doctor`.")
    else:
        say(f"Next: move the cable to the other router, and run `adapose router setup {other_role(role)} --at ...`.")


@app.command(sort_key=2)
def doctor(*, router: str | None = None) -> None:
    """Check everything from the cable to the clock, and name the first thing that is wrong.

    Args:
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
    """
    if not print_findings(diagnose(find_router(router))):
        sys.exit(1)
    say("The routers are ready to record.")


@app.command(sort_key=3)
def status(*, router: str | None = None) -> None:
    """Listen to the receiver for two seconds, say what arrives, and judge the link.

    Args:
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
    """
    found = survey(find_router(router))
    rows = {
        "Source": found.source,
        "Packets": f"{describe_rate(found)} a second, jitter {found.jitter_ms:.2f} ms",
        "Shapes": ", ".join(f"{count} of {shape}" for shape, count in found.records.shapes().most_common()),
        "RSSI, dB": describe_levels(found.rssi_db),
        "Lost in the air or kernel": f"{found.share_lost_before_router:.1%}",
        "Lost after the router": str(found.lost_after_router),
        "Set aside by the router": ", ".join(f"{count} {cause}" for cause, count in found.set_aside.items()),
        "Clock error": f"at most {found.clock_error_ms:.2f} ms",
        "Verdict": "\n".join(map(str, find_faults(found))) or "The link is good.",
    }
    print_rows({name: value or "none" for name, value in rows.items()})


@app.command(sort_key=4)
def start(*, router: str | None = None) -> None:
    """Turn the sensing link and the agent on.

    Args:
        router: The receiver. Default: from adapose.toml.
    """
    control.start(find_router(router).host)
    say("Started. The transmitter joins within half a minute; `adapose router status` shows it.")


@app.command(sort_key=5)
def stop(*, router: str | None = None) -> None:
    """Turn the sensing link and the agent off, until `start` or the next power-on.

    Args:
        router: The receiver. Default: from adapose.toml.
    """
    control.stop(find_router(router).host)
    say("Stopped. With no receiver to join, the transmitter sends no probes.")


@app.command(sort_key=6)
def image(*, out: Path, kind: Kind = "factory", overwrite: bool = False) -> None:
    """Download and check the published CSI firmware.

    Args:
        out: The file to write.
        kind: factory for TP-Link's own web page or TFTP; sysupgrade for `flash --image`.
        overwrite: Replace the file if it exists.
    """
    with new_file(out, overwrite=overwrite) as draft:
        draft.write_bytes(published_image(kind).read_bytes())
    say(out)


@app.command(sort_key=7)
def build(*, out: Path, overwrite: bool = False) -> None:
    """Compile the router's agent. `setup` does this by itself.

    Args:
        out: The file to write: a static MIPS program.
        overwrite: Replace the file if it exists.
    """
    with new_file(out, overwrite=overwrite) as draft:
        draft.write_bytes(build_agent().read_bytes())
        draft.chmod(0o755)
    say(out)


def _ask_password(question: str) -> str:
    try:
        return Prompt.ask(Text(question), console=stderr, password=True)
    except EOFError:
        return ""  # refused like any wrong password, which brings the steps for a lost one
