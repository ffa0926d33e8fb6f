from pathlib import Path

import numpy as np
import pytest

from adapose.atheros import Records, read_log
from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.packets import Packets
from adapose.session.info import Study
from adapose.session.labels import Mark
from adapose.skeleton import MIRRORED
from support.samples import random_packets

RNG = np.random.default_rng(0)
PACKETS = random_packets(1500, (3, 1, 30))
GOOD = {
    "csi": PACKETS.csi * np.float32(0.37),
    "csi_time": PACKETS.time_ns / 1e9 - 0.5,
    "rssi": PACKETS.rssi_db,
    "frame_time": np.arange(4) / 4,
    "keypoints": RNG.uniform(0, 480, (4, 17, 2)).astype(np.float32) * np.float32([1, np.nan, np.nan, 1])[:, None, None],
    "scores": RNG.uniform(0.2, 1.2, (4, 17)).astype(np.float32) * np.float32([1, 0, 0, 1])[:, None],
    "present": np.array([True, True, False, True]),
    "image_size": np.array([640, 480]),
    "source": np.array("simulated"),
    "person": np.array("Zoë, =1+1"),
    "room": np.array("kitchen"),
    "action": np.array("squat"),
}


def imported(save=np.savez, options=None, **changes):
    save("in.npz", **{key: value for key, value in (GOOD | changes).items() if value is not None})
    return import_sessions("in.npz", "session", **options or {})[0]


def exported():
    export_session("session", "out.npz")
    return dict(np.load("out.npz"))


def without(*keys):
    return dict.fromkeys(keys)


@pytest.mark.parametrize(
    "missing",
    [(), ("rssi",), ("csi", "csi_time", "rssi"), ("frame_time", "keypoints", "scores", "present", "image_size")],
)
def test_an_npz_comes_back_as_it_went_in(missing):
    imported(**without(*missing))
    found = exported()
    assert set(found) == set(GOOD) - set(missing)
    for key, value in found.items():
        if key.endswith("time"):
            np.testing.assert_allclose(value, GOOD[key], rtol=0, atol=1e-9)
        else:
            np.testing.assert_array_equal(value, GOOD[key], err_msg=key)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "csi",
    [GOOD["csi"][:, :, 0], np.asfortranarray(GOOD["csi"]), GOOD["csi"].astype(">c16")],
    ids=["no streams axis", "from MATLAB", "big-endian doubles"],
)
def test_other_ways_of_saving_give_the_same_packets(csi, save):
    np.testing.assert_array_equal(Packets.join(imported(save, csi=csi).packets()).csi, GOOD["csi"])


def test_joints_that_coco_writes_as_zero_are_unlabelled():
    keypoints, scores = GOOD["keypoints"].copy(), GOOD["scores"].copy()
    keypoints[0, 3], scores[0, 5], keypoints[3] = 0, 0, 0
    labels = imported(keypoints=keypoints, scores=scores).labels()
    assert np.flatnonzero(np.isnan(labels.keypoints[0, :, 0])).tolist() == [3, 5]
    assert labels.state.tolist() == [1, 0, 2, 0]


def test_one_link_of_several_is_taken():
    link = np.arange(1500) % 3
    with pytest.raises(AdaposeError, match=r"links \[0, 1, 2\].*--link"):
        imported(link=link)
    with pytest.raises(AdaposeError, match="no link 3"):
        imported(link=link, options={"link": 3})
    imported(link=link, options={"link": 1})
    found = exported()
    for key in ("csi", "csi_time", "rssi"):
        np.testing.assert_allclose(found[key], GOOD[key][1::3], rtol=0, atol=1e-9)


def test_a_file_of_one_link_needs_no_choice():
    assert imported(link=np.full(1500, 2)).packet_count == 1500


def test_the_command_line_wins_over_the_files_study():
    session = imported(options={"study": Study(room="hall")}, person=np.array([7]), action=np.array(b"wave"))
    assert session.info.study == Study(person="7", room="hall", action="wave")


