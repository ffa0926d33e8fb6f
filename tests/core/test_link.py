"""What a router must do, seen through the real client."""

import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import pytest
import zmq

from adapose.atheros import Records
from adapose.clock import Probe, fit_clock
from adapose.errors import AdaposeError
from adapose.link import protocol
from adapose.link.client import LinkClient, Lost
from adapose.link.protocol import Batch, Poll, Status
from adapose.simulator import standin
from support.cable import Cable
from support.samples import feed_of, random_packets

PACKETS = random_packets(500)
TOKEN = "right token"


@contextmanager
def start_router(port=0):
    """Sends PACKETS round and round, 1000 a second."""
    with standin.StandInRouter(feed_of(PACKETS), port, TOKEN) as router:
        yield router.address


@pytest.fixture
def router():
    with start_router() as address:
        yield address


def collect(link, seconds=None, records=None):
    events, end_s = [], time.monotonic() + (seconds or 15)
    while time.monotonic() < end_s and (records is None or count_records(events) < records):
        events += link.receive()
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def count_records(events):
    return sum(len(batch.records) for batch in only(Batch, events))


def assert_unbroken(events):
    batches = only(Batch, events)
    csi = Records.join([batch.records for batch in batches]).decode(PACKETS.shape).csi
    np.testing.assert_array_equal(csi, PACKETS.csi[(batches[0].first_sequence + np.arange(len(csi))) % len(PACKETS)])
    assert batches[-1].end_sequence - batches[0].first_sequence == len(csi)
    assert not only(Lost, events)


@contextmanager
def raw_client(address):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.plain_username, socket.plain_password = protocol.USERNAME, TOKEN.encode()
        socket.linger, socket.rcvtimeo, socket.rcvhwm = 0, 5000, 1
        socket.connect(f"tcp://{address}")
        yield socket


def test_status_comes_first_then_every_record_in_order(router):
    with LinkClient(router) as link:
        events = collect(link, records=1200)
    assert only(Status | Batch, events)[0].source == "replay"
    assert count_records(events) >= 1200
    assert_unbroken(events)


def test_probes_put_records_on_the_hosts_clock(router):
    with LinkClient(router) as link:
        start_ns = time.monotonic_ns()
        events = collect(link, records=1000)
        end_ns = time.monotonic_ns()
    clock = fit_clock(only(Probe, events))
    host_ns = clock.to_host(np.concatenate([batch.records.time_ns for batch in only(Batch, events)]))
    assert start_ns - 0.5e9 < host_ns[0] < host_ns[-1] < end_ns + clock.error_ns


def test_nothing_is_lost_while_the_cable_is_out(router):
    with Cable(router) as cable, LinkClient(cable.address) as link:
        events = collect(link, records=200)
        cable.is_plugged_in = False
        events += collect(link, seconds=3)
        cable.is_plugged_in = True
        events += collect(link, records=3500)
    assert count_records(events) >= 3700
    assert_unbroken(events)


def test_a_client_that_does_not_resume_skips_to_the_newest_and_counts_the_rest(router):
    with Cable(router) as cable, LinkClient(cable.address, resume=False) as link:
        collect(link, records=100)
        cable.is_plugged_in = False
        collect(link, seconds=1)
        cable.is_plugged_in = True
        (lost,) = only(Lost, collect(link, records=100))
    assert lost.records > 500


def test_after_a_restart_the_new_boot_is_read_from_its_first_record():
    with ExitStack() as first_boot:
        address = first_boot.enter_context(start_router())
        with LinkClient(address) as link:
            old = only(Batch, collect(link, records=100))[0]
            first_boot.close()
            collect(link, seconds=0.3)
            with start_router(address.port):
                new = only(Batch, collect(link, records=100))[0]
    assert new.boot_id != old.boot_id
    assert new.first_sequence == 0


def test_four_clients_each_get_everything_though_one_stalls(router):
    with raw_client(router) as stalled, ExitStack() as stack:
        stalled.send(Poll(0, 0, 0).encode())
        streams = {stack.enter_context(LinkClient(router)): [] for _ in range(3)}
        for _ in range(3000):
            for link, events in streams.items():
                events += link.receive(0.01)
            if min(map(count_records, streams.values())) > 1500:
                break
    for events in streams.values():
        assert count_records(events) > 1500
        assert_unbroken(events)


def test_a_wrong_token_is_refused(router):
    with LinkClient(replace(router, token="wrong")) as link, pytest.raises(AdaposeError, match="token"):
        collect(link, records=1)


def test_nonsense_from_one_client_harms_no_other(router):
    with raw_client(router) as rude, LinkClient(router) as link:
        for message in b"", b"P", b"R" + bytes(40), bytes(5000):
            rude.send(message)
        events = collect(link, records=500)
    assert count_records(events) >= 500
    assert_unbroken(events)


def test_a_client_of_another_version_is_told_the_routers(router):
    with raw_client(router) as client:
        client.send(Poll(0, 0, 0, version=99).encode())
        assert protocol.decode(client.recv()).version == protocol.VERSION
