import json
import re
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from mcap.reader import make_reader

from adapose.atheros import Records
from adapose.clock import Probe
from adapose.collector.exporting import export_session
from adapose.collector.inspecting import inspect_session
from adapose.errors import AdaposeError
from adapose.link.protocol import Batch
from adapose.packets import Packets
from adapose.session import Labels, LabelsInfo, Session, SessionInfo, find_sessions, new_session
from adapose.session.alignment import Alignment
from adapose.session.video import VideoWriter, read_frames
from adapose.skeleton import ImageSize
from support.filming import film
from support.samples import random_packets

PACKETS = random_packets(6, (1, 1, 3), rate_hz=1)


def write_session(path="session", seconds_per_sync=1):
    with new_session(Path(path), SessionInfo(source="live", origin="test")) as writer:
        for index in range(len(PACKETS)):
            writer.add_batch(Batch(9, index, Records.encode(PACKETS[index : index + 1])))
            writer.tick.probes.append(Probe(9, index * 10**9 + 400, index * 10**9, index * 10**9 + 600))
            writer.tick.frames_ns.append(index * 10**9)
            writer.sync(index * seconds_per_sync * 10**9)
    return Session(path)


def test_packets_frames_and_the_clock_come_back():
    session = write_session()
    packets = Packets.join(session.packets())
    np.testing.assert_array_equal(packets.csi, PACKETS.csi)
    np.testing.assert_array_equal(session.frame_time_ns, PACKETS.time_ns)
    np.testing.assert_allclose(session.session_time_ns(9, packets.time_ns) - PACKETS.time_ns, 500, atol=1)


def test_segments_last_a_minute_and_are_standard_mcap():
    session = write_session(seconds_per_sync=30)
    segments = sorted((session.path / "packets").iterdir())
    assert len(segments) == 3
    for segment in segments:
        with segment.open("rb") as file:
            assert [channel.topic for _, channel, _ in make_reader(file).iter_messages()] == ["/records"] * 2
    np.testing.assert_array_equal(Packets.join(session.packets()).csi, PACKETS.csi)


def test_packets_cut_at_any_byte_give_a_prefix(caplog):
    session = write_session()
    (segment,) = (session.path / "packets").iterdir()
    whole, counts = segment.read_bytes(), []
    for length in range(len(whole)):
        segment.write_bytes(whole[:length])
        pieces = list(session.packets())
        for index, piece in enumerate(pieces):
            np.testing.assert_array_equal(piece.csi[0], PACKETS.csi[index])
        counts.append(len(pieces))
    assert counts == sorted(counts)
    assert set(counts) == set(range(7))
    named = {int(count) for count in re.findall(r"lacks (\d) of its 6 packets", caplog.text)}
    assert named == {1, 2, 3, 4, 5, 6}


def test_a_timeline_cut_at_any_byte_gives_a_prefix():
    timeline = write_session().path / "timeline.mcap"
    whole, counts = timeline.read_bytes(), set()
    for length in range(len(whole)):
        timeline.write_bytes(whole[:length])
        frames_ns = Session("session").frame_time_ns
        np.testing.assert_array_equal(frames_ns, PACKETS.time_ns[: len(frames_ns)])
        counts.add(len(frames_ns))
    assert counts == set(range(7))