def test_keys_are_read_in_any_case_and_the_rest_are_named(caplog):
    renamed = {key.upper() if len(key) < 5 else key.title(): value for key, value in GOOD.items()}
    imported(**without(*GOOD) | renamed | {"depth": np.zeros(3), "Action": np.arange(4)})
    assert set(exported()) == set(GOOD) - {"action"}
    assert "not read: ['Action', 'depth']" in caplog.text


@pytest.mark.parametrize(("offset_db", "no_value"), [(-92, 0), (-92, -128), (-92, -np.inf), (0, -128)])
def test_rssi_is_stored_above_the_noise_floor(offset_db, no_value):
    rssi = GOOD["rssi"] + offset_db
    rssi[:, 2] = no_value
    np.testing.assert_array_equal(Packets.join(imported(rssi=rssi).packets()).rssi_db, GOOD["rssi"] * [1, 1, np.nan])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_dbm_in_unsigned_bytes_is_converted(dtype):
    rssi = (GOOD["rssi"] - 92).astype(np.int8)
    rssi[:, 2] = -128
    found = Packets.join(imported(rssi=rssi.view(np.uint8).astype(dtype)).packets()).rssi_db
    np.testing.assert_array_equal(found, GOOD["rssi"] * [1, 1, np.nan])


def test_float32_times_that_are_fine_enough_are_taken():
    later = {key: np.float32(GOOD[key] + 600) for key in ("csi_time", "frame_time")}
    assert imported(**later).packet_count == 1500


def test_missing_faint_and_distant_joints_are_not_learned_from():
    keypoints, scores = GOOD["keypoints"].copy(), GOOD["scores"].copy()
    keypoints[0, 2], scores[0, 4], keypoints[0, 16], scores[3] = -1, 0.01, (300, 5000), 1e-4
    session = imported(keypoints=keypoints, scores=scores)
    assert np.flatnonzero(np.isnan(session.labels().keypoints[0, :, 0])).tolist() == [2, 4, 16]
    found = session.labels(as_found=True)
    assert (found.marks[0, [4, 16]].tolist(), found.state.tolist()) == ([Mark.FAINT, Mark.OUTSIDE], [1, 0, 2, 0])


@pytest.fixture(scope="module")
def recording(simulated, tmp_path_factory):
    """The arrays of a person who exercises, facing the camera."""
    export_session(simulated.path, path := tmp_path_factory.mktemp("recording") / "recording.npz")
    return dict(np.load(path))


def imported_poses(recording, keypoints, size=(640, 640)):
    return imported(
        **without(*GOOD) | {"frame_time": recording["frame_time"], "keypoints": keypoints, "image_size": size}
    )


def reordered(poses, order):
    """In `order`, 17 is the neck, 18 the pelvis and 19 the spine."""
    between = [poses[:, joints].mean(axis=1, keepdims=True) for joints in ([5, 6], [11, 12], [5, 6, 11, 12])]
    return np.concatenate([poses, *between], axis=1)[:, order]


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ([18, 12, 14, 16, 11, 13, 15, 19, 17, 0, 1, 5, 7, 9, 6, 8, 10], "Human3.6M's"),
        ([0, 17, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4], "OpenPose's joint"),
        ([0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3], "17-joint OpenPose"),
        ([0, 17, 6, 8, 10, 5, 7, 9, 18, 12, 14, 16, 11, 13, 15, 2, 1], "BODY_25"),
    ],
)
def test_another_joint_order_is_named(recording, order, cause):
    with pytest.raises(AdaposeError, match=cause):
        imported_poses(recording, reordered(recording["keypoints"], order))


def test_an_unknown_joint_order_is_pointed_out(recording, caplog):
    imported_poses(recording, recording["keypoints"][:, np.arange(17) * 7 % 17])
    assert "COCO's order" in caplog.text


def test_y_before_x_is_named_even_in_a_square_picture(recording):
    with pytest.raises(AdaposeError, match=r"\(y, x\)"):
        imported_poses(recording, recording["keypoints"][..., ::-1])


