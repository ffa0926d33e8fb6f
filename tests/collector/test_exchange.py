from pathlib import Path

import numpy as np
import pytest

from adapose.atheros import Records, read_log
from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.packets import Packets
from support.samples import random_packets

RNG = np.random.default_rng(0)
PACKETS = random_packets(1500, (3, 1, 30))
GOOD = {
    "csi": PACKETS.csi * np.float32(0.37),
    "csi_time": PACKETS.time_ns / 1e9 - 0.5,
    "rssi": PACKETS.rssi_db,
    "frame_time": np.arange(4) / 4,
    "keypoints": RNG.uniform(0, 480, (4, 17, 2)).astype(np.float32) * np.float32([1, np.nan, np.nan, 1])[:, None, None],
    "scores": RNG.uniform(0, 1.2, (4, 17)).astype(np.float32) * np.float32([1, 0, 0, 1])[:, None],
    "present": np.array([True, True, False, True]),
    "image_size": np.array([640, 480]),
    "source": np.array("simulated"),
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
        ({"frame_time": GOOD["frame_time"] + 3600}, "one clock"),
        ({"keypoints": GOOD["keypoints"].transpose(0, 2, 1)}, "17, 2"),
        ({"frame_time": np.arange(4) * 250 + 1.5}, "one clock"),
        ({"keypoints": GOOD["keypoints"] * (1.3, 1), "image_size": np.array([480, 640])}, "width then height"),
        ({"csi": np.log10(abs(GOOD["csi"]) + 1) - 2}, "not decibels"),
        ({"keypoints": GOOD["keypoints"] / 640}, "Multiply"),
        ({"scores": np.array([{}] * 4)}, "cannot be read"),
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
