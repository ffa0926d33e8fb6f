"""Sessions of chosen pictures."""

from pathlib import Path

import av

from adapose.session import Session, SessionInfo, new_session
from adapose.session.video import VideoWriter
from adapose.skeleton import ImageSize


def film(pictures, path="session", interval_ms=32):
    size = ImageSize(*pictures[0].shape[1::-1])
    info = SessionInfo(source="imported", origin="test", image_size=size)
    with new_session(Path(path), info) as writer, VideoWriter(writer.folder / "video.mkv", size) as video:
        for number, picture in enumerate(pictures):
            writer.tick.frames_ns.append(number * interval_ms * 1_000_000)
            video.add(writer.tick.frames_ns[-1], av.VideoFrame.from_ndarray(picture))
    return Session(path)


def pictures_of(video, shrink=1):
    with av.open(video) as file:
        return [
            frame.to_ndarray(width=frame.width // shrink, height=frame.height // shrink, format="rgb24")
            for frame in file.decode(video=0)
        ]
