"""`inspect`: what a session holds, and whether it is fit to train on."""

from collections.abc import Iterator

import numpy as np

from adapose.arrays import Bools, Ints, all_known
from adapose.collector.checking import MIN_FRAME_RATE_HZ
from adapose.collector.pairing import is_paired
from adapose.documents import Frozen
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS
from adapose.link.meter import LinkMeter
from adapose.link.quality import MAX_LOST_SHARE, MIN_SHAPE_SHARE
from adapose.packets import typical_rate_hz
from adapose.session import FrameState, Labels, Session, SessionInfo
from adapose.session.alignment import Alignment
from adapose.session.info import Gap
from adapose.session.label_summary import LabelSummary
from adapose.skeleton import torso_length

MIN_PAIRED_SHARE = 0.5
GOOD_LABELLED_S = 300
MAX_CLOCK_ERROR_MS = 10
MIN_MOVEMENT_TORSOS = 0.05
_MAX_LISTED_BREAKS = 100
_SAMPLE_NS = 1_000_000_000


class Stream(Frozen):
    count: int
    seconds: float
    rate_hz: float | None
    breaks: list[tuple[float, float]]
    """Start and length in seconds of the longest stretches with nothing, in order of time."""


class ClockFit(Frozen):
    error_ms: float
    drift_ppm: float
    steps: int


class SessionReport(Frozen):
    path: str
    info: SessionInfo
    packets: Stream
    shapes: dict[str, int]
    lost_before_router: int | None
    lost_after_router: int
    frames: Stream
    paired_frames: int
    has_video: bool
    gaps: list[Gap]
    clocks: list[ClockFit]
    """One for each boot of the router."""
    alignment: Alignment
    camera_delay_ms: float | None
    labels: LabelSummary | None
    problems: list[str]
    cautions: list[str]
    is_fit_to_train: bool


def inspect_session(session: Session) -> SessionReport:
    packets_ns, frames_ns, problems = session.packet_time_ns(), session.frame_time_ns, []
    packets, frames = _stream(packets_ns), _stream(frames_ns)
    paired = is_paired(frames_ns, packets_ns, max(STEP_NS, round(2e9 / (packets.rate_hz or 1e9))))
    try:
        labels = session.labels()
    except AdaposeError as error:
        labels, problems = None, [str(error)]
    problems = problems or list(_problems(session, packets, packets_ns, labels, paired))
    return SessionReport(
        path=str(session.path),
        info=session.info.model_copy(update={"source": session.source}),
        packets=packets,
        shapes={str(shape): count for shape, count in session.shapes.most_common()},
        lost_before_router=session.lost_before_router,
        lost_after_router=session.lost_after_router,
        frames=frames,
        paired_frames=int(paired.sum()) * session.is_aligned,
        has_video=session.video_path.exists(),
        gaps=session.gaps,
        clocks=[
            ClockFit(error_ms=clock.error_ns / 1e6, drift_ppm=-clock.drift * 1e6, steps=len(clock.steps_ns))
            for clock in session.clocks.values()
        ],
        alignment=session.alignment.model_copy(update={"view": None}),
        camera_delay_ms=session.alignment.delay_ms,
        labels=LabelSummary.of(labels) if labels else None,
        problems=problems,
        cautions=list(_cautions(session, packets, frames, labels)),
        is_fit_to_train=not problems,
    )


def _stream(time_ns: Ints) -> Stream:
    if len(time_ns) < 2 or time_ns[0] == time_ns[-1]:
        return Stream(count=len(time_ns), seconds=0, rate_hz=None, breaks=[])
    rate_hz, intervals_s = typical_rate_hz(time_ns), np.diff(time_ns) / 1e9
    long = np.flatnonzero(intervals_s > max(0.25, 5 / rate_hz))
    longest = np.sort(long[np.argsort(-intervals_s[long])[:_MAX_LISTED_BREAKS]])
    breaks = [(round(time_ns[at] / 1e9, 3), round(intervals_s[at], 3)) for at in longest]
    return Stream(count=len(time_ns), seconds=intervals_s.sum(), rate_hz=rate_hz, breaks=breaks)


