"""The tables, as the mean and spread over seeds."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from adapose.model.card import Scores
from adapose.trainer.reproduce.experiments import Experiment, Row, Table
from adapose.trainer.reproduce.ledger import Result
from adapose.trainer.scoring.metrics import PCK_THRESHOLDS

_HEADINGS = [*(f"PCK@{threshold}" for threshold in PCK_THRESHOLDS), "Error", "Limb R²", "Coverage"]


def as_markdown(table: Table, results: Mapping[Experiment, Sequence[Result]]) -> str:
    headings = [*table.headings, *_HEADINGS]
    rows = [headings, ["---"] * len(headings), *(_cells(row, results[row.experiment]) for row in table.rows)]
    return f"## {table.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _cells(row: Row, results: Sequence[Result]) -> list[str]:
    scores: list[Scores] = [getattr(result.scores, row.control) for result in results]
    diverged = sum(result.has_diverged for result in results) * (row.control == "model")
    return [
        *row.cells[:-1],
        row.cells[-1] + f" ({diverged} diverged)" * bool(diverged),
        *(_spread((each.pck[threshold] for each in scores), digits=1) for threshold in PCK_THRESHOLDS),
        _spread((each.mean_error for each in scores), digits=2),
        _spread((each.limb_r2 for each in scores), digits=2),
        f"{np.mean([each.coverage for each in scores]):.0%}",
    ]


def _spread(values: Iterable[float | None], digits: int) -> str:
    numbers = np.array(list(values), float)
    if np.isnan(numbers).any():
        return "-"
    return f"{numbers.mean():z.{digits}f}" + (f" ± {numbers.std(ddof=1):.{digits}f}" if len(numbers) > 1 else "")
