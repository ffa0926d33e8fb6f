"""`delete-video` deletes only what is its own, and names what stays."""

import shutil
from pathlib import Path

import pytest

from adapose.collector.alignment.aligning import align
from adapose.collector.deleting import delete_video
from adapose.errors import AdaposeError
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from support.commands import refusal


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Labelled, and too short for its camera delay to be measured."""
    (path,) = simulate_room(random_room(3), tmp_path_factory.mktemp("room"), seconds=2, camera_delay_ms=50)
    return path


@pytest.fixture
def video(original, monkeypatch):
    monkeypatch.setenv("ADAPOSE_CACHE", "cache")  # other tests leave a camera's preview in the shared one
    return shutil.copytree(original, Path("sessions/one")) / "video.mkv"


def test_the_target_of_a_symlink_is_named_and_not_deleted(video):
    video.symlink_to(footage := video.rename("archived.mkv").resolve())
    assert f"{footage} stays" in refusal("delete-video", "sessions")
    assert footage.exists()
    assert not video.is_symlink()


def test_a_hard_link_and_a_synced_copy_are_named(video):
    Path("backup.mkv").hardlink_to(video)
    copy = Path(shutil.copy(video, video.with_name("video 2.mkv")))
    with pytest.raises(AdaposeError, match=rf"(?s)video 2\.mkv.*-inum {video.stat().st_ino}"):
        delete_video(["sessions"])
    assert (video.exists(), copy.exists()) == (False, True)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_links_among_the_given_sessions_leave_nothing_to_name(video, link):
    other = shutil.copytree(video.parent, Path("sessions/two")) / "video.mkv"
    other.unlink()
    link(other, video.resolve())
    assert delete_video("sessions") == [video, other]


def test_a_linked_session_is_left_alone_unless_it_is_named(video):
    theirs = shutil.copytree(video.parent, Path("colleague/session")).resolve()
    Path("sessions/linked").symlink_to(theirs)
    with pytest.raises(AdaposeError, match=f"leads out of the folder, to {theirs}"):
        delete_video(["sessions"])
    assert (video.exists(), (theirs / "video.mkv").exists()) == (False, True)
    delete_video(["sessions/linked"])
    assert not (theirs / "video.mkv").exists()


def test_an_unknown_delay_is_said_and_can_be_set_without_the_video(video, caplog):
    assert delete_video([video.parent]) == [video]
    assert "camera delay of sessions/one is unknown" in caplog.text
    assert align(video.parent, by_hand_ms=50).labels().time_ns[0] == 0


def test_every_other_video_in_the_session_is_named(video):
    names = "Copy of video.mkv", "video.mkv.bak", "video.MP4", "packets/video.old"
    copies = [shutil.copy(video, video.parent / name) for name in names]
    video.with_name("video notes.txt").write_text("dim light")
    said = refusal("delete-video", "sessions")
    assert all(str(copy) in said and copy.exists() for copy in copies)
    assert ("notes" in said, video.exists()) == (False, False)


def test_a_link_whose_target_is_away_is_removed_and_the_target_named(video):
    video.unlink()
    video.symlink_to("unplugged/footage.mkv")
    assert "link to unplugged/footage.mkv" in refusal("delete-video", "sessions")
    assert not video.is_symlink()
