"""A video comes out as a player shows it, whether it is imported or stands in for a camera."""

import os
import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from adapose.clock import steady_ns
from adapose.collector.cameras import open_camera
from adapose.collector.capture import Capture, Frame
from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.session.video import read_frames
from support.agent import wait_until
from support.samples import grey_picture, write_pictures, write_video

COLOURS = np.array([[(8, 8, 8), (200, 40, 40)], [(40, 180, 60), (248, 248, 248)]], np.uint8)
QUARTERS = COLOURS.repeat(24, axis=0).repeat(32, axis=1)
B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:keyint=10:scenecut=0"}


def encode(path, frames, codec="libx264", options=None, **settings):
    """Write frames at 30 a second, with `settings` on the encoder."""
    with av.open(path, "w", options={"movflags": "faststart"} if path.endswith(".mp4") else None) as container:
        stream = container.add_stream(codec, rate=30, options=options)
        shape = {"width": frames[0].width, "height": frames[0].height}
        for name, value in (shape | settings).items():
            setattr(stream.codec_context, name, value)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return Path(path)


def greys(count):
    return [av.VideoFrame.from_ndarray(grey_picture(number)) for number in range(count)]


def noise(count):
    pictures = np.random.default_rng(0).integers(0, 256, (count, 48, 64, 3), np.uint8)
    return [av.VideoFrame.from_ndarray(picture) for picture in pictures]


def imported(path):
    """The session, and its pictures."""
    (session,) = import_sessions(path, f"sessions/{len(list(Path().glob('sessions/*')))}")
    frames = read_frames(session.video_path, session.frame_stamp_ns)
    return session, [frame.to_ndarray(format="rgb24").astype(int) for _, frame in frames]


def filmed(path, until):
    """What the file gives as a camera, up to the first item that meets the condition."""
    items = []
    with Capture(str(path), steady_ns) as capture:
        wait_until(lambda: items.extend(capture.take()) or any(map(until, items)))
    return items


@pytest.fixture(params=["imported", "as a camera"])
def shown(request):
    """A function from a video file to a picture of it."""
    if request.param == "imported":
        return lambda path: imported(path)[1][0]
    return lambda path: filmed(path, bool)[0].picture.to_ndarray(format="rgb24").astype(int)


def corners(picture):
    return picture[[6, -6]][:, [6, -6]]


def lost_frames(gaps):
    return sum(int(gap.cause.split(" lacks ")[1].split()[0]) for gap in gaps)


@pytest.mark.parametrize(
    ("matrix", "turn"),
    [
        ((1, 0, 0, 1), lambda picture: picture),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((-1, 0, 0, -1), lambda picture: np.rot90(picture, 2)),
        ((0, 1, -1, 0), lambda picture: np.rot90(picture, -1)),  # an upright phone's
        ((0, -1, 1, 0), np.rot90),
        ((0, 1, 1, 0), lambda picture: picture.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda picture: np.rot90(picture, 2).swapaxes(0, 1)),
    ],
)
def test_each_of_the_eight_orientations_is_applied(matrix, turn, shown):
    data = bytearray(write_pictures(Path("clip.mp4"), [(number / 30, QUARTERS) for number in range(3)]).read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    Path("clip.mp4").write_bytes(data)
    picture = shown("clip.mp4")
    assert picture.shape == turn(QUARTERS).shape
    np.testing.assert_allclose(corners(picture), turn(COLOURS), atol=5)


def test_wide_pixels_become_square(shown):
    frames = [av.VideoFrame.from_ndarray(QUARTERS) for _ in range(3)]
    assert shown(encode("clip.mp4", frames, sample_aspect_ratio=Fraction(3, 2))).shape == (48, 96, 3)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "matrix", "tag", "colour_range"),
    [
        ("webcam.avi", "mjpeg", "yuvj422p", "itu601", 5, 2),
        ("hd.mp4", "libx264", "yuv420p", "itu709", 1, 1),
        ("full-range-hd.mkv", "ffv1", "yuv420p", "itu709", 1, 2),
        ("ten-bits.mkv", "ffv1", "yuv420p10le", "itu709", 1, 1),
        ("unknown-matrix.mkv", "ffv1", "yuv420p", "itu601", 8, 1),
    ],
)
def test_colours_survive_any_range_and_matrix(name, codec, pixel_format, matrix, tag, colour_range, shown):
    frames = [
        av.VideoFrame.from_ndarray(QUARTERS).reformat(
            format=pixel_format, dst_colorspace=matrix, dst_color_range=colour_range
        )
        for _ in range(3)
    ]
    encode(name, frames, codec, pix_fmt=pixel_format, colorspace=tag, color_range=colour_range)
    np.testing.assert_allclose(corners(shown(name)), COLOURS, atol=4)