def _is_mostly_frozen(session: Session, packets_ns: Ints) -> bool:
    """Judged by the middle of each third, so that a long session takes no longer."""
    middles_ns = packets_ns[np.array([1, 3, 5]) * len(packets_ns) // 6].tolist()
    return sum(_is_frozen_at(session, time_ns) for time_ns in middles_ns) >= 2


def _is_frozen_at(session: Session, time_ns: int) -> bool:
    meter = LinkMeter()
    for piece in session.packets(from_ns=time_ns):
        meter.add(piece)
        if session.session_time_ns(piece.boot_id, piece.time_ns[-1:])[0] > time_ns + _SAMPLE_NS:
            break
    return meter.read().is_frozen


def _problems(
    session: Session, packets: Stream, packets_ns: Ints, labels: Labels | None, paired: Bools
) -> Iterator[str]:
    if session.damage:
        yield session.damage
    elif packets.count > 1 and not packets.rate_hz:
        yield "Its packets all have the same time. Export it as .npz, put true times in `csi_time`, and import that."
    elif not packets.rate_hz:
        yield "It has no CSI."
    elif _is_mostly_frozen(session, packets_ns):
        yield "Its packets repeat the same CSI, so the radio was not measuring. Restart the receiver, and record again."
    elif not session.is_aligned:
        yield "Its video and CSI share no clock, and are not aligned. Run `adapose align --camera-delay MS`."
    elif len(paired) and paired.mean() < MIN_PAIRED_SHARE:
        yield f"Only {paired.mean():.0%} of its frames have packets around them. See its gaps and camera delay."
    if (error_ms := max((clock.error_ns / 1e6 for clock in session.clocks.values()), default=0)) > MAX_CLOCK_ERROR_MS:
        yield f"Its packet times are known only to {error_ms:.0f} ms. Record over a cable of its own."
    if labels is None:
        verb = "Finish with" if session.draft_labels_path.exists() else "Run"
        yield "It has no labels. " + (
            f"{verb} `adapose label`." if session.video_path.exists() else "`adapt` can still use it."
        )
        return
    whole = labels.keypoints[all_known(labels.keypoints)]
    if not labels.count(FrameState.PERSON):
        yield "No frame shows a person. Check the view with `adapose record --check`."
    elif len(whole) > 1 and whole.std(axis=0).max() < MIN_MOVEMENT_TORSOS * np.median(torso_length(whole)):
        yield "The person hardly moves, so a model would learn a constant pose."


def _cautions(session: Session, packets: Stream, frames: Stream, labels: Labels | None) -> Iterator[str]:
    lost = (session.lost_before_router or 0) + session.lost_after_router
    if lost > MAX_LOST_SHARE * (lost + packets.count):
        yield f"{lost / (lost + packets.count):.0%} of its packets were lost. Run `adapose router doctor`."
    if session.shapes and session.packet_count < MIN_SHAPE_SHARE * session.shapes.total():
        cure = "Run `adapose router doctor`." if session.source == "live" else "Send with one width and stream count."
        yield f"Many packets have another shape, and are not used. {cure}"
    if session.info.camera and frames.rate_hz and frames.rate_hz < MIN_FRAME_RATE_HZ:
        yield f"The camera gave only {frames.rate_hz:.0f} frames a second, so fast movement is blurred."
    if session.has_doubtful_delay:
        yield "The camera's delay is in doubt, so labels may be out of step. `adapose align` measures or sets it."
    if labels and session.info.camera and (advice := LabelSummary.of(labels).advice):
        yield advice
    if session.info.has_nominal_times:
        yield "Its times are nominal, so Doppler shifts in it are not true frequencies."
    if (
        labels
        and frames.rate_hz
        and 0 < (seconds := labels.count(FrameState.PERSON) / frames.rate_hz) < GOOD_LABELLED_S
    ):
        yield f"It has {seconds:.0f} s of poses. A model needs {GOOD_LABELLED_S // 60} minutes or more in all."
