import json
import shutil
import struct
import zipfile
from pathlib import Path

import av
import csiread
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

from adapose.atheros import Records
from adapose.collector.importers import IMPORTERS
from adapose.collector.importing import import_sessions
from adapose.collector.inspecting import inspect_session
from adapose.errors import AdaposeError
from adapose.packets import Packets
from adapose.session import Session
from adapose.session.info import Study
from adapose.session.video import read_frames
from adapose.trainer.prediction import predict
from adapose.trainer.training import train
from support.samples import grey_picture, random_packets, write_pictures

RADIOS = {"intel5300.dat": (540, (3, 2, 30)), "nexmon-43455c0.pcap": (566, (1, 1, 241)), "esp32.csv": (33, (1, 1, 51))}


def packets_of(source, out="session"):
    return Packets.join(import_sessions(source, out)[0].packets())


def write_mmfi(folder, frames=40, labels=True):
    packets = random_packets(frames * 10, seed=frames)
    for name in ["wifi-csi"] + ["rgb"] * labels:
        (folder / name).mkdir(parents=True)
    for number, csi in enumerate(
        packets.csi[:, :, 0].astype(complex).reshape(frames, 10, 3, 114).transpose(0, 2, 3, 1), 1
    ):
        with np.errstate(divide="ignore"):
            savemat(
                folder / f"wifi-csi/frame{number:03}.mat",
                {"CSIamp": 20 * np.log10(abs(csi)), "CSIphase": np.angle(csi)},
            )
        if labels:
            np.save(folder / f"rgb/frame{number:03}.npy", np.random.default_rng(number).uniform(50, 400, (17, 2)))
    return packets


def test_every_real_atheros_log_imports_as_expected(data):
    for name, expected in json.loads((data / "atheros/expected.json").read_text()).items():
        if not expected["shapes_rx_streams_tones"]:
            with pytest.raises(AdaposeError, match="CSI firmware"):
                import_sessions(data / "atheros" / name, name)
            continue
        (session,) = import_sessions(data / "atheros" / name, name)
        assert {str(shape): count for shape, count in session.shapes.items()} == expected["shapes_rx_streams_tones"]
        sums = Packets.join(session.packets()).csi.sum(axis=(0, 3), dtype=complex)
        assert sums.real.tolist() == expected["commonest_shape_sum_real_by_rx_stream"]
        assert sums.imag.tolist() == expected["commonest_shape_sum_imag_by_rx_stream"]
        assert 2400 < session.info.channel_mhz < 6000


def test_real_mmfi_gives_back_exact_integers(data):
    (session,) = import_sessions(data / "mmfi-sequence", "session")
    csi = Packets.join(session.packets()).csi
    assert csi.shape == (2970, 3, 1, 114)
    assert (csi == csi.round()).all()
    for number, file in enumerate(sorted((data / "mmfi-sequence/wifi-csi").iterdir())):
        stored, ours = loadmat(file), csi[number * 10 :][:10, :, 0].transpose(1, 2, 0).astype(complex)
        np.testing.assert_allclose(ours, 10 ** (stored["CSIamp"] / 20) * np.exp(1j * stored["CSIphase"]), atol=1e-9)
    assert (session.info.has_nominal_times, len(session.frame_time_ns), session.labels()) == (True, 297, None)


def test_an_mmfi_tree_keeps_room_person_and_action_and_trains(caplog):
    packets = write_mmfi(Path("MMFi/E01/S03/A07"))
    write_mmfi(Path("MMFi/E02/S11/A02"), labels=False)
    Path("MMFi/E01/S03/A07/wifi-csi/frame005.mat").write_bytes(b"")
    Path("MMFi/E01/S03/A07/rgb/frame009.npy").write_bytes(b"cut")
    first, second = import_sessions("MMFi", "sessions")
    assert (str(first.path), first.info.study) == (
        "sessions/E01/S03/A07",
        Study(person="S03", room="E01", action="A07"),
    )
    assert (second.info.study.person, second.labels()) == ("S11", None)
    np.testing.assert_array_equal(Packets.join(first.packets()).csi, np.delete(packets.csi, range(40, 50), axis=0))
    assert "Skipped 1 empty or damaged" in caplog.text
    assert np.bincount(first.labels().state).tolist() == [1, 38]
    assert train([first.path], "model", updates=40).card.history[0].labelled_steps > 90
    assert np.isfinite(predict("model", second.path).keypoints).mean() > 0.85


