"""The main job on real CSI: somebody walks laps past an Intel 5300, and the model follows them on later laps.

The labels are a stiff figure at the walker's position, seen from above, and a pixel is a centimetre.
"""

import json

import numpy as np

from adapose.cli.main import app
from adapose.collector.importing import import_sessions
from adapose.skeleton import hip_centre
from adapose.trainer.data.extraction import extracted, front_end_for
from adapose.trainer.data.label_match import label_match
from support.commands import adapose, listening
from support.watching import pose_stream

MAX_ERROR_PX = 25


def hip_errors_px(keypoints, labels):
    return np.linalg.norm(hip_centre(np.array(keypoints)) - hip_centre(np.array(labels)), axis=-1).ravel()


def test_a_model_trained_on_seven_laps_follows_the_next_three(data):
    laps = {file: "train" if int(file.stem[-2:]) <= 7 else "test" for file in sorted(data.glob("walks/base-*.npz"))}
    for file, use in laps.items():
        app(["import", str(file), "--link", "0", "--out", f"{use}/{file.stem}"])  # in this process, to save time
    adapose("train", "train", "--out", "model")

    result = json.loads(adapose("evaluate", "model", "test", "--json"))
    assert (result["seen_in_training"], result["simulated"]) == ([], False)
    assert result["model"]["coverage"] > 0.95
    assert result["model"]["mean_error"] < result["constant_pose"]["mean_error"] / 5

    errors_px = []
    for file in (file for file, use in laps.items() if use == "test"):
        app(["predict", "model", f"test/{file.stem}", "--out", "poses.npz", "--overwrite"])
        errors_px += list(hip_errors_px(np.load("poses.npz")["keypoints"], np.load(file)["keypoints"]))
    assert np.nanmean(errors_px) < MAX_ERROR_PX

    served = {}
    with (
        listening("serve", "model", "--replay", "test/base-circle-09", "--port", 0) as server,
        pose_stream(server.address) as poses,
    ):
        for pose in poses:  # until the replay has gone round
            if pose["keypoints"] and pose["label"]:
                if len(served) > 200 and pose["time"] in served:
                    break
                served[pose["time"]] = pose
    assert {pose["source"] for pose in served.values()} == {"replay"}
    keypoints, labels = ([pose[key] for pose in served.values()] for key in ("keypoints", "label"))
    assert hip_errors_px(keypoints, labels).mean() < MAX_ERROR_PX


def test_no_real_lap_is_taken_for_labels_of_another_recording(data, tmp_path):
    sessions = [import_sessions(file, file.stem, link=0)[0] for file in sorted(data.glob("walks/*diamond*.npz"))]
    spec = front_end_for(sessions, "motion", 1)
    with extracted(sessions, spec, tmp_path) as laps:
        assert label_match(laps, spec) == "shown"
        assert all(label_match(laps.only(laps.steps_of([each])), spec) != "contradicted" for each in sessions)
