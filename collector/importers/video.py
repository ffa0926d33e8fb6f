"""A video alone."""

from dataclasses import replace
from pathlib import Path

from adapose.collector.importers.job import Job
from adapose.collector.pictures import read_video
from adapose.errors import AdaposeError


def recognises(source: Path, start: bytes) -> bool:
    try:
        return source.is_file() and next(read_video(source)) is not None
    except AdaposeError:
        return False


def read(job: Job) -> None:
    if job.video:
        raise AdaposeError(f"{job.source} is a video. Give the CSI first, and the video with --video.")
    with replace(job, video=job.source).session(has_one_clock=True):
        pass