@pytest.mark.parametrize(
    ("mistaken", "cause"),
    [
        (lambda poses: poses * (1, -1) + (0, 480), "y upwards"),
        (lambda poses: poses * (1, -1), "y upwards"),
        (lambda poses: poses / 100, "in metres"),
        (lambda poses: (poses - poses[:, 11:12]) / 200, "in metres"),
        (lambda poses: poses * 3, "`image_size` of 640x640 is probably wrong"),
    ],
)
def test_keypoints_that_are_not_pixels_of_the_picture_are_refused(recording, mistaken, cause):
    with pytest.raises(AdaposeError, match=cause):
        imported_poses(recording, mistaken(recording["keypoints"]))


@pytest.mark.parametrize(
    "posed",
    [
        lambda poses: poses[:, MIRRORED],
        lambda poses: (640, 480) - poses,
        lambda poses: poses[..., ::-1] * (1, -1) + (0, 640),
        lambda poses: poses[..., ::-1] * (-1, 1) + (640, 0),
        lambda poses: np.nanmedian(poses, axis=0)[:, ::-1] + 0 * poses,
        lambda poses: np.nanmedian(poses, axis=0) * (1, -1) + (0, 480) + 0 * poses,
        lambda poses: poses / 8,
        lambda poses: np.where(np.arange(17)[:, None] < 13, poses, np.nan),
    ],
    ids=["facing away", "head down", "head left", "head right", "resting on one side", "prone", "far away", "no legs"],
)
def test_any_posture_is_imported(recording, posed):
    keypoints = posed(recording["keypoints"]).astype(np.float32)
    np.testing.assert_array_equal(imported_poses(recording, keypoints).labels().keypoints, keypoints)


def test_feet_below_the_picture_are_not_taken_for_a_turned_picture(recording):
    keypoints = recording["keypoints"] - (np.nanmin(recording["keypoints"][..., 0]) - 1, 0)
    keypoints += (0, 480 - np.nanmedian(keypoints[:, 13:15, 1]))
    is_known = np.isfinite(imported_poses(recording, keypoints, (640, 480)).labels().keypoints[..., 0])
    assert is_known[:, 0].mean() > 0.9 > 0.1 > is_known[:, 15].mean()


def test_real_motion_imports_from_every_side_and_from_above(data):
    rng = np.random.default_rng(0)
    with np.load(data / "motion/test.npz") as clips:
        for number, joints in enumerate(list(clips.values())[::4]):
            heading, tilt = rng.uniform(0, 7), rng.uniform(0, np.pi / 2)
            cos, sin = np.cos(heading), np.sin(heading)
            view = [[cos, sin * np.sin(tilt)], [sin, -cos * np.sin(tilt)], [0, -np.cos(tilt)]]
            keypoints = (joints - joints.mean(axis=(0, 1), dtype=float)) @ view * 100 + 2000
            np.savez("in.npz", frame_time=np.arange(len(joints)) / 30, keypoints=keypoints, image_size=[4000, 4000])
            assert import_sessions("in.npz", str(number))[0].labels().count(1) == len(joints)


@pytest.mark.parametrize("scale", [1, 0.37], ids=["as the chip gave it", "scaled"])
def test_positive_decibels_are_told_from_amplitudes(recording, scale):
    amplitudes = np.maximum(abs(recording["csi"][:1500]) * scale, 1)
    with pytest.raises(AdaposeError, match="seems to be in decibels"):
        imported(csi=20 * np.log10(amplitudes))
    assert imported(csi=amplitudes / amplitudes.max() * 60).packet_count == 1500


def test_amplitudes_without_noise_are_not_taken_for_decibels():
    turns = np.linspace(0, 1, 56)[:, None] * [0.3, 1.1, 2.6] + np.arange(1500)[:, None, None] * [0, 0.003, 0.008]
    assert imported(csi=abs(np.exp(2j * np.pi * turns) @ [20, 17, 12])[:, None], rssi=None).packet_count == 1500


