"""Real MMPose, with stand-in weights."""

import functools
import hashlib
import http.server
import mmap
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from platformdirs import user_cache_path
from safetensors.torch import save_file

from adapose.cache import cache_path
from adapose.cli.main import app
from adapose.errors import AdaposeError
from adapose.labeler.boxes import Box
from adapose.labeler.detr import Detr
from adapose.labeler.hrnet import heatmaps
from adapose.labeler.hrnet.checkpoints import load_model, official_checkpoint
from adapose.labeler.hrnet.estimating import W32, W48, W32Dark
from adapose.labeler.imports import import_mmpose_apis
from adapose.labeler.labelling import label
from adapose.labeler.runtime import Runtime
from support.filming import film
from support.hrnet import train_stand_in

CPU = Runtime.choose("cpu")


@pytest.fixture(scope="module")
def checkpoint(photograph, tmp_path_factory):
    return train_stand_in(
        tmp_path_factory.mktemp("hrnet") / "stand-in.pth", [photograph.picture], [photograph.pose], 40
    )


@pytest.fixture
def published(checkpoint, monkeypatch):
    """Makes the stand-in the official file, by putting its digits into the name."""
    digits = hashlib.sha256(checkpoint.read_bytes()).hexdigest()[:8]
    monkeypatch.setattr(W32, "variant", W32.variant._replace(sha256_start=digits))


def damage(path):
    """Flip the lowest bit of a number in the middle of the file, which leaves it loadable and finite."""
    with path.open("rb+") as file, mmap.mmap(file.fileno(), 0) as data:
        data[len(data) // 128 * 64] ^= 1


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that is served as OpenMMLab's is, and a cache without the checkpoint."""

    class Files(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            output.write(source.read(1000 if (tmp_path / "break-off").exists() else -1))

    (folder := tmp_path / "mirror").mkdir()
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("ADAPOSE_MMPOSE_URL", f"http://127.0.0.1:{server.server_port}")
        yield folder / W32.variant.file_name
        server.shutdown()
    for file in Path(os.environ["ADAPOSE_CACHE"]).glob("*.pth*"):
        file.unlink()


@pytest.mark.parametrize("backend", [W32, W32Dark])
def test_crops_flip_test_and_decoding_are_mmposes(backend, checkpoint, photograph):
    apis = import_mmpose_apis()
    stock, ours = load_model(backend.variant, checkpoint), backend(CPU, checkpoint)
    pictures = [photograph.picture, np.roll(photograph.picture, 5, axis=1)]
    for box in photograph.box, photograph.box.padded(31.3, 0), Box(290, 20, 490, 440):
        for picture, pose in zip(pictures, ours.estimate(pictures, box), strict=True):
            (theirs,) = apis.inference_topdown(stock, picture[..., ::-1].copy(), np.array([box], np.float32))
            assert np.linalg.norm(pose[:, :2] - theirs.pred_instances.keypoints[0], axis=1).max() < 0.5
            assert pose[:, 2] == pytest.approx(theirs.pred_instances.keypoint_scores[0], abs=0.01)
    assert photograph.oks(ours.estimate(pictures[:1], photograph.box)[0, :, :2]) > 0.7  # so these were real peaks


@pytest.mark.parametrize(("refine", "is_dark"), [(heatmaps.quarter_step, False), (heatmaps.dark_step, True)])
def test_peaks_at_the_border_decode_as_in_mmpose(refine, is_dark):
    import_mmpose_apis()
    from mmpose.codecs import MSRAHeatmap

    codec, rng = MSRAHeatmap((192, 256), (48, 64), sigma=2, unbiased=is_dark), np.random.default_rng(0)
    centres = (rng.uniform(-1, 4, (20, 17, 1, 1, 2)) * rng.choice([1, -1], (20, 17, 1, 1, 2))) % (48, 64)
    grid = np.stack(np.meshgrid(np.arange(48), np.arange(64)), axis=-1)
    maps = np.exp(-np.square(grid - centres).sum(axis=-1) / 8).astype(np.float32)
    maps[0, 0] -= 2
    cells, _ = heatmaps.peaks(maps)
    expected = np.concatenate([codec.decode(one)[0] for one in maps])
    assert 4 * (cells + refine(maps, cells)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1)])
def test_the_path_for_gpus_gives_the_graphs_heatmaps(precision, tolerance, checkpoint, photograph):
    crops = photograph.picture[None, ::2, ::2][:, :192, 100:292]
    expected = W32(CPU, checkpoint)._network(np.ascontiguousarray(crops))
    actual = Runtime("cpu", precision, is_fast=False).in_torch(W32.build(checkpoint))(crops)
    assert abs(actual - expected).max() < tolerance < expected.max()


def test_the_default_downloads_hrnet_once_and_says_what_made_the_labels(
    published, mirror, checkpoint, photograph, capsys
):
    session = film([photograph.picture] * 6)
    shutil.copy(checkpoint, mirror)
    app(["label", str(session.path)])
    first = capsys.readouterr()
    assert "Downloading HRNet-W32" in first.err
    for words in "HRNet-W32 through MMPose 1.3.2", W32.variant.file_name, "float32", "6 with a person":
        assert words in first.out
    assert photograph.oks(session.labels().keypoints[-1]) > 0.7

    mirror.unlink()
    label([session.path], fast=True, overwrite=True)
    assert "no flip test, skipping frames" in session.labels().info.made_by
    assert photograph.oks(session.labels().keypoints[-1]) > 0.7


