"""Malformed input to a native build with the address and undefined-behaviour sanitizers, which abort on any finding."""

import shutil
import socket
import struct
import subprocess
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adapose.link.client import LinkClient
from adapose.link.protocol import Poll
from adapose.router.build import SOURCE_FOLDER
from support.agent import TOKEN, collect, count_records, receiving
from support.driver import probe_frame, probe_records, record
from support.samples import random_packets


def frame(body, flags=0):
    return (
        bytes([flags | 2]) + struct.pack(">Q", len(body)) + body
        if len(body) > 255
        else bytes([flags, len(body)]) + body
    )


def hello(password):
    return frame(b"\x05HELLO\x07adapose" + bytes([len(password)]) + password, flags=4)


GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00PLAIN".ljust(55, b"\0")
STEPS = [GREETING, hello(TOKEN.encode()), frame(b"\x08INITIATE", flags=4), frame(Poll(1, 0, 0).encode())]

frames = st.builds(
    lambda start, rest, flags: frame(start + rest, flags),
    st.sampled_from([b"", b"P", b"P\x01", b"\x05HELLO", b"\x05HELLO\xff", b"\x08INITIATE", bytes(1000)]),
    st.binary(max_size=40) | st.binary(min_size=20, max_size=20),
    st.integers(0, 255).map(lambda flags: flags & ~2),
)
lies = st.builds(
    lambda size: b"\x02" + struct.pack(">Q", size), st.integers(1000, 1030) | st.integers(2**32, 2**64 - 1)
)
changes = st.lists(st.tuples(st.integers(0, 4000), st.integers(0, 255)), max_size=3)


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    if not shutil.which("gcc") or not hasattr(socket, "AF_PACKET"):
        pytest.skip("the sanitizers need gcc on Linux")
    program = tmp_path_factory.mktemp("sanitized") / "agent"
    flags = "-std=c11 -D_GNU_SOURCE -g -O1 -pthread -Wall -Wextra -Wconversion -Wshadow -Werror"
    sanitizers = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    subprocess.run(["gcc", *flags.split(), *sanitizers, *SOURCE_FOLDER.glob("*.c"), "-o", program], check=True)
    with receiving([program]) as running:
        yield running


def changed(data, edits):
    data = bytearray(data)
    for position, value in edits if data else ():
        data[position % len(data)] = value
    return bytes(data)


def exchange(receiver, data, piece_bytes=1 << 20):
    """Everything that the agent answers before it hangs up."""
    answer = b""
    with socket.create_connection(("127.0.0.1", receiver.address.port), timeout=10) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(BrokenPipeError, ConnectionResetError):
            for start in range(0, len(data), piece_bytes):
                connection.sendall(data[start : start + piece_bytes])
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
        with suppress(ConnectionResetError):
            while piece := connection.recv(1 << 16):
                answer += piece
    return answer


@pytest.mark.parametrize("piece_bytes", [1, 7, 1000])
def test_the_well_formed_steps_that_the_others_start_from_do_log_in(receiver, piece_bytes):
    assert b'"source":"live"' in exchange(receiver, b"".join(STEPS), piece_bytes)


@settings(max_examples=1500)
@given(
    st.integers(0, 4), st.lists(frames | lies | st.binary(max_size=30), max_size=5), changes, st.sampled_from([5, 9999])
)
@example(4, [frame(Poll(1, 2**64 - 1, -1).encode())] * 3000, [], 9999)
def test_malformed_messages_at_every_stage_do_no_harm(receiver, steps, rest, edits, piece_bytes):
    data = changed(b"".join(STEPS[:steps] + rest), edits)
    answer = exchange(receiver, data, piece_bytes)
    assert receiver.process.poll() is None
    assert TOKEN.encode() in data or b"WELCOME" not in answer


@pytest.mark.parametrize("password", [b"", TOKEN.encode()[:-1], TOKEN.encode() + b"!", TOKEN.upper().encode()])
def test_nearly_the_token_is_not_enough(receiver, password):
    assert b"WELCOME" not in exchange(receiver, b"".join([GREETING, hello(password), *STEPS[2:]]))


@settings(max_examples=500)
@given(st.integers(0, 60), st.integers(0, 60), changes, st.integers(1, 200))
def test_malformed_records_do_no_harm(receiver, csi_bytes, frame_bytes, edits, length):
    receiver.driver.write([changed(record(bytes(csi_bytes), probe_frame(1)[:frame_bytes]), edits)[:length]])
    assert receiver.process.poll() is None


def test_it_still_serves_afterwards(receiver):
    receiver.driver.play(probe_records(random_packets(10)), rate_hz=2000)
    with LinkClient(receiver.address) as link:
        assert count_records(collect(link, records=500)) >= 500
    receiver.driver.stop()
