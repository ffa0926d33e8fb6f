"""What an importer is given."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Protocol

import av

from adapose.collector.cameras import describe_file
from adapose.collector.decoding import Loss, frames_in_words
from adapose.collector.pictures import SizeKeeper, Thinner, read_video, size_of, upright_and_small
from adapose.errors import AdaposeError
from adapose.progress import progress
from adapose.session import SessionInfo, SessionWriter, new_session
from adapose.session.info import VIDEO_FILE, Gap, Study
from adapose.session.video import VideoWriter
from adapose.skeleton import ImageSize

_MAX_SHOWN_GAPS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    source: Path
    out: Path
    study: Study
    video: Path | None
    link: int | None
    """Which link to take from a source that holds several."""

    @contextmanager
    def session(
        self, *, has_frames: bool = False, has_links: bool = False, jumps_ns: Sequence[int] = (), **details: object
    ) -> Iterator[SessionWriter]:
        """A new session with these `SessionInfo` details. The video, if there is one, is added after the block."""
        if self.link is not None and not has_links:
            raise AdaposeError(f"{self.source} is not an .npz, so it has no numbered links. Leave out --link.")
        if self.video and has_frames:
            raise AdaposeError(f"{self.source} has frames of its own. Leave out --video.")
        if self.video and jumps_ns:
            raise AdaposeError(
                f"The clock of {self.source} jumps at {jumps_ns[0] / 1e9:.1f} s, so no one offset aligns it with a "
                "video. Import it alone, export it as .npz, and import each part with the video."
            )
        details = {"source": "imported", "origin": describe_file(self.source), "study": self.study} | details
        with ExitStack() as stack:
            if self.video:
                pictures = read_video(self.video)
                first = next(pictures)
                assert not isinstance(first, Loss)
                size = size_of(upright_and_small(first))
                details = {"has_one_clock": False} | details | {"image_size": size, "camera": describe_file(self.video)}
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


def _add_video(writer: SessionWriter, path: Path, items: Iterator[av.VideoFrame | Loss], size: ImageSize) -> None:
    """Only the pictures are encoded again, so sound, location and every other tag stay behind."""
    thinner, sizes, gaps = Thinner(), SizeKeeper(size), list[Gap]()
    start_s, last_s = None, None
    time_ns = untimed = other_view = 0
    with VideoWriter(writer.folder / VIDEO_FILE, size) as video, progress(f"Importing {path.name}", None):
        for item in items:
            if isinstance(item, Loss):
                gaps.append(Gap(time_ns=time_ns, stream="camera", cause=item.cause))
                continue
            if item.time is None or (last_s is not None and item.time <= last_s):
                untimed += 1
                continue
            start_s, last_s = item.time if start_s is None else start_s, item.time
            if not thinner.admits(time_ns := round((item.time - start_s) * 1e9)):
                continue
            picture = upright_and_small(item)
            if change := sizes.change(picture):
                gaps.append(Gap(time_ns=time_ns, stream="camera", cause=change.cause))
            if sizes.admits(picture):
                video.add(time_ns, picture)
                writer.tick.frames_ns.append(time_ns)
            else:
                other_view += 1
    if start_s is None or start_s == last_s:
        raise AdaposeError(f"{path} has no run of timed pictures. Give a video in a container, such as .mp4 or .mkv.")
    if untimed:
        cause = (
            f"Skipped {untimed} pictures whose times did not rise. If the video was joined from pieces, import the "
            "pieces separately."
        )
        gaps.append(Gap(time_ns=time_ns, stream="camera", cause=cause))
    if other_view:
        log.warning("Left out %s of %s. To use them, cut the video in two.", frames_in_words(other_view), path)
    writer.tick.gaps += gaps
    for gap in gaps[:_MAX_SHOWN_GAPS]:
        log.warning("At %.1f s of %s: %s", gap.time_ns / 1e9, path, gap.cause)
    if len(gaps) > _MAX_SHOWN_GAPS:
        log.warning("%s has %d gaps in all. `adapose inspect` lists them.", path, len(gaps))
