"""A real log and a real video through every command. The two are unrelated, so this proves the chain, not accuracy."""

import json

import numpy as np
import pytest

from adapose.skeleton import Joint
from support.commands import adapose, listening
from support.watching import assert_skeleton_moves


@pytest.mark.usefixtures("mediapipe")
def test_from_a_real_log_and_video_to_a_skeleton_in_the_browser(data, page):
    expected = json.loads((data / "atheros/expected.json").read_text())["little-endian.dat"]
    with listening("simulate", "router", "--port", 0, "--replay", data / "atheros/little-endian.dat") as router:
        for session in "first", "second":
            camera = data / "video/one-person.mp4"
            adapose("record", "--out", session, "--router", router.address, "--camera", camera, "--seconds", 5)
        assert (
            adapose("label", "first", "second", "--backend", "mediapipe", "--fast").count("Model-labelled by MediaPipe")
            == 2
        )

        adapose("export", "first", "--out", "first.npz")
        recorded = np.load("first.npz")
        assert recorded["source"] == "replay"
        assert (np.diff(recorded["csi_time"]) > 0).all()
        assert np.ptp(recorded["csi_time"]) > 4.5
        # Any run of the loop as long as the log holds each of its records once.
        for start in 0, 777:
            sums = recorded["csi"][start : start + expected["records"]].sum(axis=(0, 3), dtype=complex)
            assert sums.real.tolist() == expected["commonest_shape_sum_real_by_rx_stream"]
            assert sums.imag.tolist() == expected["commonest_shape_sum_imag_by_rx_stream"]
        heights = recorded["keypoints"][..., 1]
        assert (heights[:, Joint.NOSE] < heights[:, Joint.LEFT_HIP]).mean() > 0.9

        adapose("train", "first", "--out", "trained", "--updates", 150)
        adapose("adapt", "trained", "second", "--out", "adapted", "--updates", 100)
        assert json.loads(adapose("evaluate", "adapted", "second", "--json"))["model"]["coverage"] > 0.85
        adapose("predict", "adapted", "first", "--out", "poses.npz")
        assert np.load("poses.npz")["keypoints"].shape == recorded["keypoints"].shape

        with listening("serve", "adapted", "--router", router.address, "--port", 0) as server:
            page.goto(server.address)
            assert_skeleton_moves(page)
            assert page.text_content("#source") == "replay"
