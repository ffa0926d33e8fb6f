"""The host's end of the link."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple, Self

import zmq
from zmq.utils.monitor import recv_monitor_message

from adapose.clock import NO_BOUND, Probe
from adapose.errors import AdaposeError
from adapose.link import protocol
from adapose.link.address import RouterAddress
from adapose.link.protocol import Batch, ClockReply, Poll, Status, TruePoses
from adapose.settings import secrets_file

POLL_INTERVAL_S = 0.1
RECONNECT_AFTER_S = 2.0  # a pulled cable leaves TCP open for minutes, so silence is the only sign
_MESSAGES_PER_CALL = 256  # lets polls go out while a backlog drains
_NO_RECORD = (NO_BOUND, 0, 0)  # lag, boot and stamp
_REFUSALS = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL

log = logging.getLogger(__name__)


class Lost(NamedTuple):
    """Records that left the router's ring before they could be fetched."""

    records: int


Event = Batch | Probe | Status | TruePoses | Lost


class LinkClient:
    """Delivers each record once and in order, across broken connections and router restarts.

    With `resume` off, a new connection starts at the newest record instead of catching up.
    """

    def __init__(
        self, address: RouterAddress, *, resume: bool = True, host_clock_ns: Callable[[], int] = time.monotonic_ns
    ) -> None:
        self._address, self._resume, self._host_clock_ns = address, resume, host_clock_ns
        self._boot_id = self._next_sequence = 0
        self._quickest = _NO_RECORD
        self._context = zmq.Context()
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._context.destroy(linger=0)

    def receive(self, timeout_s: float = POLL_INTERVAL_S) -> list[Event]:
        """Whatever has arrived, after waiting up to `timeout_s` for something. Call it at least once a second."""
        self._poll_if_due()
        events: list[Event] = []
        if self._socket.poll(round(min(timeout_s, POLL_INTERVAL_S) * 1000)):
            self._heard_at_s = time.monotonic()
            for _ in range(_MESSAGES_PER_CALL):
                try:
                    events += self._handle(self._socket.recv(zmq.NOBLOCK))
                except zmq.Again:
                    break
        else:
            self._check_connection()
        return events

    def _connect(self) -> None:
        self._socket = self._context.socket(zmq.DEALER)
        self._socket.plain_username, self._socket.plain_password = (
            protocol.USERNAME,
            self._address.token.encode() or b"-",
        )
        self._socket.immediate = True  # a queued poll would be a stale probe
        self._socket.maxmsgsize = protocol.MAX_MESSAGE_BYTES
        self._monitor = self._socket.get_monitor_socket(_REFUSALS)
        self._socket.connect(f"tcp://{self._address}")
        self._heard_at_s, self._next_poll_s = time.monotonic(), 0.0

    def _poll_if_due(self) -> None:
        if time.monotonic() < self._next_poll_s or not self._socket.poll(10, zmq.POLLOUT):
            return
        self._next_poll_s = time.monotonic() + POLL_INTERVAL_S
        poll = Poll(self._boot_id if self._resume else 0, self._next_sequence, self._host_clock_ns())
        try:
            self._socket.send(poll.encode(), zmq.NOBLOCK)
        except zmq.Again:
            self._next_poll_s = 0.0

    def _check_connection(self) -> None:
        if self._monitor.poll(0):
            recv_monitor_message(self._monitor)
            raise AdaposeError(
                f"The router at {self._address} refused the connection. Check that this is the receiver, and that "
                f"its token is under [link_tokens] in {secrets_file()}."
            )
        if time.monotonic() - self._heard_at_s > RECONNECT_AFTER_S:
            self._socket.disable_monitor()
            self._monitor.close(linger=0)
            self._socket.close(linger=0)
            self._connect()

    def _handle(self, frame: bytes) -> list[Event]:
        received_ns = self._host_clock_ns()
        try:
            message = protocol.decode(frame)
        except ValueError as error:
            log.warning("Skipped a malformed message from %s: %s", self._address, error)
            return []
        match message:
            case ClockReply():
                return [self._probe(message, received_ns)]
            case Status() if message.version != protocol.VERSION:
                raise AdaposeError(
                    f"The router at {self._address} speaks link version {message.version}; this adapose speaks "
                    f"{protocol.VERSION}. Put the same release on both."
                )
            case Status() if message.is_full and not self._boot_id:  # one that has a place to resume from waits
                raise AdaposeError(f"The router at {self._address} is serving four programs already. Stop one of them.")
            case Status() | TruePoses():
                return [message]
            case Batch() if len(message.records):
                stamp_ns = int(message.records.time_ns[-1])
                self._quickest = min(self._quickest, (received_ns - stamp_ns, message.boot_id, stamp_ns))
                return self._advance(message)
        return []

    def _probe(self, reply: ClockReply, received_ns: int) -> Probe:
        (lag_ns, boot_id, stamp_ns), self._quickest = self._quickest, _NO_RECORD
        is_recent = boot_id == reply.boot_id and 0 <= reply.router_ns - stamp_ns < 2e9 * POLL_INTERVAL_S
        return Probe(reply.boot_id, reply.host_ns, reply.router_ns, received_ns, lag_ns if is_recent else NO_BOUND)

    def _advance(self, batch: Batch) -> list[Event]:
        if batch.boot_id != self._boot_id:
            self._boot_id, self._next_sequence = batch.boot_id, batch.first_sequence
        batch = batch.from_sequence(self._next_sequence)
        if not len(batch.records):
            return []
        lost, self._next_sequence = batch.first_sequence - self._next_sequence, batch.end_sequence
        return [Lost(lost), batch] if lost else [batch]
