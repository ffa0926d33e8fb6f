"""Sessions, labels and a model as each format version wrote them. Every later release must open them whole.

Never make these files again. For a new version, add a folder. All of their data is simulated.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from adapose.model import Model
from adapose.packets import Packets
from adapose.session import Session
from adapose.session.video import read_frames
from adapose.trainer.adaptation import adapt
from adapose.trainer.evaluation import evaluate
from adapose.trainer.prediction import predict
from adapose.trainer.sharing import share

pytestmark = pytest.mark.parametrize(
    "version", sorted(Path(__file__).parent.glob("version-*")), ids=lambda path: path.name
)


def facts_of(session):
    packets, labels = Packets.join(session.packets()), session.labels(as_found=True)
    pictures = read_frames(session.video_path, session.frame_stamp_ns) if session.video_path.exists() else []
    arrays = packets.time_ns, packets.csi, packets.rssi_db, labels.time_ns, labels.state, labels.keypoints, labels.marks
    return {
        "source": session.source,
        "person": session.info.study.person,
        "packets": len(packets),
        "pictures": sum(1 for _ in pictures),
        "camera_delay_ms": session.alignment.delay_ms,
        "labelled_by": labels.info.made_by,
        "sha256": hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest(),
    }


@pytest.mark.parametrize("name", ["recorded", "imported"])
def test_a_session_opens_whole(version, name):
    assert facts_of(Session(version / name)) == json.loads((version / "expected.json").read_text())[name]


@pytest.mark.parametrize(("model", "session"), [("compact", "recorded"), ("wisppn-small", "imported")])
def test_a_model_gives_the_same_poses_and_can_be_adapted(version, model, session):
    expected = np.load(version / f"{model}-poses.npy")
    assert np.nanstd(expected, axis=0).max() > 1
    np.testing.assert_allclose(predict(version / model, version / session).keypoints, expected, atol=0.1)
    assert len(adapt(version / model, [version / session], "adapted", updates=1, check=False).card.history) == 2
    assert not np.array_equal(predict("adapted", version / session).keypoints, expected, equal_nan=True)


def test_a_model_still_knows_the_sessions_that_it_learned_from(version, simulated):
    share(version / "compact", "shared")
    learned = Model(version / "compact").card.history[0].sessions[0].fingerprint
    sessions = [path for path in (version / "recorded", version / "imported") if Session(path).fingerprint == learned]
    for model in version / "compact", "shared":
        assert evaluate(model, sessions).seen_in_training == list(map(str, sessions))
        assert "would not be noticed" in evaluate(model, simulated.path).cautions[0]
