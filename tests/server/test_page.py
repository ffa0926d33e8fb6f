import re
import shutil
import signal
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from adapose.simulator.standin import StandInRouter
from support.samples import feed_of
from support.watching import assert_skeleton_moves, serving

expect.set_options(timeout=20_000)
COLOURS = "canvas => new Set(new Uint32Array(canvas.getContext('2d').getImageData(0, 0, 250, 20).data.buffer)).size"
DELAYED_POSES = """
window.delayMs = window.delivered = 0;
window.WebSocket = class extends WebSocket {
  set onmessage(handle) {
    const deliver = (event) => this.readyState === WebSocket.OPEN && (delivered++, handle(event));
    const delay = (event) => setTimeout(deliver, delayMs, event);
    super.onmessage = handle && this.url.includes("poses") ? delay : handle;
  }
};
"""


def assert_notice(page, title, advice):
    expect(page.locator(".notice h2")).to_have_text(title)
    expect(page.locator(".notice p")).to_contain_text(advice)
    expect(page.locator(".skeleton")).to_be_hidden()


def test_the_page_waits_for_the_router_and_follows_it_away_and_back(model, packets, page):
    with StandInRouter(feed_of(packets), port=0) as router:
        address = router.address
    bursts = packets[packets.time_ns % 400_000_000 < 230_000_000]
    lone_packets = packets[np.array([0, -1])]
    with serving(model.path, "--router", address) as server:
        page.goto(server.address)
        assert_notice(page, "Waiting for the router", "Check its power")

        with StandInRouter(feed_of(bursts, "live"), address.port):
            assert_notice(page, "No poses", "The link drops out")

        with StandInRouter(feed_of(packets, "live"), address.port):
            assert_skeleton_moves(page)
            expect(page.locator("#source")).to_have_text("live")
            expect(page.locator(".about")).to_contain_text("trained on simulated data")
        assert_notice(page, "No poses", "does not answer")
        expect(page.locator("#source")).to_have_text("no signal")
        assert httpx.get(server.address + "api/pose").json()["keypoints"] is None

        with StandInRouter(feed_of(lone_packets, "live"), address.port):
            assert_notice(page, "No poses", "Check the transmitter")

        with StandInRouter(feed_of(packets, "replay"), address.port):
            assert_skeleton_moves(page)
            expect(page.locator("#source")).to_have_text("replay")
        page.close()


def test_the_page_notices_a_frozen_or_stopped_server_and_reconnects(model, packets, page):
    page.expected_errors.append("ERR_CONNECTION_")  # the browser's own report of each attempt
    with StandInRouter(feed_of(packets, "live"), port=0) as router:
        with serving(model.path, "--router", router.address) as server:
            page.goto(server.address)
            assert_skeleton_moves(page)
            with ExitStack() as frozen:
                frozen.callback(server.send_signal, signal.SIGCONT)
                server.send_signal(signal.SIGSTOP)
                assert_notice(page, "No connection to the server", "keeps trying")
                expect(page.locator("#source")).to_have_text("no signal")
            assert_skeleton_moves(page)
        assert_notice(page, "No connection to the server", "keeps trying")
        with serving(model.path, "--router", router.address, "--port", urlsplit(server.address).port):
            assert_skeleton_moves(page)
            expect(page.locator("#source")).to_have_text("live")
            page.close()


def test_poses_that_stay_late_are_not_shown_after_a_reconnection(model, packets, page):
    page.add_init_script(DELAYED_POSES)
    with (
        StandInRouter(feed_of(packets, "live"), port=0) as router,
        serving(model.path, "--router", router.address) as server,
    ):
        page.goto(server.address)
        assert_skeleton_moves(page)
        with page.expect_websocket(lambda socket: "poses" in socket.url):
            page.evaluate("delayMs = 1300")
        delivered = page.evaluate("delivered")
        page.wait_for_function("before => delivered > before", arg=delivered)
        assert page.locator(".skeleton").is_hidden()
        assert_notice(page, "The connection is too slow", "over a second")
        expect(page.locator("#source")).to_have_text("no signal")
        page.evaluate("delayMs = 0")
        assert_skeleton_moves(page)
        expect(page.locator("#source")).to_have_text("live")
        page.close()


