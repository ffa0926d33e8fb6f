import json
from pathlib import Path

import av
import numpy as np
import pytest

from adapose.errors import AdaposeError
from adapose.labeler.labelling import label
from adapose.session import FrameState, ImageSize, SessionInfo, new_session
from adapose.session.video import VideoWriter
from adapose.skeleton import torso_length


def film(pictures):
    size = ImageSize(*pictures[0].shape[1::-1])
    info = SessionInfo(source="imported", origin="test", image_size=size)
    with new_session(Path("session"), info) as writer, VideoWriter(writer.folder / "video.mkv", size) as video:
        for number, picture in enumerate(pictures):
            writer.tick.frames_ns.append(number * 32_000_000)
            video.add(number * 32_000_000, av.VideoFrame.from_ndarray(picture))


@pytest.mark.usefixtures("mediapipe")
def test_joints_land_where_the_coco_team_put_them_and_a_blank_frame_is_empty(data):
    with av.open(data / "coco/000000000785.jpg") as file:
        photograph = np.ascontiguousarray(next(file.decode(video=0)).to_ndarray(format="rgb24")[:424])
    truth = np.reshape(json.loads((data / "coco/000000000785.json").read_text())["keypoints"], (17, 3))[:, :2]
    film([np.full_like(photograph, 128), photograph, photograph])
    labels = label(["session"])[0].labels()
    assert labels.state.tolist() == [FrameState.EMPTY, FrameState.PERSON, FrameState.PERSON]
    assert np.linalg.norm(labels.keypoints[2] - truth, axis=1).mean() < 0.1 * torso_length(truth)
    assert "MediaPipe" in labels.info.made_by


@pytest.mark.usefixtures("mediapipe")
def test_labels_are_made_again_only_when_asked():
    film([np.zeros((64, 64, 3), np.uint8)])
    file = label(["session"])[0].labels_path
    file.write_bytes(b"kept")
    label(["session"])
    assert file.read_bytes() == b"kept"
    assert label(["session"], overwrite=True)[0].labels().state.tolist() == [FrameState.EMPTY]


def test_a_session_without_video_is_explained(simulated):
    with pytest.raises(AdaposeError, match="no video"):
        label([simulated.path])
