"""Reading a session, in pieces."""

import hashlib
import io
import logging
import math
import struct
from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from mcap.records import Message

from adapose.arrays import Ints
from adapose.atheros import Records
from adapose.clock import SAME_CLOCK, Clock, Probe, fit_clock
from adapose.documents import DamagedError
from adapose.errors import AdaposeError
from adapose.link.protocol import Batch
from adapose.locks import held
from adapose.packets import CsiShape, Packets, Source, usual_rate_hz
from adapose.session import info
from adapose.session.alignment import Alignment
from adapose.session.journal import read_journal
from adapose.session.labels import Labels

Decoded = TypeVar("Decoded")

log = logging.getLogger(__name__)


class Session:
    """A recording on disk. Packets carry the router's time; `session_time_ns` puts them on the frames' clock.

    >>> session = Session("sessions/kitchen")
    >>> for packets in session.packets():
    ...     print(session.session_time_ns(packets.boot_id, packets.time_ns), packets.csi.shape)
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not (self.path / info.INFO_FILE).is_file():
            raise AdaposeError(
                f"{path} is not a session: it has no {info.INFO_FILE}. Make one with `adapose record` or "
                "`adapose import`."
            )
        self.video_path = self.path / info.VIDEO_FILE
        self.labels_path = self.path / info.LABELS_FILE
        self.draft_labels_path = self.path / info.DRAFT_LABELS_FILE
        timeline = self.path / info.TIMELINE_FILE
        ticks = _decoded(timeline, _as_tick) if timeline.exists() else iter(())
        try:
            self.info = info.SessionInfo.read(self.path / info.INFO_FILE)
        except DamagedError:
            if not (spare := next(ticks, info.Tick()).info):
                raise
            log.warning("%s is damaged, so the timeline's copy is used.", self.path / info.INFO_FILE)
            self.info = spare
        self.source = self.info.source
        self.missing_packets = 0
        """How many the timeline counts that the packet files lack. It is known once all packets have been read."""
        self._read_timeline(ticks)

    def _read_timeline(self, ticks: Iterable[info.Tick]) -> None:
        self.gaps: list[info.Gap] = []
        self._probes: dict[int, list[Probe]] = defaultdict(list)
        shapes: Counter[str] = Counter()
        frames_ns: list[int] = []
        missed_so_far: list[int] = []
        tick = info.Tick()
        for tick in ticks:
            frames_ns += tick.frames_ns
            self.gaps += tick.gaps
            shapes.update(tick.shapes)
            for probe in tick.probes:
                self._probes[probe.boot_id].append(probe)
            if tick.status and tick.status.source == "simulated":  # even if only for a part of the recording
                self.source = "simulated"
            if tick.status and "probes_missed" in tick.status.counters:
                missed_so_far.append(tick.status.counters["probes_missed"])
        self.shapes = Counter({CsiShape.parse(shape): count for shape, count in shapes.items()})
        self.frame_stamp_ns: Ints = np.array(frames_ns, np.int64)
        """When each frame reached the host, which is later than it was taken."""
        # The router's count starts again when it restarts.
        self.lost_before_router = int(np.diff(missed_so_far).clip(0).sum()) if missed_so_far else None
        self.lost_after_router = sum(gap.lost_records for gap in self.gaps)
        # A recorder writes the timeline first. If it is killed, the last packets that it counted are not on the disk.
        self._unconfirmed_packets = sum(tick.shapes.values()) if self._probes else 0

    @property
    def damage(self) -> str | None:
        """`missing_packets` in words."""
        if not self.missing_packets:
            return None
        return (
            f"{self.path} lacks {self.missing_packets} of its {self.shapes.total()} packets: files in its "
            f"{info.PACKETS_FOLDER} folder are missing, cut short or damaged. Copy the session again."
        )

    @contextmanager
    def alone(self) -> Iterator["Session"]:
        """For changing it: waits for its recorder and other writers, and gives the session as they left it."""
        with held(self.path / info.INFO_FILE, shown_as=self.path):
            yield Session(self.path)

    @cached_property
    def alignment(self) -> Alignment:
        try:
            return Alignment.read(self.path / info.ALIGNMENT_FILE)
        except DamagedError:
            log.warning("%s is damaged. Run `adapose align`.", self.path / info.ALIGNMENT_FILE)
        except FileNotFoundError:
            pass
        return Alignment()

    @property
    def is_measured(self) -> bool:
        """Whether its video has been looked at for the delay and the view."""
        return bool(self.alignment.view or self.alignment.estimate)

    @property
    def is_aligned(self) -> bool:
        return self.info.has_one_clock or self.alignment.delay_ms is not None

    @property
    def has_doubtful_delay(self) -> bool:
        is_unknown = self.info.has_one_clock and self.alignment.delay_ms is None
        return bool(self.info.camera and self.shapes) and (is_unknown or self.alignment.is_contradicted)

    @property
    def delay_warning(self) -> str | None:
        if not self.has_doubtful_delay:
            return None
        return f"The labels of {self.path} may be out of step. Its camera delay is {self.alignment}."

    def require_alignment(self) -> None:
        if not self.is_aligned:
            raise AdaposeError(
                f"The video and CSI of {self.path} share no clock, and their offset is {self.alignment}. Find a moment "
                "in both with `adapose inspect --picture`, and set it with `adapose align --camera-delay MS`."
            )

    @cached_property
    def frame_time_ns(self) -> Ints:
        """When each frame was taken, as far as the camera's delay is known."""
        return self.frame_stamp_ns - round((self.alignment.delay_ms or 0) * 1e6)

    @property
    def is_simulated(self) -> bool:
        return self.source == "simulated"

    @property
    def replay_source(self) -> Source:
        """What a replay of this session is called. A simulation never loses its mark."""
        return "simulated" if self.is_simulated else "replay"

    @property
    def shape(self) -> CsiShape:
        """The commonest CSI shape. Packets of other shapes are kept and counted, but not used."""
        if not self.shapes and self._segments() and not (self.path / info.TIMELINE_FILE).exists():
            raise AdaposeError(f"{self.path} lacks its {info.TIMELINE_FILE}. Copy the session again.")
        if not self.shapes:
            raise AdaposeError(f"{self.path} holds no CSI. Use a session that was recorded or imported with it.")
        return self.shapes.most_common(1)[0][0]

    @property
    def packet_count(self) -> int:
        return self.shapes[self.shape]

    @cached_property
    def packet_rate_hz(self) -> float:
        """The usual rate, judged from up to three minutes that are spread over the recording."""
        segments = self._segments()
        middles = {(2 * third + 1) * len(segments) // 6 for third in range(3)} if segments else set()
        sampled = self._pieces([segments[index] for index in sorted(middles)])
        time_ns = np.concatenate([np.empty(0, np.int64), *map(self._times_ns, sampled)])
        if len(time_ns) < 2:
            time_ns = self.packet_time_ns()
        if len(time_ns) < 2:
            raise AdaposeError(self.damage or f"{self.path} has too few packets to use. Record for longer.")
        return usual_rate_hz(time_ns)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for a copy, an export and a repeated simulation: no two recordings start with the same noise."""
        first = [packets.csi[0].tobytes() for packets in islice(self.packets(), 1)]
        return hashlib.sha256(b"".join(first)).hexdigest()[:32]

    @cached_property
    def clocks(self) -> dict[int, Clock]:
        """One for each boot of the router. Imported and simulated sessions have a single clock and need none."""
        return {boot_id: fit_clock(probes) for boot_id, probes in self._probes.items()}

    def session_time_ns(self, boot_id: int, router_ns: Ints) -> Ints:
        return self.clocks.get(boot_id, SAME_CLOCK).to_host(router_ns)

    def packets(self, from_ns: int | None = None) -> Iterator[Packets]:
        """Decoded packets of the commonest shape, a second or so at a time. `from_ns` skips to near a session time."""
        shape, pieces = self.shape, self._all_pieces()
        if from_ns is not None:
            first = max(0, bisect(self._segments(), float(from_ns), key=self._start_ns) - 1)
            pieces = dropwhile(
                lambda piece: all(self._times_ns(piece)[-1:] < from_ns), self._pieces(self._segments()[first:])
            )
        for piece in pieces:
            packets = piece.records.decode(shape, piece.boot_id) if isinstance(piece, Batch) else piece
            if (clock := self.clocks.get(packets.boot_id, SAME_CLOCK)).steps_ns:
                packets = packets[clock.is_known(packets.time_ns)]
            if len(packets) and packets.shape == shape:
                yield packets

    def packet_time_ns(self) -> Ints:
        """The session time of each of `packets()`, without decoding them."""
        pieces = self._all_pieces() if self.shapes else ()
        return np.concatenate([np.empty(0, np.int64), *map(self._times_ns, pieces)])

    def packet_span_ns(self) -> tuple[int, int]:
        """The session times of the first and the last packet, without reading those between."""
        if not (starts_ns := [start for start in map(self._start_ns, self._segments()) if start < math.inf]):
            raise AdaposeError(f"{self.path} holds no CSI. Use a session that was recorded or imported with it.")
        (last,) = deque(self.packets(from_ns=int(starts_ns[-1])), maxlen=1)
        return int(starts_ns[0]), int(self.session_time_ns(last.boot_id, last.time_ns)[-1])

    def records(self) -> Iterator[Records]:
        """Every record, exactly as the router gave it."""
        for piece in self._all_pieces():
            yield piece.records if isinstance(piece, Batch) else Records.encode(piece)

    def labels(self, *, as_found: bool = False) -> Labels | None:
        """One row for each frame, at `frame_time_ns`; or None if the session has not been labelled.

        Joints that are not to be learned from are NaN, unless `as_found`.
        """
        if not self.labels_path.exists():
            return None
        labels = Labels.read(self.labels_path).at(self.frame_stamp_ns).aligned(self.frame_time_ns)
        return labels if as_found else labels.trusted()

    def _segments(self) -> list[Path]:
        """The packet files, without the copies that a cloud sync leaves, such as "000000 2.mcap"."""
        return sorted((self.path / info.PACKETS_FOLDER).glob("[0-9]" * 6 + ".mcap"))

    def _start_ns(self, segment: Path) -> float:
        return next((int(times[0]) for times in map(self._times_ns, self._pieces([segment])) if len(times)), math.inf)

    def _times_ns(self, piece: Batch | Packets) -> Ints:
        if isinstance(piece, Packets):
            return piece.time_ns if piece.shape == self.shape else piece.time_ns[:0]
        router_ns, clock = piece.records.of_shape(self.shape).time_ns, self.clocks.get(piece.boot_id, SAME_CLOCK)
        return clock.to_host(router_ns[clock.is_known(router_ns)])

    def _all_pieces(self) -> Iterator[Batch | Packets]:
        """Every piece. At the end it compares their packets with the timeline's count, and reports what is missing."""
        found = 0
        for piece in self._pieces(self._segments()):
            found += piece.records.shapes().total() if isinstance(piece, Batch) else len(piece)
            yield piece
        missing = self.shapes.total() - found
        is_damaged = missing > self._unconfirmed_packets or (missing and not found)
        if is_damaged and missing != self.missing_packets:
            self.missing_packets = missing
            log.warning("%s", self.damage)

    def _pieces(self, segments: list[Path]) -> Iterator[Batch | Packets]:
        for segment in segments:
            for piece in _decoded(segment, _as_piece):
                # A boot whose probes were cut from the timeline cannot be placed beside the others.
                if piece.boot_id in self._probes or not self._probes:
                    yield piece


def _decoded(path: Path, decode: Callable[[Message], Decoded]) -> Iterator[Decoded]:
    try:
        yield from map(decode, read_journal(path))
    except (ValueError, struct.error) as error:  # its checksum held, so this is no damage
        raise AdaposeError(f"{path} is not the file that belongs there. Restore it from a copy.") from error


def _as_tick(message: Message) -> info.Tick:
    return info.Tick.model_validate_json(message.data)


def _as_piece(message: Message) -> Batch | Packets:
    is_arrays = message.channel_id == info.PacketChannel.ARRAYS
    return Packets(**np.load(io.BytesIO(message.data))) if is_arrays else Batch.decode(message.data)
