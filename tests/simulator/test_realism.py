"""The simulator beside 2,970 real packets from MM-Fi. `pytest -s` prints the figures."""

from itertools import islice

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.signal import find_peaks

from adapose.packets import CsiShape, Packets
from adapose.simulator.room import random_room
from adapose.simulator.simulation import LOSS_SHARE, Simulation

# Each statistic, and how far the median of eight simulated rooms may be from the real value.
TOLERANCES = {
    "mean power, dB": 1.5,
    "gain jitter, dB": 0.3,
    "correlation of the jitter between chains": 0.1,
    "largest component": 100,
    "concentration of packet phase": 0.05,
    "phase slope jitter, rad per tone": 0.005,
    "phase step at the centre, rad": 0.2,
    "amplitude noise": 0.006,
    "spread across the band": 0.1,
    "fades per chain": 1,
    "steadiness of chain products": 0.02,
}
MOTION = "amplitude change from motion"


def statistics(csi):
    """Of [frames, 10 packets in a burst, 3, 114]."""
    power_db = 10 * np.log10(np.mean(abs(csi) ** 2, axis=-1))
    unit = csi / 10 ** (power_db[..., None] / 20)
    amplitude, jitter_db = abs(unit), np.diff(power_db, axis=1).reshape(-1, 3) / np.sqrt(2)
    neighbours = unit[..., 1:] * unit[..., :-1].conj()
    slope = np.angle(np.delete(neighbours, 56, axis=-1).sum(axis=-1))
    product = unit[:, :, 0] * unit[:, :, 1].conj()
    values = [
        power_db.mean(),
        jitter_db.std(),
        np.corrcoef(jitter_db.T)[np.triu_indices(3, 1)].mean(),
        max(abs(csi.real).max(), abs(csi.imag).max()),
        abs(np.exp(1j * np.angle(csi[:, :, 0, 20])).mean()),
        np.diff(slope, axis=1).std() / np.sqrt(2),
        np.angle((neighbours[..., 56] * np.exp(-4j * slope)).mean()),
        np.diff(amplitude - amplitude.mean(axis=1, keepdims=True), axis=-1).std() / np.sqrt(2),
        amplitude.std(axis=-1).mean(),
        np.mean([len(find_peaks(-chain, prominence=0.15)[0]) for chain in amplitude.mean(axis=(0, 1))]),
        abs(product.mean(axis=1)).mean() / abs(product).mean(),
        amplitude.mean(axis=1).std(axis=0).mean(),
    ]
    return dict(zip([*TOLERANCES, MOTION], values, strict=True))


def simulated_packets(seed, rate_hz, pieces):
    records = Simulation(random_room(seed), 0, rate_hz).records()
    return Packets.join(piece.decode(CsiShape(3, 1, 114)) for piece in islice(records, pieces))


def test_statistics_match_real_packets(data):
    files = map(loadmat, sorted((data / "mmfi-sequence/wifi-csi").iterdir()))
    real = statistics(
        np.array([10 ** (file["CSIamp"] / 20) * np.exp(1j * file["CSIphase"]) for file in files]).transpose(0, 3, 1, 2)
    )
    # Ten packets in a row, ten times a second, for 30 seconds.
    bursts = np.arange(297)[:, None] * 25 + np.arange(10)
    rooms = [statistics(simulated_packets(seed, 250, 62).csi[bursts, :, 0]) for seed in range(8)]
    simulated = {name: np.percentile([room[name] for room in rooms], [50, 0, 100]) for name in real}
    for name, (median, lowest, highest) in simulated.items():
        print(f"| {name} | {real[name]:.3g} | {median:.3g} | {lowest:.3g} to {highest:.3g} |")
    for name, tolerance in TOLERANCES.items():
        assert simulated[name][0] == pytest.approx(real[name], abs=tolerance), name
    # This depends on the room and the action, of which one is known. A simulated body must not be easier to see.
    assert real[MOTION] / 4 < simulated[MOTION][0] < real[MOTION]


def test_packets_are_lost_and_rssi_is_steadier_than_the_gain():
    packets = simulated_packets(0, 1000, 40)
    assert 1 - len(packets) / 5000 == pytest.approx(LOSS_SHARE, abs=0.008)
    assert 0.3 < np.diff(packets.rssi_db, axis=0).std() / np.sqrt(2) < 1
    assert 25 < packets.rssi_db.mean() < 60
