"""Running an image network: as an exported graph on the CPU, or in torch on a GPU."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from adapose.arrays import Bytes, Floats
from adapose.cache import cached
from adapose.errors import choose_device
from adapose.progress import progress

# Importing this converter, which OpenVINO does if it can, sends a usage report to Intel.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
import openvino  # noqa: E402
import torch  # noqa: E402  # second, so that where both are absent the error names the extra for labelling

Network = Callable[[Bytes], Floats]
"""Takes RGB pictures [pictures, height, width, 3]."""

_OPENVINO_PRECISIONS = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}


@dataclass(frozen=True)
class Runtime:
    device: str
    precision: Literal["float32", "bfloat16", "float16"]
    is_fast: bool

    @classmethod
    def choose(cls, device: str = "auto", *, fast: bool = False) -> Self:
        gpu = torch.accelerator.current_accelerator(check_available=True)
        device = choose_device(device, gpu.type if gpu else None)
        if not fast:
            return cls(device, "float32", fast)
        native = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") if device == "cpu" else ["FP16"]
        return cls(device, "bfloat16" if "BF16" in native else "float16" if "FP16" in native else "float32", fast)

    def load(self, name: str, build: Callable[[], torch.nn.Module], *, side_by_side: bool = False) -> Network:
        """`name` identifies the weights. `side_by_side` gives each picture a core, for callers that bring several."""
        if self.device != "cpu":
            return self.in_torch(build())
        path = cached(f"{name}.onnx", lambda draft: _export(build, draft))
        return self._in_openvino(path, "THROUGHPUT" if side_by_side else "LATENCY")

    def in_torch(self, module: torch.nn.Module) -> Network:
        module = _FromPixels(module).eval().to(self.device)
        is_reduced = self.precision != "float32"

        @torch.inference_mode()
        @torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        def run(pictures: Bytes) -> Floats:
            with torch.autocast(self.device, getattr(torch, self.precision) if is_reduced else None, is_reduced):
                return np.asarray(module(torch.tensor(pictures, device=self.device)).float().cpu())

        return run

    def _in_openvino(self, path: Path, hint: str) -> Network:
        @cache
        def queue_for(shape: tuple[int, ...]) -> Any:  # noqa: ANN401
            core = openvino.Core()
            graph = core.read_model(path)
            graph.reshape([1, *shape])
            # Left alone, it lowers the precision wherever the processor can.
            settings = {"PERFORMANCE_HINT": hint, "INFERENCE_PRECISION_HINT": _OPENVINO_PRECISIONS[self.precision]}
            queue = openvino.AsyncInferQueue(core.compile_model(graph, "CPU", settings))
            queue.set_callback(lambda request, result: result.append(request.get_output_tensor().data.copy()))
            return queue

        def run(pictures: Bytes) -> Floats:
            queue = queue_for(pictures.shape[1:])
            results: list[list[Floats]] = [[] for _ in pictures]
            for picture, result in zip(pictures, results, strict=True):
                queue.start_async(picture[None], result)
            queue.wait_all()
            return np.concatenate([output for (output,) in results])

        return run


class _FromPixels(torch.nn.Module):
    """Scales pictures by ImageNet's statistics, as both DETR and HRNet were trained."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        self.mean = torch.nn.Buffer(torch.tensor([123.675, 116.28, 103.53])[:, None, None])
        self.deviation = torch.nn.Buffer(torch.tensor([58.395, 57.12, 57.375])[:, None, None])

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.network((pictures.permute(0, 3, 1, 2).float() - self.mean) / self.deviation)
        return output


def _export(build: Callable[[], torch.nn.Module], path: Path) -> None:
    module, example = _FromPixels(build()).eval(), torch.zeros((1, 256, 192, 3), dtype=torch.uint8)
    with progress(f"Preparing {path.stem}, once", None), warnings.catch_warnings(action="ignore"):
        free_axes = {"pictures": {1: "height", 2: "width"}}
        torch.onnx.export(module, (example,), path, input_names=["pictures"], dynamic_axes=free_axes, dynamo=False)
