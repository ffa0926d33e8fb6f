"""What a replay shows beside its poses: the session's frames, video and labels, or why it cannot."""

import shlex
from typing import TYPE_CHECKING

import numpy as np

from adapose.frontend import STEP_NS
from adapose.server.sources.base import MAX_FRAME_DISTANCE_NS, Truth
from adapose.session import Session

if TYPE_CHECKING:
    from adapose.server.pictures import Pictures


class Footage:
    def __init__(self, session: Session, span_ns: tuple[int, int], *, shares_video: bool, has_model: bool) -> None:
        self._session, self._shares_video, self._has_model = session, shares_video, has_model
        self._had_video = session.video_path.is_file()
        self._has_frames = session.is_aligned and len(session.frame_time_ns) > 0
        self.frame_time_ns = session.frame_time_ns if self._has_frames else np.arange(*span_ns, STEP_NS)
        """The camera's frames; without any, one for each pose."""
        self.truth: Truth | None = None
        if session.is_aligned and session.info.image_size and (labels := session.labels()):
            self.truth = Truth(labels.time_ns, labels.keypoints / session.info.image_size)
        self.pictures: Pictures | None = None
        if self._has_frames and not self._why_no_video():
            from adapose.server import pictures  # a live server has no use for a video decoder's memory

            self.pictures = pictures.Pictures(session)

    def has_video(self) -> bool:
        """Whether the video can be shown now. One that has been deleted is closed, so that it leaves the disk."""
        if self.pictures and self._why_no_video():
            self.pictures.close()
            return False
        return self.pictures is not None

    def frame_at(self, time_ns: int) -> int:
        """The number of the last frame that was taken at or before a time; 0 before the first."""
        return max(0, int(self.frame_time_ns.searchsorted(time_ns, "right")) - 1)

    def jpeg_at(self, time_s: float) -> bytes:
        """The nearest video frame; nothing where there is none."""
        return self.pictures.at(time_s) if self.pictures and self.has_video() else b""

    def notice(self, time_ns: int) -> str | None:
        """Why the video or the label is missing at a time, and the fix."""
        session = self._session
        if not session.is_aligned:
            return (
                "No video or labels, because they are not aligned with the CSI. Find the offset with "
                f"`{self._command('inspect')} --picture picture.png`, set it with `{self._command('align')} "
                "--camera-delay MS`, and start the replay again."
            )
        if not self._has_frames:
            return (
                "No video or labels, because this session has only CSI. Record with --camera, or import with --video."
            )
        frame = self.frame_at(time_ns)
        if abs(self.frame_time_ns[frame : frame + 2] - time_ns).min() > MAX_FRAME_DISTANCE_NS:
            return "No video or label here, because the session has no frames at this time. Go to another time."
        reasons = self._why_no_video() or self._why_no_pictures(), self._why_no_labels()
        return " ".join(filter(None, reasons)) or None

    def _why_no_video(self) -> str | None:
        path = self._session.video_path
        if path.is_symlink():
            return f"No video, because {path.name} is a link, and links are not served. Copy the file into the session."
        if not path.is_file() and self._had_video:
            return "The video has been deleted. The replay goes on without it."
        if not path.is_file():
            return "No video: it was deleted, or never made. To have one, record with --camera or import with --video."
        if not self._has_model:
            return "No video, because it is shown only with a model's poses. Give `adapose serve` a model."
        if not self._shares_video:
            return (
                "The video is withheld, because other machines can reach this server. To show it, add `--share-video`."
            )
        return None

    def _why_no_pictures(self) -> str | None:
        if not self.pictures:
            return "Start the replay again to see its video."
        if self.pictures.is_damaged:
            return (
                f"Some video is missing, because {self._session.video_path.name} is cut short or damaged. Restore it."
            )
        return None

    def _why_no_labels(self) -> str | None:
        if self.truth:
            return None
        if not self._session.video_path.exists():
            return "No labels, and they can be made only from video."
        return f"No labels yet. Run `{self._command('label')}`, and start the replay again."

    def _command(self, name: str) -> str:
        return shlex.join(["adapose", name, str(self._session.path.absolute())])
