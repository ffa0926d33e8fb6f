"""The three kinds of camera. Each yields a picture at the moment it is taken."""

import math
import os
import re
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import av

from adapose.collector.decoding import Decoder, Loss, NoVideoError, VideoPacket, frames_in_words
from adapose.collector.pictures import read_video
from adapose.collector.webcams import list_cameras, open_webcam
from adapose.errors import AdaposeError

Pictures = Generator[av.VideoFrame | Loss, None, None]

FROZEN_AFTER_S = 1.5
UNKNOWN_HOST = "..."
_STALL_S = 0.2
_STREAM_TIMEOUT_S = 5.0
# Over UDP, which is FFmpeg's first choice for RTSP, a lost datagram smears the picture until the next key frame.
_STREAM_OPTIONS = {"analyzeduration": "100000", "rtsp_transport": "tcp"}
_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9]*)://(?P<authority>[^/?#]*)(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?")


def open_camera(camera: str) -> Pictures:
    """Open a webcam's index, a stream's URL or a video file. Failure raises AdaposeError; the pictures never end."""
    if camera.isdecimal():
        return _current(_changing(open_webcam(int(camera)), camera))
    if _URL.fullmatch(camera):
        return _current(_stream(camera))
    return _file(_existing_file(camera))


def describe_camera(camera: str) -> str:
    """Return a name that is safe to store and show.

    An address can carry a password before the host, in the path or in the query, so only a plain host is ever named.
    """
    if camera.isdecimal():
        return list_cameras().get(int(camera), f"camera {camera}")
    if not (url := _URL.fullmatch(camera)):
        return describe_file(Path(camera)) if _is_on_disk(camera) else "the camera"
    host = url["authority"].rpartition("@")[2]
    # With an @ further on, there is no telling which side of it is the password.
    is_plain = _HOST_AND_PORT.fullmatch(host) and "@" not in url["rest"]
    return f"{url['scheme']}://{host if is_plain else UNKNOWN_HOST}"


def describe_file(path: Path) -> str:
    """Name a file in text that JSON can hold, which a name that is not UTF-8 is not."""
    return f"file {os.fsencode(path.name).decode(errors='replace')}"


def _is_on_disk(camera: str) -> bool:
    return os.path.exists(camera)  # noqa: PTH110  # Path.exists can raise an error that quotes the name


def _existing_file(camera: str) -> Path:
    if not _is_on_disk(camera):  # it may be an address without its scheme, and then no part of it is safe to show
        raise AdaposeError(
            "The camera is not a webcam's index, a stream's URL or a file that exists. Check the file's name, or "
            "start the address with rtsp:// or http://."
        )
    return Path(camera)


def _stream(url: str) -> Pictures:
    has_worked = False
    try:
        with av.open(url, timeout=_STREAM_TIMEOUT_S, options=_STREAM_OPTIONS) as container:
            decoder = Decoder(container)
            pictures = _decoded(decoder, container.demux(decoder.stream))
            # H.264 and its like leave out the sensor's noise, and so repeat the picture of a still room exactly.
            for picture in _changing(pictures, url) if decoder.codec.codec.intra_only else pictures:
                has_worked = True
                yield picture
        cause = "the stream ended"
    except NoVideoError as error:
        cause = str(error)
    except av.FFmpegError as error:
        cause = error.strerror or "an unknown error"  # the error's full text has the URL, password and all
    advice = "Check its power and the network." if has_worked else "Check the camera's address and password."
    raise AdaposeError(f"Cannot read {describe_camera(url)}: {cause}. {advice}")


def _decoded(decoder: Decoder, packets: Iterator[VideoPacket]) -> Pictures:
    """Report damaged pictures at most once a second, so that a bad network does not flood the list of gaps."""
    reported, reported_at_s = None, -math.inf
    for packet in packets:
        for picture in decoder.decode(packet):
            if reported is None:  # failures before the first picture are no loss: it was joined between key frames
                reported = decoder.failures
            if decoder.failures > reported and time.monotonic() - reported_at_s >= 1:
                yield Loss(f"{frames_in_words(decoder.failures - reported)} from the camera came damaged.")
                reported, reported_at_s = decoder.failures, time.monotonic()
            yield picture


def _file(path: Path) -> Pictures:
    """Plays by the file's own timestamps, and loops."""
    due_s = None
    while True:
        previous_s, interval_s = None, 1 / 31
        for item in read_video(path):
            if not isinstance(item, Loss):
                if previous_s is not None and item.time is not None and item.time > previous_s:
                    interval_s = item.time - previous_s
                due_s = time.monotonic() if due_s is None else due_s + interval_s
                previous_s = item.time or 0.0
                time.sleep(max(0, due_s - time.monotonic()))
            yield item


def _changing(pictures: Pictures, camera: str) -> Pictures:
    """An unplugged camera may go on giving its last picture. A working sensor never repeats one for long."""
    previous, changed_at_s = None, 0.0
    with closing(pictures):
        for picture in pictures:
            if isinstance(picture, Loss):
                yield picture
            elif (checksum := zlib.crc32(picture.planes[0])) != previous:
                previous, changed_at_s = checksum, time.monotonic()
                yield picture
            elif time.monotonic() - changed_at_s > FROZEN_AFTER_S:
                raise AdaposeError(f"The picture of {describe_camera(camera)} is frozen. Check its cable and cover.")


def _current(pictures: Pictures) -> Pictures:
    """After a stall, the pictures that queued up come in a rush. They are old, and would be stamped as new."""
    arrived_s, usual_s, is_catching_up = time.monotonic(), None, False
    with closing(pictures):
        for picture in pictures:
            if isinstance(picture, Loss):
                yield picture
                continue
            interval_s = time.monotonic() - arrived_s
            arrived_s += interval_s
            if usual_s and interval_s > max(_STALL_S, 4 * usual_s):
                is_catching_up, usual_s = True, 1.1 * usual_s  # it may have slowed down for good
            elif not (is_catching_up and usual_s and interval_s < usual_s / 2):
                is_catching_up, usual_s = False, 0.9 * (usual_s or 0.04) + 0.1 * min(interval_s, 0.5)
                yield picture
