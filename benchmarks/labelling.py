"""`label`, whole, beside a stock MMPose loop; what skipping frames costs; and memory against length.

A minute of video is made by playing a real clip back and forth. HRNet's weights are a stand-in that was fitted to that
clip, which is enough to follow the person and takes the same time as the official ones.
"""

import subprocess
import sys
import time
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from adapose.arrays import Bytes
from adapose.session import Labels, Session
from adapose.session.labels import Mark
from adapose.session.video import read_frames
from adapose.skeleton import torso_length
from benchmarks.measure import OUTSIDE_DATA, Command, Cost, heading, row
from tests.support.filming import film, pictures_of

VIDEOS = OUTSIDE_DATA / "video"
FRAMES_PER_MINUTE = 1875


def run(scratch: Path) -> None:
    _in_own_process("_prepare", scratch)
    minute, hrnet = Session(scratch / "minute"), ("--checkpoint", scratch / "stand-in.pth")
    _label(Session(scratch / "one-person"), *hrnet)  # exports the graphs

    default, labels = _label(minute, *hrnet)
    stock_s = _in_own_process("_stock_loop", scratch)
    fast, fast_labels = _label(minute, *hrnet, "--fast")
    heading("A minute of video", "Time", "Against stock", "Peak memory", "Frames estimated")
    row("Stock `inference_topdown`", f"{stock_s:.0f} s", "1", "", "100%")
    for name, cost, made in ("`label`", default, labels), ("`label --fast`", fast, fast_labels):
        row(name, f"{cost.seconds:.0f} s", f"{stock_s / cost.seconds:.1f}", f"{cost.peak_mb:.0f} MB", _estimated(made))
    apart_px = np.linalg.norm(np.load(scratch / "stock.npy") - labels.keypoints, axis=-1)
    print(f"\nJoints within 0.5 px of stock: {(apart_px < 0.5).mean():.2%}\n")

    heading("MediaPipe on", "Frames estimated with `--fast`", "Mean shift, in torsos")
    for name in "one-person", "one-person-slowly", "bystander", "come-and-go":
        session = Session(scratch / name)
        full, sparse = (_label(session, "--backend", "mediapipe", *options)[1] for options in ([], ["--fast"]))
        shifts = np.linalg.norm(full.keypoints - sparse.keypoints, axis=-1) / torso_length(full.keypoints)[:, None]
        row(name, _estimated(sparse), f"{np.nanmean(shifts):.1%}")

    cost, _ = _label(Session(scratch / "five-minutes"), *hrnet, "--fast")
    print(f"\nFive minutes with --fast: {cost.seconds:.0f} s, {cost.peak_mb:.0f} MB")


def _label(session: Session, *options: object) -> tuple[Cost, Labels]:
    return Command("label", session.path, "--overwrite", *options).wait(), session.labels(as_found=True)


def _estimated(labels: Labels) -> str:
    has_pose = np.isfinite(labels.keypoints[:, 0, 0])
    return f"{(labels.marks[has_pose, 0] & Mark.INTERPOLATED.value == 0).mean():.0%} of {has_pose.sum()}"


def _in_own_process(function: str, scratch: Path) -> float:
    start_s = time.perf_counter()
    code = f"import pathlib, benchmarks.labelling as benchmark; benchmark.{function}(pathlib.Path({str(scratch)!r}))"
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)
    return time.perf_counter() - start_s


def _back_and_forth(pictures: list[Bytes], frames: int) -> Iterable[Bytes]:
    return list(islice(cycle(pictures + pictures[-2:0:-1]), frames))


def _prepare(scratch: Path) -> None:
    from tests.support.hrnet import train_stand_in

    at_60_hz = pictures_of(VIDEOS / "one-person.mp4", shrink=2)
    clip = film(at_60_hz[::2], scratch / "one-person")
    film(at_60_hz, scratch / "one-person-slowly")
    film(pictures_of(VIDEOS / "bystander.mp4", shrink=2)[::2], scratch / "bystander")
    film(pictures_of(VIDEOS / "come-and-go.mp4")[:700], scratch / "come-and-go")
    for name, minutes in ("minute", 1), ("five-minutes", 5):
        film(_back_and_forth(at_60_hz[::2], minutes * FRAMES_PER_MINUTE), scratch / name)
    _, labels = _label(clip, "--backend", "mediapipe")
    train_stand_in(scratch / "stand-in.pth", at_60_hz[::2], labels.keypoints, steps=300, batch=4)


def _stock_loop(scratch: Path) -> None:
    """It is handed the boxes that `label` followed, so it pays for no detector."""
    from adapose.labeler.batches import BATCH_NS
    from adapose.labeler.following import box_around
    from adapose.labeler.hrnet.checkpoints import load_model
    from adapose.labeler.hrnet.estimating import W32
    from adapose.labeler.imports import import_mmpose_apis

    session, model = Session(scratch / "minute"), load_model(W32.variant, scratch / "stand-in.pth")
    labels, batches = session.labels(as_found=True), session.frame_stamp_ns // BATCH_NS
    poses, inference_topdown = np.dstack([labels.keypoints, labels.scores]), import_mmpose_apis().inference_topdown
    keypoints = []
    for frame, picture in read_frames(session.video_path, session.frame_stamp_ns):
        box = box_around(poses[max(batches.searchsorted(batches[frame]) - 1, 0)])
        (result,) = inference_topdown(model, picture.to_ndarray(format="bgr24"), np.array([box], np.float32))
        keypoints.append(result.pred_instances.keypoints[0])
    np.save(scratch / "stock.npy", keypoints)