def test_other_radios_agree_with_csireads_file_readers(data):
    folder = data / "other-radios"
    found = {name: packets_of(folder / name, name) for name in RADIOS}
    assert {name: (len(packets), packets.shape) for name, packets in found.items()} == RADIOS

    (intel := csiread.Intel(str(folder / "intel5300.dat"), 3, 2, if_report=False)).read()
    np.testing.assert_array_equal(found["intel5300.dat"].csi, intel.csi.transpose(0, 2, 3, 1))
    np.testing.assert_array_equal(found["intel5300.dat"].time_ns // 1000, intel.timestamp_low - intel.timestamp_low[0])
    (nexmon := csiread.NexmonPull46(str(folder / "nexmon-43455c0.pcap"), "43455c0", 80, if_report=False)).read()
    np.testing.assert_array_equal(found["nexmon-43455c0.pcap"].csi[:, 0, 0, 121:], nexmon.csi[:, 3:123])
    np.testing.assert_array_equal(found["nexmon-43455c0.pcap"].rssi_db[:, 0], nexmon.rssi + 92)
    assert found["esp32.csv"].csi[0, 0, 0, [0, 25, 26]].tolist() == [-20 + 8j, 9 - 6j, -1 - 20j]


@pytest.mark.parametrize("name", RADIOS)
def test_damaged_records_of_other_radios_are_skipped_and_counted(data, name, caplog):
    whole = (data / "other-radios" / name).read_bytes()
    middle = len(whole) // 2
    Path("damaged").write_bytes(whole[:middle] + b"\xff" * 1500 + whole[middle + 1500 : -100])
    assert RADIOS[name][0] - 7 <= len(packets_of("damaged")) < RADIOS[name][0]
    assert "damaged records" in caplog.text


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from(list(RADIOS)),
    st.lists(st.tuples(st.integers(0, 2999), st.integers(0, 255)), max_size=40),
    st.integers(1, 3000),
)
def test_no_corruption_of_another_radios_file_crashes(data, tmp_path_factory, name, changes, length):
    content = bytearray((data / "other-radios" / name).read_bytes()[:3000])
    for position, value in changes:
        content[position] = value
    (file := tmp_path_factory.mktemp("corrupt") / "capture").write_bytes(content[:length])
    try:
        assert np.isfinite(packets_of(file, file.with_name("session")).csi).all()
    except AdaposeError:
        assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(("shape", "rate_hz"), [((1, 1, 51), 10), ((3, 2, 30), 50), ((1, 1, 242), 2000)])
def test_any_shape_and_rate_trains(shape, rate_hz):
    packets, keypoints = (
        random_packets(5 * rate_hz, shape, rate_hz),
        np.random.default_rng(0).uniform(9, 99, (50, 17, 2)),
    )
    np.savez(
        "in.npz",
        csi=packets.csi,
        csi_time=packets.time_ns / 1e9,
        frame_time=np.arange(50) / 10,
        keypoints=keypoints,
        image_size=[99, 99],
    )
    import_sessions("in.npz", "session")
    assert train(["session"], "model", updates=2).card.history[0].labelled_steps > 120


def test_a_video_with_three_frame_rates_keeps_its_true_times():
    times_s = np.cumsum([0] + [1 / 30] * 10 + [1 / 7] * 10 + [1 / 15] * 10)
    write_pictures("clip.mp4", [(time_s + 3, grey_picture(number)) for number, time_s in enumerate(times_s)])
    (session,) = import_sessions("clip.mp4", "session", study=Study(person="=1+1 <b>"))
    np.testing.assert_allclose(session.frame_time_ns / 1e9, times_s, atol=1e-4)
    frames = read_frames(session.video_path, session.frame_stamp_ns)
    assert [round(frame.to_ndarray(format="rgb24").mean() / 8) for _, frame in frames] == list(range(31))
    assert session.info.study.person == "=1+1 <b>"


def test_pictures_whose_times_do_not_rise_are_skipped_and_counted(caplog):
    """Two transport streams end to end: the second starts again from zero."""
    write_pictures("part.ts", [(number / 10, grey_picture(number)) for number in range(10)])
    Path("joined.ts").write_bytes(Path("part.ts").read_bytes() * 2)
    assert len(import_sessions("joined.ts", "session")[0].frame_time_ns) == 10
    assert "Skipped 10 pictures" in caplog.text


