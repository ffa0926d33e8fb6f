"""Each offline command, whole, on a short and a long recording of a room that nothing was tuned on."""

from pathlib import Path

from benchmarks.measure import Command, heading, row

MINUTES = (1, 15)


def run(scratch: Path) -> None:
    heading("Command", *(f"{minutes} min at 1000 packets a second" for minutes in MINUTES))
    for name, costs in _merged([_measure(scratch / str(minutes), minutes) for minutes in MINUTES]).items():
        row(f"`{name}`", *costs)


def _measure(folder: Path, minutes: int) -> dict[str, str]:
    room, model, one = folder / "room", folder / "model", folder / "room/person-000"
    commands = {
        "--help": [],
        "simulate room": ["--out", room, "--seed", 41, "--rate", 1000, "--seconds", minutes * 60],
        "train": [room, "--out", model],
        "adapt": [model, room, "--out", folder / "adapted"],
        "evaluate": [model, room],
    }
    if minutes == 1:  # these take one session, and a simulated one lasts a minute
        commands |= {
            "predict": [model, one, "--out", folder / "poses.npz"],
            "export": [one, "--out", folder / "session.npz"],
            "import": [folder / "session.npz", "--out", folder / "imported"],
        }
    costs = {name: Command(*name.split(), *arguments).wait() for name, arguments in commands.items()}
    return {name: f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB" for name, cost in costs.items()}


def _merged(columns: list[dict[str, str]]) -> dict[str, list[str]]:
    return {name: [column.get(name, "") for column in columns] for name in columns[0]}