@pytest.mark.parametrize(("fault", "cause"), [("absent", "404"), ("page", "not a checkpoint"), ("cut", "broke off")])
def test_a_failed_download_stops_the_run_and_leaves_nothing(fault, cause, mirror, photograph):
    session = film([photograph.picture])
    if fault != "absent":
        mirror.write_text("<html>Sign in to this network</html>" * 100)
    if fault == "cut":
        Path("break-off").touch()
    with pytest.raises(AdaposeError, match=f"{cause}.*--checkpoint FILE.*--backend mediapipe"):
        label([session.path])
    assert not session.labels_path.exists()
    assert not list(Path(os.environ["ADAPOSE_CACHE"]).glob("*.pth*"))


def test_a_download_with_other_digits_than_its_name_is_not_kept(mirror, checkpoint):
    shutil.copy(checkpoint, mirror)
    with pytest.raises(AdaposeError, match=r"not with the digits in its name.*--checkpoint FILE"):
        official_checkpoint(W32.variant)
    assert not cache_path(W32.variant.file_name).exists()


def test_openmmlabs_own_server_is_believed_over_the_digits_if_every_crc_holds(mirror, checkpoint, monkeypatch):
    monkeypatch.setattr("adapose.labeler.hrnet.checkpoints.OFFICIAL_URL", os.environ["ADAPOSE_MMPOSE_URL"])
    damage(shutil.copy(checkpoint, mirror))
    with pytest.raises(AdaposeError, match="is damaged"):
        official_checkpoint(W32.variant)
    shutil.copy(checkpoint, mirror)
    path = official_checkpoint(W32.variant)
    mirror.unlink()
    assert official_checkpoint(W32.variant) == path


def test_a_damaged_checkpoint_in_the_cache_is_downloaded_again(published, mirror, checkpoint):
    (path := cache_path(W32.variant.file_name)).parent.mkdir(exist_ok=True)
    assert shutil.copy(checkpoint, path) == official_checkpoint(W32.variant)  # a whole one needs no network
    damage(path)
    shutil.copy(checkpoint, mirror)
    assert official_checkpoint(W32.variant).read_bytes() == checkpoint.read_bytes()


def test_a_damaged_graph_in_the_cache_is_made_again(monkeypatch):
    monkeypatch.setenv("ADAPOSE_CACHE", "cache")
    module, pictures = torch.nn.Conv2d(3, 8, 5), np.ones((1, 8, 8, 3), np.uint8)
    expected, graph = CPU.load("small", lambda: module)(pictures), cache_path("small.onnx")
    weights = module.weight.detach().numpy().tobytes()
    graph.write_bytes(graph.read_bytes().replace(weights, bytes(len(weights))))
    np.testing.assert_array_equal(CPU.load("small", lambda: module)(pictures), expected)


def test_damaged_weights_of_the_detector_are_fetched_again_and_never_used(monkeypatch):
    monkeypatch.setenv("ADAPOSE_CACHE", "cache")
    save_file({"weight": torch.ones(1)}, "model.safetensors")
    forced = []

    def download(*arguments, revision, force_download=False):
        forced.append(force_download)
        return "model.safetensors"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(AdaposeError, match="published SHA-256"):
        Detr(CPU)
    assert forced == [False, True]


def test_a_wrong_checkpoint_is_refused(checkpoint):
    with pytest.raises(AdaposeError, match=r"another network.*HRNet-W48"):
        W48(CPU, checkpoint)
    Path("cut.pth").write_bytes(checkpoint.read_bytes()[:1_000_000])
    with pytest.raises(AdaposeError, match="cut short"):
        W32(CPU, Path("cut.pth"))
    damage(Path(shutil.copy(checkpoint, "flipped.pth")))
    with pytest.raises(AdaposeError, match="damaged"):
        W32(CPU, Path("flipped.pth"))
    with pytest.raises(AdaposeError, match="no file"):
        W32(CPU, Path("absent.pth"))


def test_a_checkpoint_cannot_run_code():
    class Trap:
        def __reduce__(self):
            return shutil.copy, (__file__, "ran")

    torch.save({"state_dict": {}, "meta": Trap()}, "trap.pth")
    with pytest.raises(AdaposeError, match=r"shutil\.copy, which is not safe"):
        load_model(W32.variant, Path("trap.pth"))
    assert not Path("ran").exists()


def test_an_old_checkpoint_with_its_training_log_loads(checkpoint):
    from mmengine.logging import MessageHub

    hub, weights = MessageHub("test"), load_model(W32.variant, checkpoint).state_dict()
    hub.update_scalar("train/loss", 0.5)
    extras = {"data_preprocessor.mean": torch.ones(3, 1, 1), "data_preprocessor.std": torch.ones(3, 1, 1)}
    contents = {"state_dict": weights | extras, "message_hub": hub.state_dict(), "meta": [np.ones(3), np.float64(1)]}
    torch.save(contents, "old.pth", _use_new_zipfile_serialization=False)
    Path("old.pth").write_bytes(Path("old.pth").read_bytes().replace(b"numpy._core.", b"numpy.core."))
    loaded = load_model(W32.variant, Path("old.pth")).state_dict()
    assert all(torch.equal(loaded[name], weights[name]) for name in weights)


def test_loading_openvino_starts_no_telemetry():
    code = (
        "import sys, adapose.labeler.runtime; sys.exit(any('telemetry' in m and 'openvino' in m for m in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.official_weights
def test_the_official_weights_find_the_joints_that_the_coco_team_marked(photograph):
    official = user_cache_path("adapose") / W32.variant.file_name
    if not official.exists():
        pytest.skip(f"{official} is absent")
    (session,) = label([film([photograph.picture] * 5).path], checkpoint=official)
    assert photograph.oks(session.labels().keypoints[-1]) > 0.85
