"""`label` on a hundred minutes. The room is empty but for a visit in each minute, or this would take over an hour."""

from pathlib import Path

import av

from adapose.session import Session
from adapose.session.video import VideoWriter
from adapose.simulator.camera import IMAGE_SIZE
from benchmarks.commands import MINUTES, lengthen
from benchmarks.labelling import VIDEOS
from benchmarks.measure import Command, heading, row, timed

VISIT_FRAMES = 31


def run(scratch: Path) -> None:
    Command(
        "simulate",
        "room",
        "--out",
        scratch / "minute",
        "--seed",
        49,
        "--rate",
        1000,
        "--seconds",
        60,
        "--camera-delay",
        0,
    ).wait()
    minute, cells = Session(scratch / "minute/person-000"), []
    _film(minute)
    options = "--backend", "mediapipe", "--fast", "--overwrite"
    Command("label", minute.path, *options).wait()  # exports the detector
    for minutes in MINUTES:
        lengthen(minute.path, scratch / str(minutes), minutes)
        cells.append(timed("labeler.labelling:label", "label", scratch / str(minutes), *options))
    heading("Command", *(f"{minutes} min" for minutes in MINUTES))
    row("`label --backend mediapipe --fast`", *cells)


def _film(minute: Session) -> None:
    with av.open(VIDEOS / "come-and-go.mp4") as clip:
        pictures = [picture.reformat(*IMAGE_SIZE) for picture in clip.decode(video=0)]
    visit = pictures[len(pictures) // 4 :][:VISIT_FRAMES]
    minute.video_path.unlink()
    with VideoWriter(minute.video_path, IMAGE_SIZE) as video:
        for number, stamp_ns in enumerate(minute.frame_stamp_ns.tolist()):
            video.add(stamp_ns, visit[number] if number < len(visit) else pictures[0])
