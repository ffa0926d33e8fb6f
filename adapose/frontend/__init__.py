"""From packets to a network's input. Training, `predict` and `serve` all use this one path."""

from adapose.frontend.stream import FrontEnd, FrontEndSpec, Steps
from adapose.frontend.windower import STEP_NS

__all__ = ["STEP_NS", "FrontEnd", "FrontEndSpec", "Steps"]
