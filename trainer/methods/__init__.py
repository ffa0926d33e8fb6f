from adapose.trainer.methods.adapose import AdaPose
from adapose.trainer.methods.base import Method
from adapose.trainer.methods.dann import Dann
from adapose.trainer.methods.lirr import Lirr
from adapose.trainer.methods.mmd import Mmd

METHODS: dict[str, type[Method]] = {"adapose": AdaPose, "finetune": Method, "mmd": Mmd, "dann": Dann, "lirr": Lirr}

__all__ = ["METHODS", "Method"]
