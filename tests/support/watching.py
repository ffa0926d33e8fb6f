"""Watching a running server."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect

from support.commands import listening


def serving(*arguments):
    """On a free port, unless one is given."""
    return listening("serve", *arguments, *([] if "--port" in arguments else ["--port", 0]))


@contextmanager
def stream(url, route, **options):
    with connect(url.replace("http", "ws") + f"ws/{route}", **options) as socket:
        yield (json.loads(socket.recv(timeout=10)) for _ in range(2000))


def pose_stream(url):
    return stream(url, "poses", max_queue=None)


def wait_for(poses, *states):
    return next(pose for pose in poses if pose["state"] in states)


def assert_skeleton_moves(page):
    stage = page.locator(".stage").first
    skeleton = stage.locator(".skeleton")
    skeleton.wait_for()
    assert skeleton.locator(".joint").count() == 17
    assert 0.25 < skeleton.evaluate("g => g.getBoundingClientRect().height") / stage.bounding_box()["height"] < 1.5
    page.wait_for_function(
        "before => document.querySelector('.skeleton').innerHTML !== before", arg=skeleton.inner_html()
    )
