"""What the API says. The docstrings become the descriptions in /openapi.json."""

from time import time as unix_time
from typing import Literal

from pydantic import ConfigDict, Field

from adapose.documents import Storable
from adapose.link.meter import LinkState
from adapose.link.quality import MIN_RSSI_DB, Check
from adapose.packets import Source
from adapose.skeleton import Points

PoseState = Literal["tracking", "empty", "warming", "stale"]


class Message(Storable):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class PoseMessage(Message):
    time: float
    """Seconds on the router's clock, or in a replay on the session's. 0 before the first packet."""
    source: Source | None
    """Null only until the router has answered for the first time."""
    state: PoseState
    keypoints: Points | None = None
    """17 COCO joints in the pixels of the model's camera, while tracking."""
    radii: list[float] | None = None
    """For each joint, in pixels: the circle that holds the true one nine times in ten."""
    label: list[tuple[float, float] | None] | None = None
    """A simulation's true pose, or a replayed session's label. A joint without one is null."""
    advice: str | None = None
    """Set while the room seems to have changed since calibration. It names the command to run."""
    problem: str | None = None
    """Why the stream is stale, and how to fix it."""
    paused: bool = False
    """The replay stands still, and this message is repeated."""
    latency_ms: float | None = None
    """From the end of the pose's window at the router until the pose was ready."""
    sent_at: float = Field(default_factory=unix_time)
    """The server's Unix time."""


class SignalMessage(Message):
    """One row for each 32 ms, of which the first is at `time`."""

    time: float
    amplitudes_db: list[list[float]]
    """Bands of tones, for each antenna in turn, relative to that antenna's mean."""
    doppler_db: list[list[float]]
    """How strongly the amplitudes change, at evenly spaced shifts from 0 to 62.5 Hz."""


class LinkStatus(Message):
    state: LinkState
    """`waiting` for the router to answer; `silent` if it sends no packets; `late` if they are too old to show."""
    source: Source | None
    is_good: bool | None = None
    """The verdict by the rules of `router doctor`. Null without a fault while loss is unknown, as in a replay."""
    failed_check: Check | None = None
    """The line of `router doctor` that `problem` or `advice` belongs to."""
    problem: str | None = None
    """Why nothing usable arrives, and the fix."""
    advice: str | None = None
    """What is wrong with a link that can still be used, such as packet loss or a weak antenna, and the fix."""
    csi_shape: tuple[int, int, int] | None = None
    """Antennas, streams and subcarriers."""
    packet_rate_hz: float = 0
    """Over the last five seconds."""
    probe_rate_hz: int | None = None
    """The rate that the transmitter is set to, if it says."""
    share_lost: float | None = None
    """Of the last five seconds. Null in a replay."""
    rssi_db: list[float | None] = []
    """For each antenna, above the noise. Null for one that reports none."""
    weak_below_db: float = MIN_RSSI_DB
    """An antenna with less RSSI than this is weak."""
    latency_ms: float | None = None
    """The age of the newest packet on arrival. Null in a replay."""


class ModelStatus(Message):
    name: str
    """The folder's name, with as many of its parents as tell it from the other model."""
    network: str
    csi_shape: tuple[int, int, int]
    image_size: tuple[int, int]
    joints: list[str]
    simulated: bool
    """Whether the model learned from simulated data."""
    adaptations: int
    adapt_command: str
    """The command that adapts the model to the room that is shown."""
    loaded_at: float
    """Unix time."""
    problem: str | None
    """Why the folder's newer contents were not taken up."""


class ReplayControl(Message):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    playing: bool | None = None
    time: float | None = None
    """Where to go, in the session's seconds."""
    frame: int | None = None
    """Where to go, as a frame's number, in place of `time`."""


class ReplayStatus(Message):
    name: str
    playing: bool
    time: float
    start: float
    end: float
    frame: int
    """The last frame at or before `time`, counted from 0. A session without frames has one every 32 ms."""
    frame_time: float
    last_frame: int
    has_video: bool
    notice: str | None
    """Why the video or the label is missing, and the fix."""


class StatusMessage(Message):
    link: LinkStatus
    models: list[ModelStatus]
    replay: ReplayStatus | None
    sent_at: float = Field(default_factory=unix_time)


class Health(Message):
    ok: bool
    problem: str | None
    """The link's `problem`, or else a model's."""
