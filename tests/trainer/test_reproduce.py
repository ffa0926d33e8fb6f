import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.session import find_sessions
from adapose.session.info import Study
from adapose.simulator.room import scene_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.data import splits
from adapose.trainer.data.extraction import extracted, front_end_for
from adapose.trainer.reproduce import mmfi
from adapose.trainer.reproduce.experiments import paper_tables
from adapose.trainer.reproduce.reproducing import reproduce
from adapose.trainer.reproduce.running import Runner
from support.commands import adapose


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for scene in "ab":
        for person in range(3):
            simulate_room(scene_room(scene), folder / scene / str(person), seconds=3, first_person=person)
    return folder / "a", folder / "b"


def test_the_tables_have_the_papers_rows():
    _, weak, unsupervised, ablation = paper_tables("wpnet")
    runs = [
        [row.experiment for row in table.rows if row.control == "model"] for table in (weak, unsupervised, ablation)
    ]
    methods = [
        ("wisppn", "finetune"),
        *(("wpnet", name) for name in ("finetune", "adapose", "mmd", "dann", "lirr", "adapose")),
    ]
    assert [(run.network, run.method) for run in runs[0]] == methods * 2
    assert {(run.source, run.target, run.label_share) for run in runs[0]} == {("A", "B", 0.01), ("B", "A", 0.001)}
    assert {run.label_share for run in runs[1]} == {0}
    assert len(set(runs[2])) == 8
    assert {run.method for run in runs[2]} == {"adapose"}  # so its rows differ in nothing but their terms


def test_an_interrupted_run_resumes_and_gives_the_same_tables(scenes, monkeypatch):
    options = {"network": "compact", "seeds": 2, "updates": 1}
    whole = reproduce(*scenes, "whole", **options)
    assert all(words in whole for words in ("SIMULATED", "## I.", "## IV.", "shuffled frames", " ± "))
    results = json.loads(Path("whole/results.json").read_text())["results"]
    values = [
        results[f"compact on A, held-out recordings, seed {seed}"]["scores"]["model"]["pck"]["50"] for seed in (0, 1)
    ]
    assert f"| A | held-out recordings | compact | {np.mean(values):.1f} ± {np.std(values, ddof=1):.1f} |" in whole

    run, calls = Runner.run, []

    def interrupted_once(self, experiment, seed):
        calls.append(experiment)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return run(self, experiment, seed)

    monkeypatch.setattr(Runner, "run", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        reproduce(*scenes, "broken", **options)
    assert reproduce(*scenes, "broken", **options) == whole == Path("broken/tables.md").read_text()
    assert len(calls) == len(results) + 1
    with pytest.raises(AdaposeError, match="differs in its network"):
        reproduce(*scenes, "broken", updates=1)
    with pytest.raises(AdaposeError, match="one recording"):
        reproduce(scenes[0], scenes[0], "leaky")


@pytest.mark.parametrize("count", [1, 3])
def test_held_out_recordings_are_far_from_training_and_shuffled_frames_are_not(count, scenes, tmp_path):
    sessions = find_sessions([scenes[0]])[:count]
    with extracted(sessions, front_end_for(sessions, "amplitudes", 1), tmp_path) as data:
        for divide, leaks in (splits.by_recording, False), (splits.by_shuffled_frames, True):
            training, is_test, _ = divide(data, 0)
            assert not (training.is_measured & is_test).any()
            assert np.isnan(training.read([0], len(data))[0]["keypoints"][is_test]).all()
            neighbours = [(training.has_pose[p.steps][1:] & is_test[p.steps][:-1]).any() for p in data.parts]
            assert any(neighbours) == leaks


def test_mm_fis_splits_are_its_authors():
    studies = [
        Study(room=f"E{person // 10 + 1:02}", person=f"S{person + 1:02}", action=action)
        for person in range(40)
        for action in mmfi.PROTOCOLS[1]
    ]
    tested = {name: list(filter(is_tested, studies)) for name, is_tested in mmfi.test_sets(1).items()}
    assert [len(each) for each in tested.values()] == [8 * 14, 8 * 14, 10 * 14]
    assert {study.person for study in tested["cross-subject"]} == {f"S{number:02}" for number in range(5, 41, 5)}
    # NumPy's legacy generator, seeded with 0, ends its permutation of 40 with 6, 23, 21, 19, 9, 38, 3, 0.
    first_action = {study.person for study in tested["random"] if study.action == "A02"}
    assert first_action == {"S24", "S07", "S22", "S20", "S10", "S39", "S04", "S01"}


def test_a_tree_shaped_like_mm_fi_runs_through_import_and_every_split():
    rng = np.random.default_rng(0)
    for person in 1, 5, 12, 31:
        for action in "A01", "A02":
            sequence = Path(f"tree/E{(person - 1) // 10 + 1:02}/S{person:02}/{action}")
            for part in "wifi-csi", "rgb":
                (sequence / part).mkdir(parents=True)
            for frame in range(1, 11):
                csi = {"CSIamp": rng.uniform(30, 45, (3, 114, 10)), "CSIphase": rng.uniform(-3, 3, (3, 114, 10))}
                savemat(sequence / f"wifi-csi/frame{frame:03}.mat", csi)
                np.save(sequence / f"rgb/frame{frame:03}.npy", rng.uniform(50, 400, (17, 2)))
    import_sessions("tree", "mmfi")
    text = adapose("reproduce", "mmfi", "--out", "splits", "--quick", "--updates", 2, "--seeds", 1)
    assert "not comparable" in text
    results = json.loads(Path("splits/results.json").read_text())["results"]
    for split in "random", "cross-subject", "cross-environment":
        assert f"| {split} | wpnet-small | " in text
    assert results["wpnet-small on MM-Fi, cross-subject, seed 0"]["scores"]["model"]["frames"] in (18, 20)
    with pytest.raises(AdaposeError, match="split empty"):
        reproduce("mmfi/E01", None, "partial")