@pytest.mark.parametrize("name", ["clip.avi", "clip.mp4", "clip.mkv", "clip.ts"])
def test_b_frames_keep_their_order_and_times(name):
    session, pictures = imported(encode(name, greys(30), options=B_FRAMES))
    assert [round(picture.mean() / 8) for picture in pictures] == list(range(30))
    np.testing.assert_allclose(session.frame_stamp_ns / 1e9, np.arange(30) / 30, atol=1e-3)
    assert session.gaps == []


def test_b_frames_in_an_avi_play_at_an_even_pace_as_a_camera():
    pictures = open_camera(str(encode("clip.avi", greys(12), options=B_FRAMES)))
    np.testing.assert_allclose(np.diff([next(pictures).time for _ in range(12)]), 1 / 30)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_a_variable_frame_rate_is_no_loss(name):
    times_s = np.cumsum([0] + [1 / 30] * 10 + [1 / 7] * 5 + [1 / 30] * 10)
    assert imported(write_pictures(name, [(time_s, QUARTERS) for time_s in times_s]))[0].gaps == []


@pytest.mark.parametrize(
    ("name", "damage"),
    [(f"clip.{kind}", "hole") for kind in ("mp4", "mkv", "ts")]
    + [(f"clip.{kind}", "cut") for kind in ("mp4", "mkv", "avi")],
)
def test_lost_frames_are_counted_and_stored_as_gaps(name, damage, caplog):
    data = encode(name, noise(60), options=B_FRAMES).read_bytes()
    middle, length = len(data) // 2, len(data) // 8
    Path(name).write_bytes(data[:middle] + (bytes(length) + data[middle + length :] if damage == "hole" else b""))
    session, pictures = imported(name)
    assert 20 < len(pictures) < 58
    assert lost_frames(session.gaps) == 60 - len(pictures)
    assert {gap.stream for gap in session.gaps} == {"camera"}
    assert session.gaps[0].time_ns / 1e9 == pytest.approx(1, abs=0.2)
    assert session.gaps[0].cause in caplog.text


def test_a_cut_file_is_a_gap_as_a_camera_too():
    data = encode("clip.mp4", noise(20)).read_bytes()
    Path("clip.mp4").write_bytes(data[: len(data) // 2])
    assert filmed("clip.mp4", lambda item: not isinstance(item, Frame) and "cut short" in item.cause)


def joined(*sizes):
    """A transport stream with five frames of each size."""
    for part, size in enumerate(sizes):
        write_pictures(f"{part}.ts", [(1 + (5 * part + number) / 30, grey_picture(9, size)) for number in range(5)])
    Path("joined.ts").write_bytes(b"".join(Path(f"{part}.ts").read_bytes() for part in range(len(sizes))))
    return "joined.ts"


def test_a_change_of_size_is_a_gap_and_nothing_is_squashed(caplog):
    video = joined((64, 48), (48, 64), (128, 96))
    session, pictures = imported(video)
    assert np.round(session.frame_stamp_ns * 30e-9).tolist() == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    assert [round(gap.time_ns * 30e-9) for gap in session.gaps] == [5, 10]
    assert "from 64x48 to 48x64" in session.gaps[0].cause
    assert "Left out 5 frames" in caplog.text
    assert {picture.shape for picture in pictures} == {(48, 64, 3)}

    items = filmed(video, lambda item: not isinstance(item, Frame) and "to 128x96" in item.cause)
    assert all(item.picture.width > item.picture.height for item in items if isinstance(item, Frame))


def test_a_drawing_is_refused_with_a_message():
    Path("drawing.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect/></svg>')
    with pytest.raises(AdaposeError, match="nothing that adapose can import"):
        import_sessions("drawing.svg", "session")
    with pytest.raises(AdaposeError, match=r"Cannot play drawing\.svg"):
        filmed("drawing.svg", bool)


def test_a_file_name_need_not_be_utf_8():
    try:
        name = write_video(Path("clip.mp4"), 3).rename(os.fsdecode(b"caf\xe9.mp4"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert imported(name)[0].info.camera == "file caf\N{REPLACEMENT CHARACTER}.mp4"


def test_videos_from_other_programs(data):
    def read(name):
        return imported(data / "problem-files" / f"video-{name}")

    base = np.array(read("base.mp4")[1])
    for name in "mirror-tag.mp4", "h264b.avi", "turned.ts":
        assert abs(read(name)[1] - base).mean() < 5, name
    for name, lost in ("hole.mp4", 5), ("cut-faststart.mp4", 16):
        session, pictures = read(name)
        assert (len(pictures), lost_frames(session.gaps)) == (30 - lost, lost)
    assert read("wide-pixels.mp4")[0].info.image_size == (854, 480)
    bars = read("full-range.avi")[1][0][100, 40::80]
    np.testing.assert_allclose(bars, [[8] * 3, [200, 40, 40], [128] * 3, [248] * 3], atol=3)


def test_joined_pieces_whose_times_start_again_get_advice(caplog):
    Path("twice.ts").write_bytes(Path(joined((64, 48))).read_bytes() * 2)
    imported("twice.ts")
    assert "import the pieces separately" in caplog.text
