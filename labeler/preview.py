"""`preview`: a session's video with its labels drawn on, as a contact sheet or as a film."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from adapose.errors import AdaposeError, choose
from adapose.outputs import new_result
from adapose.progress import progress
from adapose.session import FrameState, Labels, Session, find_session
from adapose.session.labels import Mark
from adapose.session.video import VideoWriter, read_frames
from adapose.skeleton import BONES, JOINT_NAMES

SHEET_PICTURES = 40
_SHEET_WIDTH_PX = 1920
_SIDE_COLOURS = {"left": "#20c8ff", "right": "#ffb000"}  # as on the live page
_FAULT_COLOUR = "#ff2850"
_CAPTIONS = {
    FrameState.PERSON: ("person", "#14532d"),
    FrameState.EMPTY: ("empty", "#1e3a8a"),
    FrameState.UNKNOWN: ("unknown", "#7f1d1d"),
    FrameState.SECOND_PERSON: ("unknown: second person", "#7f1d1d"),
    FrameState.OUT_OF_VIEW: ("unknown: out of view", "#7f1d1d"),
}


def preview(session: Path | str, out: Path | str, *, overwrite: bool = False) -> None:
    """Write a contact sheet (.jpg, .png) or a film (.mp4, .mkv). Left is blue, right amber, and faults red."""
    writers = {".jpg": _write_sheet, ".png": _write_sheet, ".mp4": _write_film, ".mkv": _write_film}
    write = choose("preview format", Path(out).suffix.lower(), writers)
    opened = find_session(session)
    if not opened.video_path.exists() or not next(read_frames(opened.video_path, opened.frame_stamp_ns), None):
        raise AdaposeError(f"{opened.path} has no video to draw on. `adapose serve MODEL --replay` shows its labels.")
    if not (labels := opened.labels(as_found=True)):
        raise AdaposeError(f"{opened.path} has no labels to draw. Run `adapose label`.")
    with new_result(Path(out), overwrite=overwrite) as draft:
        write(opened, labels, draft)


def _write_sheet(session: Session, labels: Labels, path: Path) -> None:
    assert session.info.image_size
    width, height = session.info.image_size
    columns = 5 if width > height else 10
    size = _SHEET_WIDTH_PX // columns, _SHEET_WIDTH_PX // columns * height // width
    tiles = [_drawn(picture, labels, frame, size) for frame, picture in _spread_frames(session)]
    sheet = Image.new("RGB", (size[0] * min(columns, len(tiles)), size[1] * -(-len(tiles) // columns)))
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (number % columns * size[0], number // columns * size[1]))
    sheet.save(path, quality=90)


def _spread_frames(session: Session) -> Iterator[tuple[int, av.VideoFrame]]:
    stamps_ns = session.frame_stamp_ns
    for frame in np.unique(np.linspace(0, len(stamps_ns) - 1, SHEET_PICTURES, dtype=int)).tolist():
        yield from islice(read_frames(session.video_path, stamps_ns, frame), 1)


def _write_film(session: Session, labels: Labels, path: Path) -> None:
    size, stamps_ns = session.info.image_size, session.frame_stamp_ns
    assert size
    with VideoWriter(path, size) as film, progress(f"Drawing {session.path}", len(stamps_ns)) as advance:
        for frame, picture in read_frames(session.video_path, stamps_ns):
            drawn = np.asarray(_drawn(picture, labels, frame, size))
            film.add(int(stamps_ns[frame] - stamps_ns[0]), av.VideoFrame.from_ndarray(drawn))
            advance(1)


def _drawn(picture: av.VideoFrame, labels: Labels, frame: int, size: tuple[int, int]) -> Image.Image:
    image = Image.fromarray(picture.reformat(*size, "rgb24", interpolation="AREA").to_ndarray())
    pen, unit_px = ImageDraw.Draw(image), max(2, max(size) // 240)
    if np.isfinite(pose := labels.keypoints[frame] * size[0] / picture.width).all():
        colours = [_SIDE_COLOURS.get(name.split("_")[0], "white") for name in JOINT_NAMES]
        for start, end in BONES:
            colour = colours[start] if colours[start] == colours[end] else "white"
            pen.line(pose[[start, end]].ravel().tolist(), colour, unit_px)
        for point, colour, marks in zip(pose.tolist(), colours, labels.marks[frame].tolist(), strict=True):
            pen.circle(point, *((2 * unit_px, _FAULT_COLOUR) if marks & Mark.FAULTS else (unit_px, colour)))
    words, background = _CAPTIONS[FrameState(labels.state[frame])]
    caption = f" {(labels.time_ns[frame] - labels.time_ns[0]) / 1e9:.1f} s  {words} "
    font = ImageFont.load_default(max(12, size[0] // 28))
    pen.rectangle((0, 0, pen.textlength(caption, font), pen.textbbox((0, 0), "pg", font)[3] + 2), background)
    pen.text((0, 0), caption, "white", font)
    return image
