"""The processes that train one model: this one alone, or all that torchrun started."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from faceswap3d.errors import ResourceError, first_line

Losses = Callable[..., dict[str, Tensor]]


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes."""
        return self.rank == 0

    def largest(self, *values: float) -> list[float]:
        """Each value's largest among the processes, which all wait here, so that they decide alike."""
        if self.size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        with _reaching_others():
            distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.tolist()

    def sharing(self, module: torch.nn.Module, losses: Losses) -> Losses:
        """`losses`, whose backward pass leaves the whole team's mean gradient on `module`."""
        if self.size == 1:
            return losses
        # The paper's preset leaves the pose corrections unused.
        return torch.nn.parallel.DistributedDataParallel(Step(module, losses), find_unused_parameters=True)


ALONE = Team()


class Step(torch.nn.Module):
    """A step's losses as a module's forward pass, which is how torch finds the parameters that they depend on."""

    def __init__(self, module: torch.nn.Module, losses: Losses) -> None:
        super().__init__()
        self.module, self._losses = module, losses

    def forward(self, *arguments: object) -> dict[str, Tensor]:
        return self._losses(*arguments)


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    if "LOCAL_RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield ALONE
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with _reaching_others():
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


@contextmanager
def _reaching_others() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = first_line(error)
        raise ResourceError(f"another process of this training has stopped or cannot be reached: {cause}") from error
