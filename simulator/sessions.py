"""`simulate room`: labelled sessions without hardware."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from adapose.errors import AdaposeError
from adapose.link.protocol import Batch
from adapose.outputs import new_folder
from adapose.progress import progress
from adapose.routine import ROUTINE_S
from adapose.session import Labels, SessionInfo, new_session
from adapose.session.info import LABELS_FILE, VIDEO_FILE, Study
from adapose.simulator.camera import IMAGE_SIZE
from adapose.simulator.channel import CHANNEL_MHZ
from adapose.simulator.film import film
from adapose.simulator.room import Room
from adapose.simulator.simulation import Simulation

SECONDS_PER_PERSON = 60
MAX_SECONDS = 86_400
_SYNC_INTERVAL_NS = 2_000_000_000


def simulate_room(
    room: Room,
    out: Path | str,
    *,
    seconds: float = 300,
    first_person: int = 0,
    rate_hz: int = 250,
    labelled_share: float = 1.0,
    motion_file: Path | None = None,
    guided: bool = False,
    camera_delay_ms: float | None = None,
) -> list[Path]:
    """Write a folder of sessions that last `seconds` together, each up to a minute of a different person.

    People are numbered from `first_person`. Use other numbers for test recordings, or they repeat the training ones.
    With `guided` each follows the routine of `record --guided`, which takes two minutes.
    With `camera_delay_ms` the sessions have video, and their frames are stamped that late, as a real camera's are.
    """
    if not 1 <= seconds <= MAX_SECONDS:
        raise AdaposeError(f"Cannot simulate {seconds:g} seconds. Ask for 1 to {MAX_SECONDS}.")
    people = range(first_person, first_person + math.ceil(seconds / (ROUTINE_S if guided else SECONDS_PER_PERSON)))
    names = [f"person-{person:03}" for person in people]
    with new_folder(Path(out)) as folder, progress(f"Simulating {seconds:g} s in {room.name}", seconds) as advance:
        for person, name in zip(people, names, strict=True):
            simulation = Simulation(room, person, rate_hz, motion_file, guided=guided)
            duration_ns = round(seconds / len(people) * 1e9)
            labels = _keep_share(simulation.labels(duration_ns), labelled_share, person)
            _write_session(simulation, labels, folder / name, duration_ns, camera_delay_ms, advance)
    return [Path(out) / name for name in names]


def _keep_share(labels: Labels, share: float, seed: int) -> Labels:
    frames = np.random.default_rng(seed).permutation(labels.time_ns)
    return labels.at(np.sort(frames[: round(share * len(frames))])).at(labels.time_ns)


def _write_session(
    simulation: Simulation,
    labels: Labels,
    path: Path,
    duration_ns: int,
    camera_delay_ms: float | None,
    advance: Callable[[float], None],
) -> None:
    info = SessionInfo(
        source="simulated",
        origin="simulator",
        routers=f"simulated {simulation.room.name}",
        channel_mhz=CHANNEL_MHZ,
        camera=None if camera_delay_ms is None else "simulated camera",
        image_size=IMAGE_SIZE,
        study=Study(person=path.name, room=simulation.room.name),
    )
    stamps_ns = labels.time_ns + round((camera_delay_ms or 0) * 1e6)
    with new_session(path, info) as writer:
        replace(labels, time_ns=stamps_ns).write(writer.folder / LABELS_FILE)
        writer.tick.frames_ns = stamps_ns.tolist()
        if camera_delay_ms is not None:
            film(simulation, writer.folder / VIDEO_FILE, labels.time_ns, stamps_ns)
        sequence = synced_ns = 0
        for records in simulation.records():
            kept = records[records.time_ns < duration_ns]
            if not len(kept):
                break
            writer.add_batch(Batch(0, sequence, kept))
            sequence, now_ns = sequence + len(kept), int(kept.time_ns[-1])
            if now_ns - synced_ns >= _SYNC_INTERVAL_NS:
                writer.sync(now_ns)
                advance((now_ns - synced_ns) / 1e9)
                synced_ns = now_ns
