"""A session's files, and what they say besides packets and pictures."""

from datetime import UTC, datetime
from enum import IntEnum
from typing import Literal

from pydantic import BaseModel, Field

from adapose.clock import Probe
from adapose.documents import Document, Frozen
from adapose.link.protocol import Status
from adapose.skeleton import ImageSize

INFO_FILE = "session.json"
TIMELINE_FILE = "timeline.mcap"
PACKETS_FOLDER = "packets"
VIDEO_FILE = "video.mkv"
ALIGNMENT_FILE = "alignment.json"
LABELS_FILE = "labels.safetensors"
DRAFT_LABELS_FILE = "labels.unfinished"


class PacketChannel(IntEnum):
    RECORDS = 1
    """Atheros records, as a batch of the link protocol."""
    ARRAYS = 2
    """CSI from any other radio, as an .npz."""


class Study(Frozen):
    person: str | None = None
    room: str | None = None
    action: str | None = None


class SessionInfo(Document):
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    source: Literal["live", "replay", "simulated", "imported"]
    origin: str
    """Where the packets came from, in words."""
    routers: str | None = None
    channel_mhz: int | None = None
    camera: str | None = None
    image_size: ImageSize | None = None
    study: Study = Study()
    has_one_clock: bool = True
    """False for a log and a video that were made apart."""
    has_nominal_times: bool = False
    """The source had no times, so they were made up from its stated rate."""


class Gap(Frozen):
    time_ns: int
    stream: Literal["csi", "camera", "host"]
    cause: str
    lost_records: int = 0
    """Captured by the router, and never received."""


class Tick(BaseModel):
    """What happened between two syncs. These are small, so a session opens without reading its packets."""

    info: SessionInfo | None = None
    """A spare copy, in the first."""
    frames_ns: list[int] = []
    probes: list[Probe] = []
    shapes: dict[str, int] = {}
    """Packets with usable CSI, by shape."""
    gaps: list[Gap] = []
    status: Status | None = None
