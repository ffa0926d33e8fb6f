"""Real DETR and MediaPipe weights, on real pictures."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from adapose.collector.exporting import export_session
from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.labeler import drafts, labelling
from adapose.labeler.detr import Detr
from adapose.labeler.following import Follower
from adapose.labeler.preview import preview
from adapose.labeler.runtime import Runtime
from adapose.session import FrameState, Session
from adapose.session.labels import Mark
from adapose.skeleton import hip_centre, torso_length
from support.commands import adapose
from support.filming import film, pictures_of

pytestmark = pytest.mark.usefixtures("mediapipe")


def label(session, **options):
    return labelling.label([session.path], backend="mediapipe", **options)[0].labels(as_found=True)


@pytest.fixture(scope="module")
def visit(data, mediapipe, tmp_path_factory):
    """Labelled: an empty room, somebody who comes and goes, an empty room, and somebody else. Do not change it."""
    pictures = pictures_of(data / "video/come-and-go.mp4")
    session = film(pictures[30:90] + pictures[170:250], tmp_path_factory.mktemp("visit") / "visit", interval_ms=100)
    label(session)
    return session


def test_joints_land_where_the_coco_team_put_them(photograph):
    labels = label(film([photograph.picture] * 6))
    assert min(map(photograph.oks, labels.trusted().keypoints)) >= 0.85
    assert "MediaPipe" in labels.info.made_by


def test_an_empty_room_is_empty_and_whoever_comes_in_alone_is_followed(visit):
    state = visit.labels().state
    assert (state[np.r_[:27, 89:114]] == FrameState.EMPTY).all()
    assert (state[np.r_[43:77, 126:140]] == FrameState.PERSON).all()
    assert not (state[np.r_[31:83, 119:140]] == FrameState.EMPTY).any()


def test_a_bystander_makes_frames_unknown_while_one_person_is_followed_throughout(data):
    (session,) = import_sessions(data / "video/bystander.mp4", "session")
    output = adapose("label", "session", "--backend", "mediapipe")
    assert "54 unknown (54 with a second person)" in output
    assert "--allow-bystanders" in output
    assert np.isnan(session.labels().keypoints).all()
    poses = session.labels(as_found=True).keypoints
    assert (hip_centre(poses)[:, 0, 0] > 150).all()  # the bystander stands at the left edge, within 75 pixels
    assert np.linalg.norm(np.diff(hip_centre(poses), axis=0), axis=-1).max() < 0.3 * np.median(torso_length(poses))
    assert label(session, allow_bystanders=True, overwrite=True).count(FrameState.PERSON) == 54


def test_the_parts_of_a_person_are_not_taken_for_other_people(data):
    pictures = pictures_of(data / "video/bystander.mp4", shrink=2)[34:46:2]
    detector = Detr(Runtime.choose())
    assert [len(detector.detect(picture)) for picture in pictures] == [2] * 6


def test_a_bystander_who_stays_behind_does_not_take_over(data):
    pictures = pictures_of(data / "video/come-and-go.mp4")
    nobody, subject, bystander = (pictures[frame][:, 280:600] for frame in (10, 120, 300))
    scenes = (subject, nobody), (subject, bystander), (nobody, bystander), (nobody, nobody), (nobody, bystander)
    session = film([np.hstack(scene) for scene in (*scenes, scenes[0]) for _ in range(7)], interval_ms=500)
    labels = label(session)
    assert np.nanmax(labels.keypoints[..., 0]) < 320
    states = [FrameState(state).name for state in labels.state[3::7]]
    assert states == ["PERSON", "SECOND_PERSON", "SECOND_PERSON", "EMPTY", "SECOND_PERSON", "PERSON"]
    assert np.nanmin(label(session, start_s=7.5, overwrite=True).keypoints[:21, :, 0]) > 320


def test_somebody_who_looks_in_for_half_a_second_is_noticed(data):
    pictures = pictures_of(data / "video/come-and-go.mp4")
    nobody, subject, visitor = (pictures[frame][:, 280:600] for frame in (10, 120, 300))
    session = film(
        [np.hstack([subject, other]) for other in [nobody] * 3 + [visitor] * 5 + [nobody] * 20], interval_ms=100
    )
    state = label(session).state
    assert (state[3:8] == FrameState.SECOND_PERSON).all()
    assert state[-1] == FrameState.PERSON


@pytest.mark.parametrize("fast", [False, True])
def test_an_interrupted_run_resumes_and_gives_the_same_labels(fast, data, monkeypatch):
    pictures = pictures_of(data / "video/one-person.mp4", shrink=4)[:80]
    whole, broken = film(pictures, "whole"), film(pictures, "broken")
    label(whole, fast=fast)
    follow, followed = Follower.follow, []

    def interrupted_once(self, trail, batch, labels):
        followed.append(batch.frames[0])
        trail = follow(self, trail, batch, labels)
        if len(followed) == 18:
            raise KeyboardInterrupt
        return trail

    monkeypatch.setattr(drafts, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(Follower, "follow", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        label(broken, fast=fast)
    assert broken.labels() is None
    label(broken, fast=fast)
    assert followed[17:] == [68, 68, 72, 76]
    assert broken.labels_path.read_bytes() == whole.labels_path.read_bytes()
    assert not broken.draft_labels_path.exists()


def test_labelling_many_sessions_again_goes_on_with_the_one_that_was_interrupted(capsys):
    sessions = [film([np.full((64, 64, 3), 128, np.uint8)], f"all/{name}") for name in "abc"]
    label(sessions[0]), label(sessions[1])
    sessions[1].draft_labels_path.touch()
    capsys.readouterr()
    labelling.label(["all"], backend="mediapipe", overwrite=True)
    assert re.findall(r"Labelling all.(\w)", capsys.readouterr().err) == ["b", "c"]


def test_skipped_frames_stay_close_to_estimated_ones(data):
    session = film(pictures_of(data / "video/come-and-go.mp4")[260:320])
    full, fast = label(session), label(session, fast=True, overwrite=True)
    assert (fast.marks[:, 0] & Mark.INTERPOLATED.value != 0).mean() > 0.3
    shifts = np.linalg.norm(full.keypoints - fast.keypoints, axis=-1) / torso_length(full.keypoints)[:, None]
    assert shifts.mean() < 0.02


def test_a_dark_room_is_not_called_empty_and_labels_are_made_again_only_when_asked():
    lamp = np.full((8, 8, 3), 255, np.uint8)
    session = film([np.pad(lamp, [(0, 56), (0, 56), (0, 0)], constant_values=level) for level in [0] * 4 + [128] * 4])
    assert label(session).state.tolist() == [FrameState.UNKNOWN] * 4 + [FrameState.EMPTY] * 4
    session.labels_path.write_bytes(b"kept")
    labelling.label([session.path])
    assert session.labels_path.read_bytes() == b"kept"
    assert label(session, overwrite=True).count(FrameState.EMPTY) == 4


def test_what_cannot_be_labelled_is_explained(simulated, visit):
    with pytest.raises(AdaposeError, match="no video"):
        label(simulated)
    for options, cause in [
        ({"start_s": 99}, "lasts 13.9 s"),
        ({"device": "abacus"}, "no device"),
        ({"checkpoint": "w32.pth"}, "Leave out --checkpoint"),
    ]:
        with pytest.raises(AdaposeError, match=cause):
            label(visit, overwrite=True, **options)
    cut = Session(shutil.copytree(visit.path, "cut"))
    cut.video_path.write_bytes(b"")
    with pytest.raises(AdaposeError, match="no picture"):
        label(cut, overwrite=True)
    assert cut.labels_path.read_bytes() == visit.labels_path.read_bytes()


def test_previews_show_the_skeleton_where_the_labels_have_it(visit):
    adapose("preview", visit.path, "--out", "film.mp4")
    drawn = pictures_of("film.mp4")
    assert len(drawn) == 140
    x, y = visit.labels().keypoints[60, 13].round().astype(int)
    assert abs(drawn[60][y, x] - np.array([32, 200, 255])).max() < 50  # the left knee is blue
    preview(visit.path, "sheet.png")
    assert Image.open("sheet.png").size == (1920, 8 * 216)


def test_coco_export_has_the_known_frames_and_their_pictures(visit):
    export_session(visit.path, "coco.json", pictures="pictures")
    coco, labels = json.loads(Path("coco.json").read_text()), visit.labels()
    assert len(coco["images"]) == len(labels.state) - labels.unknown_count < len(labels.state)
    assert {image["file_name"] for image in coco["images"]} == {file.name for file in Path("pictures").glob("*.jpg")}
    assert len(coco["annotations"]) == labels.count(FrameState.PERSON)
    for annotation in coco["annotations"]:
        triples, pose = np.reshape(annotation["keypoints"], (17, 3)), labels.keypoints[annotation["image_id"]]
        assert triples[:, :2] == pytest.approx(np.nan_to_num(pose), abs=0.01)
        assert (triples[:, 2] == 2).sum() == annotation["num_keypoints"] == np.isfinite(pose[:, 0]).sum()
