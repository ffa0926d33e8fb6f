"""Watching a running server."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect


@contextmanager
def pose_stream(url):
    with connect(url.replace("http", "ws") + "ws/poses") as socket:
        yield (json.loads(socket.recv(timeout=10)) for _ in range(2000))


def wait_for(poses, *states):
    return next(pose for pose in poses if pose["state"] in states)


def assert_skeleton_moves(page):
    page.wait_for_selector("body[data-state=tracking] #skeleton")
    assert page.locator("#skeleton .joint").count() == 17
    stage, skeleton = (page.locator(name).bounding_box() for name in ("#stage", "#skeleton"))
    assert stage["height"] / 8 < skeleton["height"] < stage["height"] * 1.5
    before = page.locator("#skeleton").inner_html()
    page.wait_for_function("before => document.getElementById('skeleton').innerHTML !== before", arg=before)
