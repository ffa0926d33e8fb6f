"""A recording is recognised by its content, however it was cut or copied."""

import itertools

import numpy as np
import pytest

from adapose.collector.importing import import_sessions
from adapose.errors import AdaposeError
from adapose.packets import Packets
from adapose.simulator.room import random_room
from adapose.simulator.sessions import simulate_room
from adapose.trainer.evaluation import evaluate
from adapose.trainer.overlap import LandmarkFinder
from adapose.trainer.reproduce.reproducing import reproduce
from adapose.trainer.training import train
from support.copies import PACKET_KEYS, arrays_of, cut, imported
from support.samples import random_packets


def landmarks_of(*pieces):
    finder = LandmarkFinder()
    for packets in pieces:
        finder.add(packets.time_ns, packets)
    return finder.landmarks()


@pytest.fixture(scope="module")
def somebody_else(tmp_path_factory):
    return simulate_room(random_room(5), tmp_path_factory.mktemp("other"), seconds=8, first_person=1)[0]


COPIES = {
    "without its first packet": dict.fromkeys(PACKET_KEYS, lambda rows: rows[1:]),
    "thinned": dict.fromkeys(PACKET_KEYS, lambda rows: rows[2::3]),
    "rescaled": {"csi": lambda csi: csi * 0.37j},
    "moved in time": dict.fromkeys(["csi_time", "frame_time"], lambda time_s: time_s + 1234.567),
}


@pytest.mark.parametrize("how", COPIES)
def test_evaluate_recognises_a_changed_copy_of_a_training_session(how, model, simulated, somebody_else):
    result = evaluate(model.path, [imported("copy", arrays_of(simulated.path), **COPIES[how]), somebody_else])
    assert result.seen_in_training == ["copy"]
    assert "Data leakage" in result.cautions[0]


def test_the_rest_of_a_recording_is_new_and_a_second_of_overlap_is_not(simulated):
    whole = arrays_of(simulated.path)
    train(imported("start", cut(whole, 0, 6), csi=abs), "model", updates=2)
    for name, start_s, seen in ("rest", 6, []), ("overlapping", 5, ["overlapping"]):
        assert evaluate("model", imported(name, cut(whole, start_s, 12))).seen_in_training == seen


def test_no_frame_counts_twice(model, simulated):
    whole, frames = arrays_of(simulated.path), evaluate(model.path, simulated.path).model.frames
    assert evaluate(model.path, [imported("copy", whole), simulated.path]).model.frames == frames
    result = evaluate(model.path, [imported("early", cut(whole, 0, 8)), imported("late", cut(whole, 3, 12))])
    assert frames - 4 <= result.model.frames <= frames
    assert any("count once" in caution for caution in result.cautions)


def test_a_copy_of_a_held_out_session_is_held_out_too(simulated, somebody_else, caplog):
    imported("nameless", cut(arrays_of(simulated.path), 1, 11), person=None)
    for name, sessions in {"clean": [], "copied": ["nameless"]}.items():
        train([*sessions, simulated.path, somebody_else], name, hold_out="person=person-000", updates=5)
    clean, copied = (evaluate(name, simulated.path) for name in ("clean", "copied"))
    assert "100% of nameless is also in another session" in caplog.text
    assert not copied.seen_in_training
    assert copied.constant_pose == clean.constant_pose


def test_reproduce_refuses_scenes_that_overlap_and_leaves_nothing(simulated, tmp_path):
    with pytest.raises(AdaposeError, match="overlap"):
        reproduce(
            simulated.path, imported("clip", cut(arrays_of(simulated.path), 4, 9)), "tables", quick=True, updates=1
        )
    assert not (tmp_path / "tables").exists()


def test_blank_and_repeated_packets_tie_no_recordings_together():
    packets = random_packets(4000, rate_hz=100)
    packets.csi[::7] = 0
    packets.csi[500:1000] = packets.csi[2500:3000] = packets.csi[1]
    packets.csi[1] = 0
    one, other = landmarks_of(packets[:2000]), landmarks_of(packets[2000:])
    assert not one.shared_with(other, packets.time_ns).any()
    assert one.shared_with(one, packets.time_ns[:2000]).all()


def test_landmarks_do_not_depend_on_the_pieces_and_stop_at_a_break():
    packets = random_packets(2000, rate_hz=100)
    with_a_break = Packets.join([packets[:800], packets[1200:]])
    whole, pieces = landmarks_of(with_a_break), landmarks_of(*(with_a_break[at : at + 7] for at in range(0, 1600, 7)))
    assert all(map(np.array_equal, whole, pieces))
    is_shared = landmarks_of(packets).shared_with(whole, packets.time_ns)
    assert np.flatnonzero(~is_shared)[[0, -1]].tolist() == pytest.approx([810, 1190], abs=2)


def test_real_recordings_of_a_still_room_share_no_landmark(data):
    found = []
    for file in sorted(data.glob("presence/*.npz")):
        packets = Packets.join(import_sessions(file, file.stem)[0].packets())
        found += [landmarks_of(packets[: len(packets) // 2]), landmarks_of(packets[len(packets) // 2 :])]
    assert min(len(each.hashes) for each in found) > 20
    assert not any(np.isin(one.hashes, other.hashes).any() for one, other in itertools.combinations(found, 2))
