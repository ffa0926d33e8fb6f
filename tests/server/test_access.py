import shutil
import stat
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from adapose.server.access import token_file
from support.watching import assert_skeleton_moves, serving

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux answers on all of 127.0.0.0/8")


@pytest.fixture(scope="module")
def url(model, filmed):
    with serving(model.path, "--replay", filmed.path) as server:
        yield server.address


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example:80"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
    ],
)
def test_other_sites_are_refused(url, header):
    assert httpx.get(url + "api/replay/frame?time=1", headers=header).status_code == 403
    assert httpx.post(url + "api/replay", json={"playing": False}, headers=header).status_code == 403


@pytest.mark.parametrize("route", ["poses", "status", "signal"])
def test_other_sites_are_refused_a_websocket(url, route):
    with pytest.raises(InvalidStatus, match="403"):
        connect(url.replace("http", "ws") + f"ws/{route}", origin="http://elsewhere.example")


@pytest.mark.parametrize("path", ["..%2fapp.py", "%2e%2e/app.py", "api/replay/frame?time=../session.json"])
def test_no_route_reads_other_files(url, path):
    assert httpx.get(url + path).status_code in (404, 422)


def test_a_video_that_links_out_of_the_session_is_not_served(model, filmed, tmp_path):
    shutil.copytree(filmed.path, "linked", ignore=shutil.ignore_patterns("video.mkv"))
    (tmp_path / "linked/video.mkv").symlink_to(filmed.video_path)
    with serving(model.path, "--replay", "linked") as server:
        assert httpx.get(server.address + "api/replay/frame?time=1").status_code == 404


@linux_only
def test_any_other_address_needs_the_token_and_gets_no_video(model, filmed, page):
    with serving(model.path, "--replay", filmed.path, "--host", "127.0.0.2") as server:
        base, _, token = server.address.partition("?token=")
        statuses = [httpx.get(base + "api/pose", params={"token": offered}).status_code for offered in ("", "é", token)]
        assert statuses == [403, 403, 200]
        bearer = {"Authorization": f"Bearer {token}"}
        for scheme, status in ("Bearer", 200), ("bearer", 200), ("Basic", 403):
            assert httpx.get(base + "metrics", headers={"Authorization": f"{scheme} {token}"}).status_code == status
        behind_a_login = {"Authorization": "Basic bWU6cHc=", "Cookie": f"adapose_token={token}"}
        assert httpx.get(base + "metrics", headers=behind_a_login).status_code == 200
        assert httpx.get(base + "metrics", headers=bearer | {"Host": "elsewhere.example"}).status_code == 403
        assert httpx.get(base + "api/replay/frame?time=1", headers=bearer).status_code == 404
        with pytest.raises(InvalidStatus, match="403"):
            connect(base.replace("http", "ws") + "ws/poses")
        page.goto(server.address)
        assert_skeleton_moves(page)
        assert page.url == base
        page.close()
    assert stat.S_IMODE(token_file().stat().st_mode) == 0o600

    # The token outlives the server, and a name for a proxy needs it even on loopback.
    with serving(model.path, "--replay", filmed.path, "--allow-host", "poses.example:8443", "--share-video") as server:
        frame, proxied = server.address.partition("?")[0] + "api/replay/frame?time=1", {"Host": "poses.example"}
        assert [httpx.get(frame, headers=proxied | each).status_code for each in ({}, bearer)] == [403, 200]
        for host, origin, status in [
            ("poses.example:8443", "https://poses.example:8443", 200),
            ("poses.example", "https://poses.example:8443", 200),
            ("poses.example:8443", "https://poses.example:9", 403),
        ]:
            assert httpx.get(frame, headers=bearer | {"Host": host, "Origin": origin}).status_code == status


def test_a_missing_or_replaced_token_is_named_on_a_readable_page(model, simulated, page):
    page.expected_errors += ["403", "ERR_CONNECTION_"]  # the browser's own reports
    page.set_viewport_size({"width": 320, "height": 640})
    arguments = model.path, "--replay", simulated.path, "--allow-host", "poses.example"
    with serving(*arguments) as server:
        base, _, token = server.address.partition("?token=")
        assert page.goto(base).status == 403
        expect(page.get_by_role("heading")).to_have_text("This server needs its token")
        assert "system-ui" in page.evaluate("getComputedStyle(document.body).fontFamily")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
        assert_skeleton_moves(page)
    token_file().unlink()
    with serving(*arguments, "--port", urlsplit(base).port):
        expect(page.locator(".notice p")).to_contain_text("token", timeout=20_000)
        expect(page.locator("#link-notice")).to_contain_text("token", timeout=20_000)
        page.reload()
        expect(page.get_by_role("heading")).to_have_text("The token is wrong, or has been replaced")
        page.close()
