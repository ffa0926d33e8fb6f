"""What a replay says when something is missing, or when its model is of another room."""

import shlex
import shutil
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from adapose.model import Model
from adapose.packets import Packets
from adapose.server.messages import ReplayControl
from adapose.server.sources import Replay
from adapose.server.tracker import Tracker
from adapose.session import Session, SessionInfo, new_session
from adapose.simulator.standin import StandInRouter
from support.commands import adapose, refusal
from support.samples import feed_of, random_packets
from support.watching import pose_stream, serving

expect.set_options(timeout=20_000)


@pytest.fixture
def copy(filmed):
    return Path(shutil.copytree(filmed.path, "a copy"))


def status_at(path, time_s=5, shares_video=True):
    replay = Replay(Session(path), shares_video=shares_video)
    replay.control(ReplayControl(playing=False, time=time_s))
    return replay.transport()


def link_the_video(path):
    (path / "video.mkv").symlink_to((path / "video.mkv").rename("elsewhere.mkv").absolute())


def cut_the_video(path):
    video = (path / "video.mkv").read_bytes()
    (path / "video.mkv").write_bytes(video[: len(video) // 2])


def unalign(path):
    Session(path).info.model_copy(update={"has_one_clock": False}).write(path / "session.json")


@pytest.mark.parametrize(
    ("harm", "has_video", "words"),
    [
        (lambda path: (path / "video.mkv").unlink(), False, ["No video", "--camera"]),
        (lambda path: (path / "labels.safetensors").unlink(), True, ["No labels", "adapose label '/"]),
        (link_the_video, False, ["is a link", "Copy the file"]),
        (cut_the_video, True, ["cut short", "Restore"]),
        (unalign, False, ["not aligned", "adapose align '/"]),
    ],
    ids=["no video", "no labels", "linked", "cut", "unaligned"],
)
def test_what_is_missing_is_named_with_its_fix(copy, harm, has_video, words):
    assert status_at(copy).notice is None
    harm(copy)
    status = status_at(copy)
    assert status.has_video == has_video
    assert all(each in status.notice for each in words), status.notice


def test_a_withheld_video_is_named(filmed):
    assert "--share-video" in status_at(filmed.path, shares_video=False).notice


def test_without_a_model_the_video_is_not_said_to_be_withheld(filmed):
    with serving("--replay", filmed.path) as server:
        status = httpx.post(server.address + "api/replay", json={"playing": False, "time": 5}).json()
    assert (status["has_video"], "a model" in status["notice"], "withheld" in status["notice"]) == (False, True, False)


@pytest.mark.parametrize(("time_s", "step", "ends_at_s"), [(8, 1, 8), (1, -1, 1), (8, -1, 4.016)])
def test_a_step_past_either_end_of_a_short_video_stays_in_place(packets, time_s, step, ends_at_s):
    with new_session(Path("short"), SessionInfo(source="imported", origin="test")) as writer:
        writer.tick.frames_ns = [3 * 10**9, 4 * 10**9, 5 * 10**9]
        writer.add_packets(packets)
    replay = Replay(Session("short"), shares_video=True)
    replay.control(ReplayControl(playing=False, time=time_s))
    replay.control(ReplayControl(frame=replay.transport().frame + step))
    assert replay.transport().time == pytest.approx(ends_at_s)


def test_deleting_the_video_during_a_replay_gives_one_notice(model, copy, page, capfd):
    with serving(model.path, "--replay", copy) as server:
        page.goto(server.address)
        expect(page.locator(".picture canvas")).to_have_attribute("width", "640")
        expect(page.locator("#replay-notice")).to_be_hidden()
        (copy / "video.mkv").unlink()
        for time_s in 9, 2, 2.1:
            assert httpx.get(server.address + f"api/replay/frame?time={time_s}").status_code == 204
        expect(page.locator("#replay-notice")).to_contain_text("The video has been deleted")
        expect(page.locator(".picture")).to_be_hidden()
        page.close()
    assert not capfd.readouterr().err.strip()


@pytest.fixture(scope="module")
def strange(elsewhere):
    return Packets.join(elsewhere.packets())


def session_of(path, *parts):
    with new_session(Path(path), SessionInfo(source="imported", origin="test")) as writer:
        for packets in parts:
            for first in range(0, len(packets), 250):
                writer.add_packets(packets[first : first + 250])
                writer.sync(int(packets.time_ns[first]))
    return Session(path)


def test_a_changed_room_belongs_to_the_moment_and_its_advice_runs(model, packets, strange):
    shutil.copytree(model.path, "it's a model")
    session_of("two rooms", strange, packets.shifted(12 * 10**9))
    advice = {}
    with serving("it's a model", "--replay", "two rooms") as server, pose_stream(server.address) as poses:
        for time_s in 1, 20, 11, 14, 5, 6.5, 23:
            httpx.post(server.address + "api/replay", json={"playing": False, "time": time_s})
            pose = next(pose for pose in poses if pose["keypoints"] and 0 <= time_s - pose["time"] < 0.07)
            advice[time_s] = pose["advice"]
    assert sorted(time_s for time_s, text in advice.items() if text) == [1, 5, 6.5, 11]

    program, *arguments = shlex.split(advice[1].split("`")[1])
    assert (program, arguments[0]) == ("adapose", "adapt")
    adapose(*arguments, "--updates", 1)
    assert Model("it's a model-adapted").card.history[-1].command == "adapt"


@pytest.mark.parametrize(("is_whole_session", "has_changed"), [(True, True), (False, False)])
def test_three_strange_seconds_count_only_if_there_are_no_others(
    model, packets, strange, is_whole_session, has_changed
):
    parts = [strange[:750]] if is_whole_session else [strange[:750], packets[800:]]
    replay = Replay(session_of("session", *parts), shares_video=False)
    replay.control(ReplayControl(playing=False, time=2))
    (pose,) = Tracker(model, replay).push(replay.receive(at_once=False), is_usable=True)
    assert bool(pose.advice) == has_changed


def test_the_live_advice_has_all_that_calibrate_needs(model):
    with StandInRouter(feed_of(random_packets(100, (3, 1, 56))), port=0) as router:
        with serving(model.path, "--router", router.address) as server:
            command = httpx.get(server.address + "api/model").json()["adapt_command"]
        assert command.startswith("adapose calibrate ")
        # The router's CSI is the last thing that it checks, after the model, --out and the choice of a camera.
        assert "The router has 3x1x56" in refusal(*shlex.split(command)[1:])
