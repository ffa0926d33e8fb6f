"""What several commands share."""

import signal
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]
Port = Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))]
Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Positive = Annotated[float, Parameter(validator=validators.Number(gt=0, lt=1e9))]
Seconds = Annotated[float, Parameter(validator=validators.Number(gt=0))]
Camera = Annotated[str | None, Parameter(env_var="ADAPOSE_CAMERA")]
Sources = Annotated[tuple[Path, ...], Parameter(show_default=False)]
HoldOut = Annotated[tuple[str, ...], Parameter(show_default=False)]
Share = Annotated[float, Parameter(validator=validators.Number(gte=0, lte=1))]

TERMINATING_SIGNALS = [
    number
    for number in signal.Signals
    if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN
]
"""Windows has no SIGHUP, and `nohup` asks for it to be ignored."""
