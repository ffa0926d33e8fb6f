"""Runs that are killed, that diverge, and that are shared between processes."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.trainer.adaptation import adapt
from adapose.trainer.evaluation import evaluate
from adapose.trainer.loop import optimise
from adapose.trainer.loop.objective import Objective
from adapose.trainer.prediction import predict
from adapose.trainer.training import train
from support.commands import run, started

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
TORCHRUN += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]


def weights(model):
    return Path(model, "weights.safetensors").read_bytes()


def failing_at(monkeypatch, failing_update, failure):
    draw = Objective.draw

    def spoiled(self, update):
        drawn = draw(self, update)
        if update == failing_update:
            failure(drawn)
        return drawn

    monkeypatch.setattr(optimise, "MIN_SNAPSHOT_INTERVAL_S", 0)
    monkeypatch.setattr(optimise, "_SNAPSHOT_TIME_SHARE", np.inf)
    monkeypatch.setattr(Objective, "draw", spoiled)


def test_a_killed_run_resumes_and_gives_the_same_model(simulated):
    command = "train", simulated.path, "--out", "killed", "--updates", 400
    with started(*command) as process:
        while not list(Path().glob("killed.unfinished/*/snapshot.safetensors")):
            assert process.poll() is None
            time.sleep(0.02)
    assert not Path("killed").exists()
    assert "Resuming at update" in run(*command).stderr
    train([simulated.path], "whole", updates=400)
    assert weights("killed") == weights("whole")
    assert sorted(path.name for path in Path().iterdir()) == ["killed", "whole"]
    steps = [event.step for event in EventAccumulator("killed/logs").Reload().Scalars("loss/regression")]
    assert steps == sorted(set(steps))
    assert steps[-1] == 399


@pytest.mark.parametrize("method", ["adapose", "lirr"])
def test_an_adaptation_resumes_with_its_methods_own_state(method, simulated, monkeypatch):
    def interrupt(drawn):
        raise KeyboardInterrupt

    train([simulated.path], "trained", network="wpnet-small", updates=2)
    adapt("trained", [simulated.path], "whole", method=method, updates=8, check=False)
    with monkeypatch.context() as patch:
        failing_at(patch, 5, interrupt)
        with pytest.raises(KeyboardInterrupt):
            adapt("trained", [simulated.path], "broken", method=method, updates=8, check=False)
    failing_at(monkeypatch, 3, interrupt)  # only a run that starts again gets there
    adapt("trained", [simulated.path], "broken", method=method, updates=8, check=False)
    assert weights("broken") == weights("whole")


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_state(simulated, monkeypatch):
    failing_at(monkeypatch, 20, lambda drawn: drawn[0].keypoints.fill_(1e30))
    with pytest.raises(AdaposeError, match=r"at update 20.*after 19 updates is in model-last-good"):
        train([simulated.path], "model", updates=50)
    assert [path.name for path in Path().iterdir()] == ["model-last-good"]
    assert np.isfinite(predict("model-last-good", simulated.path).keypoints[50:]).all()


def test_a_long_run_says_how_long(simulated, monkeypatch, capsys):
    monkeypatch.setattr(optimise, "LONG_RUN_S", -1)
    monkeypatch.setattr(optimise, "_TIMED_S", 0)
    train([simulated.path], "model", updates=4)
    assert capsys.readouterr().err.count("4 updates will take about 0:00:") == 1


def test_somebody_elses_folder_is_not_taken_for_an_unfinished_run(simulated):
    Path("model.unfinished").mkdir()
    Path("model.unfinished/notes.txt").write_text("mine")
    with pytest.raises(AdaposeError, match=r"notes\.txt"):
        train([simulated.path], "model", updates=1)
    assert Path("model.unfinished/notes.txt").exists()


def test_two_processes_train_and_adapt_as_well_as_one(simulated):
    def torchrun(*arguments):
        command = [*TORCHRUN, "-m", "adapose", *map(str, arguments), "--device", "cpu"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert torchrun("train", simulated.path, "--out", "two", "--updates", 150).count("trained on") == 1
    torchrun("adapt", "two", simulated.path, "--out", "two-adapted", "--updates", 60, "--no-check")
    train([simulated.path], "one", updates=150)
    adapt("one", [simulated.path], "one-adapted", updates=60, check=False)
    for stage in "", "-adapted":
        one, two = (evaluate(name + stage, [simulated.path]) for name in ("one", "two"))
        assert two.model.mean_error == pytest.approx(one.model.mean_error, rel=0.25)
        assert two.model.mean_error < two.constant_pose.mean_error / 2
        assert Model(f"two{stage}").card.history[-1].settings == Model(f"one{stage}").card.history[-1].settings


def test_processes_that_share_a_batch_get_the_gradient_of_one(tmp_path):
    script = tmp_path / "share.py"
    script.write_text("""
import torch
from adapose.trainer.loop.cluster import joined_cluster
from adapose.trainer.methods.distances import mmd

with joined_cluster("cpu") as cluster:
    torch.manual_seed(0)
    layer, rooms = torch.nn.Linear(3, 2), torch.randn(2, 8, 3)
    (whole,) = torch.autograd.grad(mmd(*layer(rooms), 1), layer.weight)
    shared = cluster.synchronised(layer)
    mmd(*map(cluster.gathered, shared(rooms[:, cluster.share_of(8, 0)])), 1).backward()
    torch.testing.assert_close(layer.weight.grad, whole)
""")
    subprocess.run([*TORCHRUN, script], check=True)


@pytest.mark.parametrize("network", ["compact", "wpnet-small"])
def test_a_small_network_trains_on_one_thread_and_gives_the_others_back(network, simulated, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before, during = torch.get_num_threads(), []
    failing_at(monkeypatch, 1, lambda drawn: during.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    try:
        train(simulated.path, "model", network=network, updates=2)
        assert (during, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(before)


def test_the_threads_of_other_networks_sleep_while_they_wait():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    command = [sys.executable, "-c", "import adapose.trainer.training"]
    result = subprocess.run(command, env=environment | {"OMP_DISPLAY_ENV": "VERBOSE"}, capture_output=True, text=True)
    assert "GOMP_SPINCOUNT = '0'" in result.stderr or "KMP_BLOCKTIME='0" in result.stderr


def test_a_missing_device_is_named(simulated):
    with pytest.raises(AdaposeError, match="no device 'abacus'"):
        train([simulated.path], "model", device="abacus")
