"""The device, and the other processes that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn
from torch.distributed.nn.functional import all_gather

from adapose.errors import AdaposeError, choose_device
from adapose.progress import stderr
from adapose.trainer.networks import Network

_PATIENCE = timedelta(hours=6)  # the others wait while one process reads the sessions


@dataclass(frozen=True)
class Cluster:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    @property
    def has_bfloat16(self) -> bool:
        """In hardware. Emulated, it is slower than full precision."""
        if self.device.type == "cpu":
            return bool(torch.cpu._is_avx512_bf16_supported())
        if self.device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return self.device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0)

    def share_of(self, batch: int, update: int) -> range:
        """The numbers of this process's clips. A batch is divided, not multiplied, so the recipe stays as it is."""
        each = -(-batch // self.size)
        first = (update * self.size + self.rank) * each
        return range(first, first + each)

    def synchronised(self, module: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(module) if self.size > 1 else module

    def gathered(self, samples: Tensor) -> Tensor:
        """Everyone's, with gradients: a distance between distributions is not the mean of its parts' distances."""
        return torch.cat(all_gather(samples.contiguous())) if self.size > 1 else samples  # type: ignore[no-untyped-call]

    def from_leader(self, data: bytes) -> bytes:
        if self.size == 1:
            return data
        length = torch.tensor(len(data), device=self.device)
        distributed.broadcast(length, 0)
        if not length:
            return b""
        buffer = torch.frombuffer(bytearray(data if self.is_leader else int(length)), dtype=torch.uint8).to(self.device)
        distributed.broadcast(buffer, 0)
        return buffer.cpu().numpy().tobytes()

    @contextmanager
    def one_for_each_machine_first(self) -> Iterator[None]:
        """So that the rest find its files."""
        goes_first = not int(os.environ.get("LOCAL_RANK", 0))
        if self.size > 1 and not goes_first:
            distributed.barrier()
        yield
        if self.size > 1 and goes_first:
            distributed.barrier()


@contextmanager
def threads_for(network: type[Network]) -> Iterator[None]:
    """Give torch the threads that suit this network inside the block, unless OMP_NUM_THREADS has chosen."""
    before = torch.get_num_threads()
    if network.trains_on_one_thread and "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def local_cluster(device: str = "auto") -> Cluster:
    gpu = torch.accelerator.current_accelerator(check_available=True)
    return Cluster(torch.device(choose_device(device, gpu.type if gpu else None)))


@contextmanager
def joined_cluster(device: str = "auto") -> Iterator[Cluster]:
    """Under `torchrun`, all but the first process are silent, and exit after the block."""
    alone = local_cluster(device)
    if process_count() == 1:
        yield alone
        return
    if is_cuda := alone.device.type == "cuda":
        if int(os.environ["LOCAL_WORLD_SIZE"]) > (gpus := torch.cuda.device_count()):
            raise AdaposeError(f"This machine has {gpus} GPUs. Give torchrun --nproc-per-node {gpus}.")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if is_cuda else "gloo", timeout=_PATIENCE)
    cluster = Cluster(
        alone.device if is_cuda else torch.device("cpu"), distributed.get_rank(), distributed.get_world_size()
    )
    stderr.quiet = not cluster.is_leader
    try:
        yield cluster
        distributed.barrier()  # a process that exits while gloo still holds one of its tensors aborts
    finally:
        distributed.destroy_process_group()
    if not cluster.is_leader:
        raise SystemExit(0)
