"""What a router must do, seen through the real client. The MIPS agent and the stand-in take the same tests."""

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
from support.agent import TOKEN, collect, count_records, only, receiving
from support.cable import Cable
from support.driver import probe_records
from support.samples import feed_of, random_packets

PACKETS = random_packets(500)


@pytest.fixture(params=["stand-in", "agent"])
def start_router(request):
    """Starts a router that sends PACKETS round and round, 1000 a second."""

    @contextmanager
    def stand_in(port=0):
        with standin.StandInRouter(feed_of(PACKETS), port, TOKEN) as router:
            yield router.address

    @contextmanager
    def agent(port=0):
        with receiving(request.getfixturevalue("mips_agent"), port=port) as receiver:
            receiver.driver.play(probe_records(PACKETS), rate_hz=1000)
            yield receiver.address

    return {"stand-in": stand_in, "agent": agent}[request.param]


@pytest.fixture
def router(start_router):
    with start_router() as address:
        yield address


def assert_unbroken(events):
    batches = only(Batch, events)
    csi = Records.join([batch.records for batch in batches]).decode(PACKETS.shape).csi
    first = (PACKETS.csi == csi[0]).all(axis=(1, 2, 3)).argmax()
    np.testing.assert_array_equal(csi, PACKETS.csi[(first + np.arange(len(csi))) % len(PACKETS)])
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
    assert isinstance(only(Status | Batch, events)[0], Status)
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


def test_after_a_restart_the_new_boot_is_read_from_its_first_record(start_router):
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


def test_a_fifth_client_is_told_to_wait_until_a_dead_one_is_forgotten(router):
    with ExitStack() as stack:
        for _ in range(4):
            dead = stack.enter_context(raw_client(router))
            dead.send(Poll(0, 0, 0).encode())
            dead.recv()
        with LinkClient(router) as fifth, pytest.raises(AdaposeError, match="four programs"):
            collect(fifth, records=1)
        time.sleep(standin.FORGET_AFTER_S + 0.5)
        with LinkClient(router) as fifth:
            assert count_records(collect(fifth, records=100)) >= 100


def test_a_client_that_froze_for_longer_than_it_is_remembered_loses_nothing(router):
    with LinkClient(router) as link:
        events = collect(link, records=100)
        time.sleep(standin.FORGET_AFTER_S + 1)
        events += collect(link, records=6500)
    assert count_records(events) >= 6600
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
