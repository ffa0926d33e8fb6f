"""Running the router's agent, and listening to it."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from adapose.link.address import RouterAddress
from adapose.link.protocol import Batch
from adapose.settings import secrets_file

from .driver import TRANSMITTER, FakeDriver

TOKEN = "right token"


@contextmanager
def receiving(program, options=("--peer", TRANSMITTER), port=0, slots=256, earlier_records=()):
    """Yields a receiver on loopback, once it takes records: its `process`, `driver` and `address`."""
    with socket.create_server(("127.0.0.1", port)) as free:
        address = RouterAddress("127.0.0.1", free.getsockname()[1], TOKEN)
    with tempfile.TemporaryDirectory() as folder, FakeDriver(f"{folder}/CSI_dev", slots) as driver:
        Path(folder, "token").write_text(TOKEN + "\n")
        driver.write(earlier_records)
        files = "--device", f"{folder}/CSI_dev", "--token-file", f"{folder}/token"
        command = [*program, "receive", "--interface", "lo", "--port", str(address.port), *files, *options]
        with subprocess.Popen(command) as process:
            try:
                wait_until(lambda: process.poll() is not None or answers(address.host, address.port))
                time.sleep(0.3)  # what comes at once is taken to be from an earlier run
                yield SimpleNamespace(process=process, driver=driver, address=address)
                assert process.poll() is None, "the agent died"
            finally:
                process.kill()


def remember_token(address):
    """Lets commands log in to a receiver, as `router setup` would."""
    secrets_file().parent.mkdir(parents=True, exist_ok=True)
    secrets_file().write_text(f'[link_tokens]\n"{address.host}" = "{address.token}"\n')
    secrets_file().chmod(0o600)


def answers(host, port):
    with suppress(OSError), socket.create_connection((host, port), timeout=0.5):
        return True
    return False


def wait_until(condition, seconds=20):
    deadline_s = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.02)


def collect(link, seconds=15, records=None):
    events, count, end_s = [], 0, time.monotonic() + seconds
    while time.monotonic() < end_s and (records is None or count < records):
        events += (new := link.receive())
        count += count_records(new)
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def count_records(events):
    return sum(len(batch.records) for batch in only(Batch, events))