def test_amplitudes_stay_amplitudes():
    imported(csi=abs(GOOD["csi"]))
    assert exported()["csi"].dtype == np.float32


def test_packets_that_are_not_finite_are_skipped_and_counted(caplog):
    csi = GOOD["csi"].copy()
    csi[[3, 1200], 0, 0, 0] = np.inf
    assert imported(csi=csi).packet_count == 1498
    assert "Skipped 2 packets" in caplog.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (without("csi_time"), "`csi_time` is missing"),
        (without("image_size"), "`image_size` is missing"),
        (without(*GOOD) | {"x": np.zeros(3)}, "neither"),
        ({"csi": GOOD["csi"].transpose(0, 3, 1, 2)}, "antennas, streams, tones"),
        ({"csi": GOOD["csi"][:-1]}, "1500 packets"),
        ({"csi": GOOD["csi"] * np.nan}, "every packet"),
        ({"csi_time": GOOD["csi_time"][::-1]}, "must rise"),
        ({"csi_time": GOOD["csi_time"] * 1000}, "must be seconds"),
        ({"csi_time": GOOD["csi_time"] * np.nan}, "not a time"),
        ({"csi_time": np.float32(GOOD["csi_time"] + 40_000)}, "too coarse.*float32"),
        ({"csi_time": np.float32(GOOD["csi_time"] + 1.7e9).astype(float)}, "too coarse.*float32"),
        ({"csi_time": GOOD["csi_time"].round(1)}, "too coarse.*repeat"),
        (without("csi") | {"CSI": GOOD["csi"], "Csi": GOOD["csi"]}, "same key"),
        ({"frame_time": GOOD["frame_time"] + 3600}, "one clock"),
        ({"keypoints": GOOD["keypoints"].transpose(0, 2, 1)}, "17, 2"),
        ({"frame_time": np.arange(4) * 250 + 1.5}, "one clock"),
        ({"keypoints": GOOD["keypoints"] * (1.3, 1), "image_size": np.array([480, 640])}, "width then height"),
        ({"csi": np.log10(abs(GOOD["csi"]) + 1) - 2}, "not decibels"),
        ({"keypoints": GOOD["keypoints"] / 640}, "Multiply"),
        ({"scores": np.array([{}] * 4)}, "`scores` cannot be read"),
        ({"person": np.array(None)}, "`person` cannot be read.*None"),
        ({key: GOOD[key][:0] for key in ("csi", "csi_time", "rssi")}, "no packets"),
        (without(*GOOD) | {"frame_time": np.empty(0)}, "`frame_time` is empty"),
    ],
)
def test_a_bad_npz_is_explained_and_leaves_nothing(changes, cause):
    with pytest.raises(AdaposeError, match=cause):
        imported(**changes)
    assert list(Path().iterdir()) == [Path("in.npz")]


def test_a_cut_npz_is_explained():
    np.savez("in.npz", **GOOD)
    Path("in.npz").write_bytes(Path("in.npz").read_bytes()[:5000])
    with pytest.raises(AdaposeError, match="cannot be read"):
        import_sessions("in.npz", "session")[0]


def test_a_log_comes_back_byte_for_byte():
    Path("in.dat").write_bytes(Records.encode(PACKETS).entries().tobytes())
    export_session(import_sessions("in.dat", "session")[0].path, "out.dat")
    assert Path("out.dat").read_bytes() == Path("in.dat").read_bytes()


def test_a_real_log_with_two_shapes_keeps_both(data):
    log = data / "atheros/shape-changes.dat"
    export_session(import_sessions(log, "session")[0].path, "out.dat")
    assert Path("out.dat").read_bytes() == log.read_bytes()[1:]
    np.testing.assert_array_equal(exported()["csi"], read_log(log).csi)


def test_csi_that_a_log_cannot_hold_is_not_rounded_into_one():
    with pytest.raises(AdaposeError, match="does not fit"):
        export_session(imported().path, "out.dat")
    assert not Path("out.dat").exists()