def test_without_a_model_the_signal_stands_alone(packets, page):
    one_weak = replace(packets, rssi_db=np.tile(np.float32([44, 9, 41]), (len(packets), 1)))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with StandInRouter(feed_of(one_weak, "live"), port=0) as router, serving("--router", router.address) as server:
        page.goto(server.address)
        expect(page.locator("#rssi label")).to_have_text(["44", "9", "41"])
        expect(page.locator("#link-notice")).to_contain_text("Antenna 2 is weak")
        expect(page.locator("#poses")).to_be_hidden()
        for plot in "waterfall", "doppler":
            page.wait_for_function(f"() => ({COLOURS})(document.getElementById('{plot}')) > 100")
        assert 230 < int(page.text_content("#rate")) < 260
        assert httpx.get(server.address + "api/pose").status_code == 404
        page.close()
    assert all(url.startswith(server.address) for url in requests)


def test_a_replay_is_paused_and_scrubbed_by_keys_and_buttons(model, filmed, page):
    def picture():
        return page.locator(".picture canvas").evaluate("canvas => canvas.toDataURL()")

    with serving(model.path, "--replay", filmed.path) as server:
        page.goto(server.address)
        assert_skeleton_moves(page)
        page.keyboard.press("Space")
        expect(page.locator("#source")).to_have_text("simulated replay, paused")
        with page.expect_response(lambda response: "frame?time=6.9" in response.url):
            page.locator("#position").fill("7")
        expect(page.locator("#clock")).to_contain_text("0:07.0 / 0:12.0")
        for part, key in (".label", "t"), (".radii", "u"), (".picture", "v"):
            expect(page.locator(part)).to_be_visible()
            page.keyboard.press(key)
            expect(page.locator(part)).to_be_hidden()
            page.keyboard.press(key)

        before = picture()
        page.keyboard.press("ArrowLeft")
        page.wait_for_function("before => document.querySelector('.picture canvas').toDataURL() !== before", arg=before)
        assert 5.99 < httpx.get(server.address + "api/replay").json()["time"] < 6.01

        first = np.flatnonzero(filmed.frame_time_ns <= 6e9)[-1]
        for button, frame in [("Next frame", first + 1), ("Next frame", first + 2), ("Previous frame", first + 1)]:
            with page.expect_response(f"**/frame?time={filmed.frame_time_ns[frame] / 1e9}"):
                page.get_by_role("button", name=button).click()
            expect(page.locator("#frame")).to_have_text(f"Frame {frame}")
        expect(page.locator("#keys")).to_contain_text("Shift")
        page.keyboard.press("Shift+ArrowLeft")
        expect(page.locator("#frame")).to_have_text(f"Frame {first}")
        page.get_by_role("button", name="Play").click()
        expect(page.locator("#source")).to_have_text("simulated replay")
        expect(page.locator("#clock")).to_contain_text("0:07")
        page.close()


def contrast(page, selector):
    """Of an element's text against the page, as WCAG defines it."""

    def luminance(element, style):
        colour = page.locator(element).first.evaluate(f"element => getComputedStyle(element).{style}")
        channels = np.array(re.findall(r"[\d.]+", colour)[:3], float) / 255
        linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722]

    darker, lighter = sorted([luminance(selector, "color"), luminance("body", "backgroundColor")])
    return (lighter + 0.05) / (darker + 0.05)


def test_two_models_are_told_apart_and_readable_on_any_screen(model, elsewhere, page):
    names = ["<img src=x onerror=alert(1)>/model", "it's `b`/model"]
    for name in names:
        shutil.copytree(model.path, name)
    with serving(names[0], "--against", names[1], "--replay", elsewhere.path) as server:
        httpx.post(server.address + "api/replay", json={"playing": False, "time": 3})
        page.goto(server.address)
        expect(page.locator(".name")).to_have_text(names)
        expect(page.locator(".notice h2")).to_have_text(["The room has changed"] * 2)
        command = httpx.get(server.address + "api/model?model=1").json()["adapt_command"]
        expect(page.locator(".notice p code").last).to_have_text(command)

        for width, height in (320, 640), (740, 340), (1280, 720):
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            for stage in page.locator(".stage").all():
                name, picture, notice = (
                    stage.locator(part).bounding_box() for part in ("figcaption", "svg", ".notice")
                )
                assert name["y"] + name["height"] == pytest.approx(picture["y"], abs=1)
                assert picture["y"] + picture["height"] == pytest.approx(notice["y"], abs=1)
                assert min(picture["width"], picture["height"]) > 170
                assert stage.evaluate(
                    "box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight"
                )
            for button in page.locator("#transport button").all():
                assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44

        brightness = []
        for scheme in "light", "dark":
            page.emulate_media(color_scheme=scheme)
            brightness.append(page.evaluate("() => +getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"))
            assert min(contrast(page, f".legend .{side}") for side in ("left", "right")) >= 4.5
        assert brightness[0] > 200 > 50 > brightness[1]
        page.keyboard.press("c")
        expect(page.locator(".stage").last).to_be_hidden()
        page.close()
