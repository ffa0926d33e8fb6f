from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapose.atheros import Records
from adapose.link.protocol import Batch, ClockReply, Poll, Status, decode
from support.samples import random_packets

BATCH = Batch(7, 2**40, Records.encode(random_packets(3, (2, 1, 3))))


def test_the_bytes_are_those_of_the_specification():
    assert Poll(1, 2, 3).encode().hex() == "50" + "01" + "00000001" + "0000000000000002" + "0000000000000003"
    assert ClockReply(1, 2, 3).encode().hex() == "43" + "00000001" + "0000000000000002" + "0000000000000003"
    assert BATCH.encode().hex().startswith("52" + "00000007" + "0000010000000000" + "00000003" + "00" * 8)


@pytest.mark.parametrize("message", [Poll(1, 2, -3), ClockReply(4, 5, 6), Status(source="live", counters={"a": 1})])
def test_small_messages_round_trip(message):
    assert decode(message.encode()) == message


def test_a_batch_round_trips():
    batch = decode(BATCH.encode())
    assert (batch.boot_id, batch.first_sequence, batch.end_sequence) == (7, 2**40, 2**40 + 3)
    np.testing.assert_array_equal(batch.records.time_ns, BATCH.records.time_ns)
    np.testing.assert_array_equal(batch.records.entries(), BATCH.records.entries())


def test_every_cut_batch_is_refused():
    message = BATCH.encode()
    for length in range(1, len(message)):
        with pytest.raises(ValueError, match=r"."):
            decode(message[:length])


def test_a_newer_router_may_say_more():
    assert decode(b"Z something new") is None
    assert decode(b'S{"version": 1, "source": "live", "new": []}') == Status(source="live")


@given(st.sampled_from([b"P", b"C", b"R", b"S", BATCH.encode()[:30]]), st.binary(max_size=200))
def test_noise_is_a_message_or_a_value_error(start, noise):
    with suppress(ValueError):
        assert isinstance(decode(start + noise), Poll | ClockReply | Batch | Status)


@pytest.mark.parametrize(
    "message",
    [
        Batch(7, 0, BATCH.records.shifted(2**62)).encode(),
        b'T{"image_size": [4, 3], "poses": {"99999999999999999999": null}}',
        b'T{"image_size": [99999999999999999999, 3], "poses": {}}',
        b'T{"image_size": [4, 3], "poses": {"1": [%s]}}' % b",".join([b"[1e300, 2]"] * 17),
    ],
    ids=["batch time", "pose time", "size", "joint"],
)
def test_numbers_that_would_overflow_later_are_refused(message):
    with pytest.raises(ValueError, match=r"time|less than"):
        decode(message)
