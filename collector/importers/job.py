"""What an importer is given."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Protocol

import av

from adapose.collector.pictures import Thinner, read_video, upright_and_small
from adapose.errors import AdaposeError
from adapose.progress import progress
from adapose.session import SessionInfo, SessionWriter, new_session
from adapose.session.info import VIDEO_FILE, Gap, Study
from adapose.session.video import VideoWriter
from adapose.skeleton import ImageSize

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    source: Path
    out: Path
    study: Study
    video: Path | None

    @contextmanager
    def session(
        self, *, has_frames: bool = False, jumps_ns: Sequence[int] = (), **details: object
    ) -> Iterator[SessionWriter]:
        """A new session with these `SessionInfo` details. The video, if there is one, is added after the block."""
        if self.video and has_frames:
            raise AdaposeError(f"{self.source} has frames of its own. Leave out --video.")
        if self.video and jumps_ns:
            raise AdaposeError(
                f"The clock of {self.source} jumps at {jumps_ns[0] / 1e9:.1f} s, so no one offset aligns it with a "
                "video. Import it alone, export it as .npz, and import each part with the video."
            )
        details = {"source": "imported", "origin": f"file {self.source.name}", "study": self.study} | details
        with ExitStack() as stack:
            if self.video:
                pictures = read_video(self.video)
                first = next(pictures)
                shown = upright_and_small(first)
                size = ImageSize(shown.width, shown.height)
                details = {"has_one_clock": False} | details | {"image_size": size, "camera": f"file {self.video.name}"}
            writer = stack.enter_context(new_session(self.out, SessionInfo.model_validate(details)))
            cause = "The radio's clock jumped; one second is assumed."
            writer.tick.gaps = [Gap(time_ns=time_ns, stream="csi", cause=cause) for time_ns in jumps_ns]
            yield writer
            if self.video:
                _add_video(writer, self.video, chain([first], pictures), size)


class Importer(Protocol):
    def recognises(self, source: Path, start: bytes) -> bool:
        """`start` is the file's first bytes; empty for a folder."""

    def read(self, job: Job) -> None: ...


def _add_video(writer: SessionWriter, path: Path, pictures: Iterator[av.VideoFrame], size: ImageSize) -> None:
    """Only the pictures are encoded again, so sound, location and every other tag stay behind."""
    thinner, start_s, last_s, untimed = Thinner(), None, None, 0
    with VideoWriter(writer.folder / VIDEO_FILE, size) as video, progress(f"Importing {path.name}", None):
        for picture in pictures:
            if picture.time is None or (last_s is not None and picture.time <= last_s):
                untimed += 1
                continue
            start_s, last_s = picture.time if start_s is None else start_s, picture.time
            if thinner.admits(time_ns := round((picture.time - start_s) * 1e9)):
                video.add(time_ns, upright_and_small(picture))
                writer.tick.frames_ns.append(time_ns)
    if start_s is None or start_s == last_s:
        raise AdaposeError(f"{path} has no run of timed pictures. Give a video in a container, such as .mp4 or .mkv.")
    if untimed:
        log.warning("Skipped %d pictures of %s whose times did not rise.", untimed, path)
