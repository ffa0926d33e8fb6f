"""From the demo's start to a moving skeleton."""

from pathlib import Path

from websockets.sync.client import connect

from adapose.server.messages import PoseMessage
from benchmarks.measure import heading, row, running


def run(scratch: Path) -> None:
    heading("Run", "To a moving skeleton", "Peak memory", "Disk")
    for name in "First", "Second":
        with running("demo", "--dir", scratch, "--no-browser") as demo:
            with connect(demo.address().replace("http", "ws") + "ws/poses") as poses:
                seen = set()
                while len(seen) < 2:
                    if keypoints := PoseMessage.model_validate_json(poses.recv()).keypoints:
                        seen.add(tuple(keypoints))
            seconds = demo.elapsed_s
            cost = demo.interrupt()
        disk_mb = sum(file.stat().st_size for file in scratch.rglob("*")) / 1e6
        row(name, f"{seconds:.1f} s", f"{cost.peak_mb:.0f} MB", f"{disk_mb:.0f} MB")
    print("\n" + demo.output)
