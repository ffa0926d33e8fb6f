"""The default model's accuracy, on three pairs of rooms that played no part in its design."""

from pathlib import Path

from benchmarks.rooms import ablation, conditions, headline, self_knowledge


def run(scratch: Path) -> None:
    for part in headline, self_knowledge, conditions, ablation:
        part.run(scratch)
        print()
