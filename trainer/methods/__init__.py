from adapose.trainer.methods.adapose import AdaPose
from adapose.trainer.methods.base import Method, Samples

METHODS: dict[str, type[Method]] = {"adapose": AdaPose, "finetune": Method}

__all__ = ["METHODS", "Method", "Samples"]