def test_a_phones_video_is_turned_upright_and_loses_its_sound_and_location():
    def as_a_phone_would(container, stream):
        container.metadata["location"] = "+48.8583+002.2945/"
        stream.set_display_rotation(-90)
        sound = container.add_stream("aac", rate=8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), format="fltp", layout="mono")
        silence.sample_rate = 8000
        container.mux(sound.encode(silence))

    bright_on_the_left = np.repeat([[[250] * 3, [0] * 3]], 32, axis=1).repeat(48, axis=0).astype(np.uint8)
    write_pictures("phone.mp4", [(number / 30, bright_on_the_left) for number in range(5)], as_a_phone_would)
    with av.open("phone.mp4") as original:
        assert original.streams.audio
        assert "48.8583" in original.metadata["location"]
    (session,) = import_sessions("phone.mp4", "session")
    picture = next(read_frames(session.video_path, session.frame_stamp_ns))[1].to_ndarray(format="gray")
    assert (picture.shape, picture[5, 24] > 200, picture[-5, 24] < 50) == ((64, 48), True, True)
    with av.open(session.video_path) as stored:
        assert ([stream.type for stream in stored.streams], set(map(str.lower, stored.metadata))) == (
            ["video"],
            {"encoder"},
        )
        assert not next(stored.decode(video=0)).rotation


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", b"hello\n" * 5000, "nothing that adapose can import"),
        ("empty.dat", b"", "is empty"),
        ("new.pcap", b"\n\r\r\n" + bytes(99), "header is damaged"),
        ("other.pcap", b"\xd4\xc3\xb2\xa1" + bytes(20), "no Nexmon packets"),
        ("table.csv", b"time,CSI_DATA,label\n1,2,3\n", "nothing that adapose can import"),
    ],
    ids=["text", "empty", "pcapng", "other pcap", "other table"],
)
def test_other_files_are_explained(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(AdaposeError, match=cause):
        import_sessions(name, "session")
    assert not Path("session").exists()


def claimed_by(path):
    start = Path(path).read_bytes()[: 1 << 15]
    return next((each.__name__.rpartition(".")[2] for each in IMPORTERS if each.recognises(Path(path), start)), None)


def test_no_importer_of_csi_claims_random_data():
    rng = np.random.default_rng(0)
    for number in range(400):
        # Half are rich in zeros and small numbers, like the tables of a container.
        values = rng.integers(0, 256, 40_000) if number % 2 else rng.choice([0, 0, 0, 0, 1, 25, 26, 40, 187], 40_000)
        Path("random").write_bytes(values.astype(np.uint8).tobytes())
        assert claimed_by("random") is None, number


def test_short_videos_are_taken_for_videos():
    rng = np.random.default_rng(0)
    for number in range(60):
        pictures = enumerate(rng.integers(0, 256, (3, 192, 192, 3), np.uint8))
        assert claimed_by(write_pictures(f"clip.{['mp4', 'mkv', 'ts'][number % 3]}", pictures)) == "video", number


def test_a_real_video_whose_bytes_resemble_a_log_is_a_video(data):
    assert claimed_by(data / "problem-files/video-claimed-as-atheros.mp4") == "video"


def test_an_npz_is_known_by_its_content_and_not_by_its_name():
    with zipfile.ZipFile("report.docx", "w") as archive:
        archive.writestr("word/document.xml", "<csi/>")
    np.savez("arrays.npz", csi=np.zeros(3))
    Path("log.npz").write_bytes(Records.encode(random_packets(9)).entries().tobytes())
    files = "report.docx", Path("arrays.npz").rename("arrays.zip"), "log.npz"
    assert [claimed_by(file) for file in files] == [None, "npz", "atheros"]


def test_only_an_npz_has_links():
    Path("log.dat").write_bytes(Records.encode(random_packets(9)).entries().tobytes())
    with pytest.raises(AdaposeError, match="Leave out --link"):
        import_sessions("log.dat", "session", link=1)


def test_a_log_of_two_channels_keeps_the_commoner(caplog):
    packets = random_packets(30)
    parts = Records.encode(packets[:10], 5180), Records.encode(packets[10:], 5745)
    Path("log.dat").write_bytes(Records.join(parts).entries().tobytes())
    np.testing.assert_array_equal(packets_of("log.dat").csi, packets.csi[10:])
    assert "skipped 10 on other channels" in caplog.text


@pytest.mark.parametrize(
    "name",
    [
        *(f"nexmon{end}" for end in (".pcapng", "-4366c0.pcap", "-any-interface.pcap", "-mixed-widths.pcap")),
        *(f"nexmon-status-word-{width}mhz.pcap" for width in (20, 80)),
        *(f"intel-{fault}.dat" for fault in ("antenna-changes", "no-times")),
        *(f"espcsi-{end}" for end in ("ht40.csv", "quoted-htltf-only.csv", "c6-monitor.log", "c5-ht40.csv")),
        "espradar-console.csv",
        "esp32-long-preamble.log",
        "esp32-semicolons.csv",
    ],
)
def test_other_radios_agree_with_independent_decoders(data, name):
    expected = json.loads((data / "problem-files/expected.json").read_text())[name]["expected"]
    packets = packets_of(data / "problem-files" / name)
    csi = packets.csi.astype(complex)
    if "4366c0" in name:  # its floating-point format has no fixed scale
        csi /= np.sqrt((abs(csi) ** 2).mean(axis=-1, keepdims=True))
    assert [len(packets), *packets.shape] == [expected["packets"], *expected["shape"]]
    assert np.ptp(packets.time_ns) / 1e9 == pytest.approx(expected["duration_s"], abs=1e-6)
    ends = [complex(*pair) for pair in (*expected["first_values"], expected["last_value"])]
    np.testing.assert_allclose(csi.ravel()[[0, 1, 2, 3, -1]], ends, rtol=1e-4)
    assert abs(csi).sum() == pytest.approx(expected["sum_abs"], rel=1e-6)


def test_stale_intel_records_are_no_jump_of_the_clock(data):
    (session,) = import_sessions(data / "problem-files/intel-stale-records.dat", "session")
    assert (session.packet_count, np.ptp(session.packet_time_ns()), session.gaps) == (36, 5_742_813_000, [])


def intel_record(time_us, antenna=0, is_40_mhz=False, streams=1):
    """One antenna, laid out as the driver's iwl_bfee_notif."""
    csi = bytes(range(60 * streams + 12))
    fields = 0xBB, time_us, 0, 1, streams, 30, 30, 30, -90, 20, antenna, len(csi), is_40_mhz << 11
    body = struct.pack("<BIHxxBB3BbBBHH", *fields) + csi
    return struct.pack(">H", len(body)) + body


@pytest.mark.parametrize(("other", "named"), [({"antenna": 2}, "antennas C"), ({"is_40_mhz": True}, "40 MHz")])
def test_intel_packets_of_another_antenna_or_width_are_not_spliced_in(other, named, caplog):
    Path("log.dat").write_bytes(b"".join(intel_record(1000 * n, **other if n % 3 == 1 else {}) for n in range(7)))
    assert (packets_of("log.dat").time_ns // 10**6).tolist() == [0, 2, 3, 5, 6]
    assert named in caplog.text.partition("Not used: 2 of")[2]


def test_an_intel_log_without_times_gets_advice_that_fits(caplog):
    Path("log.dat").write_bytes(intel_record(4) * 5 + intel_record(4, streams=2) * 4)
    assert len(packets_of("log.dat")) == 5
    assert "same timestamp" in caplog.text
    report = inspect_session(Session("session"))
    assert (report.packets.rate_hz, "same time" in report.problems[0]) == (None, True)
    assert "another shape" in report.cautions[0]
    assert "doctor" not in report.cautions[0]


def test_an_intel_log_with_a_damaged_start_is_known_by_a_run_of_records():
    records = [intel_record(1000 * n) for n in range(6)]
    Path("log.dat").write_bytes(bytes(30) + b"".join(records)[30:])
    assert len(packets_of("log.dat")) == 5
    Path("scattered").write_bytes(b"".join(b"other data" + record for record in records))
    for name in "scattered", shutil.make_archive("logs", "tar", base_dir="log.dat"):
        with pytest.raises(AdaposeError, match="nothing that adapose can import"):
            import_sessions(name, "other")
