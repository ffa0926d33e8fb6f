"""`simulate router`: the receiver's side of the link, without a router."""

import hmac
import secrets
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

import zmq

from adapose.errors import AdaposeError
from adapose.link import protocol
from adapose.link.address import RouterAddress
from adapose.link.protocol import Batch, ClockReply, Poll, Status, TruePoses
from adapose.playback import Playback
from adapose.simulator.feeds import Feed

RING_NS = 15_000_000_000
MAX_CLIENTS = 4
FORGET_AFTER_S = 5.0
_STATUS_INTERVAL_S = 1.0
_TRUTH_BEHIND_NS, _TRUTH_NS = 200_000_000, 1_600_000_000  # overlaps the last and the next
_TICK_MS = 4
_RECORDS_PER_BATCH = 128


@dataclass
class _Client:
    next_sequence: int
    heard_at_s: float
    status_due_s: float = 0.0


class StandInRouter:
    """Serves a feed on loopback. Without a `token` it accepts any.

    >>> with StandInRouter(replayed_feed("capture.dat"), port=0) as router:
    ...     record("session", router.address, seconds=10)
    """

    def __init__(self, feed: Feed, port: int = protocol.DEFAULT_PORT, token: str = "") -> None:
        self._feed, self._token = feed, token
        self._playback = Playback(feed.records)
        self._boot_id, self._next_sequence = secrets.randbelow(0xFFFF_FFFF) + 1, 0
        self._ring: deque[Batch] = deque()
        self._clients: dict[bytes, _Client] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self.run, name="stand-in router", daemon=True)

        self._context = zmq.Context()
        self._logins = self._context.socket(zmq.REP)
        self._logins.bind("inproc://zeromq.zap.01")  # where ZeroMQ asks whether a password is right
        self._socket = self._context.socket(zmq.ROUTER)
        self._socket.plain_server = self._socket.router_mandatory = True
        self._socket.maxmsgsize = 1024
        try:
            self._socket.bind(f"tcp://127.0.0.1:{port}")
        except zmq.ZMQError as error:
            self._context.destroy(linger=0)
            raise AdaposeError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from error
        bound_port = int(self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        self.address = RouterAddress("127.0.0.1", bound_port, token)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join()

    def now_ns(self) -> int:
        """The router's clock."""
        return self._playback.now_ns()

    def run(self) -> None:
        """Serve in this thread until interrupted. `with` does the same in the background."""
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._logins, zmq.POLLIN)
        try:
            while not self._stopping.is_set():
                ready = dict(poller.poll(_TICK_MS))
                if self._logins in ready:
                    self._check_login()
                if self._socket in ready:
                    self._answer(*self._socket.recv_multipart()[:2])
                self._capture()
                self._deliver()
        finally:
            self._context.destroy(linger=0)

    def _check_login(self) -> None:
        version, request_id, *_, password = self._logins.recv_multipart()
        is_right = not self._token or hmac.compare_digest(password, self._token.encode())
        self._logins.send_multipart([version, request_id, b"200" if is_right else b"400", b"", b"", b""])

    def _answer(self, identity: bytes, frame: bytes) -> None:
        with suppress(ValueError):
            poll = protocol.decode(frame)
            if not isinstance(poll, Poll):
                return
            is_full = identity not in self._clients and len(self._clients) == MAX_CLIENTS
            if is_full or poll.version != protocol.VERSION:
                self._send(identity, self._status(is_full))
                return
            if identity not in self._clients:
                self._clients[identity] = _Client(self._starting_point(poll), time.monotonic())
            self._clients[identity].heard_at_s = time.monotonic()
            self._send(identity, ClockReply(self._boot_id, poll.host_ns, self._playback.now_ns()))

    def _starting_point(self, poll: Poll) -> int:
        if poll.boot_id == self._boot_id:
            return min(poll.next_sequence, self._next_sequence)
        return 0 if poll.boot_id else self._next_sequence

    def _capture(self) -> None:
        due = self._playback.take_due()
        for first in range(0, len(due), _RECORDS_PER_BATCH):
            self._ring.append(Batch(self._boot_id, self._next_sequence, due[first : first + _RECORDS_PER_BATCH]))
            self._next_sequence = self._ring[-1].end_sequence
        while self._ring and self._ring[0].records.time_ns[-1] < self._playback.now_ns() - RING_NS:
            self._ring.popleft()

    def _deliver(self) -> None:
        now_s = time.monotonic()
        for identity, client in list(self._clients.items()):
            if now_s - client.heard_at_s > FORGET_AFTER_S:
                del self._clients[identity]
                continue
            if now_s >= client.status_due_s and self._send(identity, self._status()):
                client.status_due_s = now_s + _STATUS_INTERVAL_S
                if simulation := self._feed.simulation:
                    self._send(identity, simulation.true_poses(max(0, self.now_ns() - _TRUTH_BEHIND_NS), _TRUTH_NS))
            for batch in self._batches_from(client.next_sequence):
                if not self._send(identity, batch):
                    break
                client.next_sequence = batch.end_sequence

    def _batches_from(self, sequence: int) -> list[Batch]:
        newest_first = takewhile(lambda batch: batch.end_sequence > sequence, reversed(self._ring))
        return [batch.from_sequence(sequence) for batch in newest_first][::-1]

    def _status(self, is_full: bool = False) -> Status:
        counters = {"clients": len(self._clients), "records": self._next_sequence}
        if self._feed.simulation and self._ring:
            sent = self._feed.simulation.sent_until(int(self._ring[-1].records.time_ns[-1]))
            counters["probes_missed"] = max(0, sent - self._next_sequence)
        return Status(source=self._feed.source, routers=self._feed.routers, is_full=is_full, counters=counters)

    def _send(self, identity: bytes, message: Batch | ClockReply | Status | TruePoses) -> bool:
        """Never waits: a slow client keeps its place in the ring, and one that has gone is forgotten."""
        try:
            self._socket.send_multipart([identity, message.encode()], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            if error.errno == zmq.EHOSTUNREACH:
                self._clients.pop(identity, None)
            return False
        return True