def test_a_flipped_bit_anywhere_costs_at_most_one_message_and_is_reported(caplog):
    session = write_session()
    (segment,) = (session.path / "packets").iterdir()
    whole, outcomes = segment.read_bytes(), set()
    for position in range(len(whole) - 8):
        segment.write_bytes(whole[:position] + bytes([whole[position] ^ 16]) + whole[position + 1 :])
        caplog.clear()
        packets = Packets.join(session.packets())
        np.testing.assert_array_equal(packets.csi, PACKETS.csi[packets.time_ns // 10**9])
        outcomes.add((len(packets), len(packets) < 6 and "damaged" in caplog.text))
    assert outcomes == {(6, False), (5, True)}


def test_the_commonest_shape_is_used_and_the_rest_is_kept():
    with new_session(Path("mixed"), SessionInfo(source="live", origin="test")) as writer:
        parts = [Records.encode(random_packets(count, shape)) for count, shape in [(2, (3, 2, 56)), (5, (3, 1, 114))]]
        writer.add_batch(Batch(1, 0, Records.join(parts)))
    session = Session("mixed")
    assert session.shapes == {(3, 1, 114): 5, (3, 2, 56): 2}
    assert Packets.join(session.packets()).csi.shape == (5, 3, 1, 114)
    assert sum(map(len, session.records())) == 7


def test_video_cut_anywhere_gives_a_prefix_with_the_right_frame_numbers():
    time_ns, path = np.cumsum(np.tile([20, 33, 71], 10)) * 1_000_123, Path("video.mkv")
    with VideoWriter(path, ImageSize(32, 32)) as video:
        for number, frame_ns in enumerate(time_ns):
            video.add(int(frame_ns), av.VideoFrame.from_ndarray(np.full((32, 32, 3), number * 8, np.uint8)))
    whole, counts = path.read_bytes(), []
    for length in [*range(0, len(whole), 13), len(whole)]:
        path.write_bytes(whole[:length])
        found = [
            (index, round(picture.to_ndarray(format="rgb24").mean() / 8))
            for index, picture in read_frames(path, time_ns)
        ]
        assert found == [(number, number) for number in range(len(found))]
        counts.append(len(found))
    assert counts[-1] == 30
    assert len(set(counts)) > 10


def test_labels_are_matched_to_frames_by_time():
    session = write_session()
    labels = Labels.unknown(LabelsInfo(made_by="test"), session.frame_time_ns[[1, 4]])
    labels.set_person(0, np.ones((17, 2)))
    labels.set_empty(1)
    labels.write(session.labels_path)
    assert session.labels().state.tolist() == [0, 1, 0, 0, 2, 0]
    assert (session.labels().keypoints[1] == 1).all()


def test_a_session_opens_with_its_json_files_cut_at_any_byte():
    session = write_session()
    Alignment(by_hand_ms=40).write(session.path / "alignment.json")
    for file in session.path.glob("*.json"):
        whole = file.read_bytes()
        for length in range(len(whole) - 1):
            file.write_bytes(whole[:length])
            assert Session("session").info == session.info
            assert len(Session("session").frame_time_ns) == 6
        file.write_bytes(whole)


def test_a_newer_format_asks_for_an_upgrade():
    file = write_session().path / "session.json"
    file.write_text(json.dumps({"format_version": 2, "unheard_of": True}))
    with pytest.raises(AdaposeError, match="Upgrade adapose"):
        Session("session")


def test_a_folder_of_sessions_is_searched_and_each_is_found_once():
    for path in "study/b/day 1", "study/a":
        write_session(path)
    shutil.copytree("study/a", "study/.c.partial/new")
    assert [str(session.path) for session in find_sessions(["study", "study/a"])] == ["study/a", "study/b/day 1"]
    with pytest.raises(AdaposeError, match="not a session"):
        find_sessions(["study", "typo"])


def test_a_session_is_private():
    path = write_session().path
    assert path.stat().st_mode & 0o077 == 0
    assert (path / ".gitignore").read_text() == "*\n"


def test_skimming_a_video_gives_the_same_pictures_but_few():
    texture = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    session = film([np.roll(texture, number, axis=1) for number in range(130)])
    whole, skimmed = (
        {
            index: frame.to_ndarray()
            for index, frame in read_frames(session.video_path, session.frame_stamp_ns, skims=skims)
        }
        for skims in (False, True)
    )
    assert {0, 1, 2, 3, 4} < set(skimmed)
    assert len(skimmed) < len(whole) / 2
    assert all(np.array_equal(picture, whole[index]) for index, picture in skimmed.items())


def test_a_cloud_syncs_copy_of_a_packet_file_is_not_read():
    folder = write_session().path / "packets"
    shutil.copy(folder / "000000.mcap", folder / "000000 2.mcap")
    np.testing.assert_array_equal(Packets.join(Session("session").packets()).csi, PACKETS.csi)


def test_a_missing_packet_file_is_named_and_an_empty_export_is_refused():
    folder = write_session(seconds_per_sync=30).path / "packets"
    (folder / "000001.mcap").unlink()
    assert "lacks 2 of its 6 packets" in inspect_session(Session("session")).problems[0]
    shutil.rmtree(folder)
    for out in "out.npz", "out.dat":
        with pytest.raises(AdaposeError, match="lacks 6 of its 6 packets"):
            export_session("session", out)
        assert not Path(out).exists()


def test_a_slow_start_does_not_set_the_rate():
    packets = random_packets(6000, (1, 1, 3), rate_hz=100)
    packets = packets[(packets.time_ns > 15e9) | (np.arange(6000) % 5 == 0)]
    with new_session(Path("session"), SessionInfo(source="live", origin="test")) as writer:
        for first in range(0, len(packets), 10):
            writer.add_packets(packets[first : first + 10])
    assert Session("session").packet_rate_hz == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("one", ["study/a", Path("study/a")])
def test_one_path_is_not_split_into_letters(one):
    write_session("study/a")
    assert [session.path for session in find_sessions(one)] == [Path("study/a")]
