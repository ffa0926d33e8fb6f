"""Whatever a reader is given, it answers with a result or with a message."""

import io
import json
import resource
import subprocess
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

from adapose.cli.main import app
from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.session import Labels
from adapose.trainer.checkpoint import load_model, load_source_sample
from support.commands import ADAPOSE

COMMANDS = {
    "session": [
        "inspect session",
        "export session --out out.npz --overwrite",
        "export session --out out.json --overwrite",
        "preview session --out out.jpg --overwrite",
        "evaluate model session",
    ],
    "model": ["inspect model", "predict model session --out out.csv --overwrite"],
}
FILES = [
    *(f"session/{name}" for name in ("session.json", "timeline.mcap", "packets/000000.mcap", "labels.safetensors")),
    "session/video.mkv",
    *(f"model/{name}" for name in ("model.json", "model.onnx", "weights.safetensors", "source-sample.safetensors")),
]


def read_in_every_way(folder):
    for command in COMMANDS[folder]:
        with suppress(AdaposeError):
            app(command.split())
    if folder == "model":
        for load in load_model, load_source_sample:
            with suppress(AdaposeError):
                load(Model("model"))


def edit(path, change):
    document = json.loads(Path(path).read_text())
    change(document)
    Path(path).write_text(json.dumps(document))


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_empty_cut_or_of_another_kind(study, name):
    path, folder = Path(name), name.split("/")[0]
    whole = path.read_bytes()
    same_suffix = [Path(other).read_bytes() for other in FILES if other != name and Path(other).suffix == path.suffix]
    for damaged in b"", whole[: len(whole) // 2], Path("source.dat").read_bytes(), *same_suffix:
        path.write_bytes(damaged)
        read_in_every_way(folder)
        assert path.read_bytes() == damaged


@pytest.mark.parametrize("name", ["session/session.json", "session/alignment.json", "model/model.json"])
def test_a_newer_format_is_refused_and_left_alone(study, name):
    Path(name).write_text(newer := '{"format_version": 99, "unheard_of": []}')
    for command in "predict model session --out out.csv", *(["align session"] if "session" in name else []):
        with pytest.raises(AdaposeError, match=r"format version 99.*Upgrade"):
            app(command.split())
    assert Path(name).read_text() == newer


def test_labels_of_a_newer_format_are_refused(study):
    labels = Labels.read(path := Path("session/labels.safetensors"))
    replace(labels, info=labels.info.model_copy(update={"format_version": 2})).write(path)
    with pytest.raises(AdaposeError, match=r"format version 2.*Upgrade"):
        app(["evaluate", "model", "session"])


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["front_end"].update(packet_rate_hz=float("nan")),
        lambda card: card["front_end"].update(context_steps=10**9),
        lambda card: card["front_end"].update(shape=[3, 1, 10**9]),
        lambda card: card.update(image_size=[0, 0]),
        lambda card: card.update(mean_pose=[[float("inf"), 0]] * 17),
        lambda card: card.update(mean_pose=[]),
        lambda card: card.update(history=[]),
    ],
)
def test_a_model_with_impossible_values_is_called_damaged(study, change):
    edit("model/model.json", change)
    with pytest.raises(AdaposeError, match=r"model\.json is damaged"):
        Model("model")


@pytest.mark.parametrize(
    "change",
    [
        lambda labels: {"keypoints": labels.keypoints.swapaxes(1, 2)},
        lambda labels: {"keypoints": labels.keypoints * np.inf},
        lambda labels: {"state": labels.state + 50},
        lambda labels: {"time_ns": labels.time_ns / 1e9},
        lambda labels: {"scores": labels.scores[1:]},
    ],
)
def test_labels_with_impossible_values_are_called_damaged(study, change):
    labels = Labels.read(path := Path("session/labels.safetensors"))
    replace(labels, **change(labels)).write(path)
    with pytest.raises(AdaposeError, match="label --overwrite"):
        app(["evaluate", "model", "session"])


@pytest.mark.parametrize(
    ("key", "change", "fix"),
    [
        ("csi_time", lambda time: time[::-1], "must rise"),
        ("csi_time", lambda time: time * 1000, "must be seconds"),
        ("csi_time", lambda time: time * 1e9 + 1e18, "not a time in seconds"),
        ("csi_time", lambda time: time * np.nan, "not a time in seconds"),
        ("frame_time", lambda time: time * 1000, "one clock"),
        ("csi", lambda csi: csi.T, "antennas, streams, tones"),
        ("csi", lambda csi: csi.swapaxes(1, 3), "antennas, streams, tones"),
        ("csi", lambda csi: csi * np.nan, "NaN"),
        ("csi", lambda csi: csi[:0], "antennas, streams, tones"),
        ("keypoints", lambda keypoints: keypoints.swapaxes(1, 2), "17, 2"),
        ("rssi", lambda rssi: rssi.T, "antennas"),
    ],
)
def test_arrays_in_the_wrong_order_or_unit_get_the_fix(study, key, change, fix):
    arrays = dict(np.load("source.npz"))
    np.savez("wrong.npz", **arrays | {key: change(arrays[key])})
    with pytest.raises(AdaposeError, match=fix):
        app(["import", "wrong.npz", "--out", "imported"])
    assert not Path("imported").exists()


def _sparse(path):
    with Path(path).open("wb") as file:
        file.truncate(8 << 30)


def _boastful_npz(path):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**10,)})
    with zipfile.ZipFile(path, "w") as archive:
        for key in "csi", "csi_time", "joints":
            archive.writestr(f"{key}.npy", header.getvalue())


@pytest.mark.parametrize(
    ("make", "name", "command"),
    [
        (_sparse, "model/model.json", "inspect model"),
        (_sparse, "model/model.onnx", "predict model session --out out.csv"),
        (_sparse, "session/labels.safetensors", "evaluate model session"),
        (_sparse, "adapose.toml", "serve model"),
        (_sparse, "big", "import big --out imported"),
        (_boastful_npz, "big", "import big --out imported"),
        (_boastful_npz, "big", "simulate room --motion big --out room"),
    ],
)
def test_oversized_input_is_refused_within_a_memory_cap(study, make, name, command):
    make(name)
    result = subprocess.run(
        [ADAPOSE, *command.split()],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    Path(name).unlink()
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    assert name in result.stderr.splitlines()[-1]
