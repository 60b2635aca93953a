"""Replaying a training step as a CUDA graph. Launched one by one, its thousands of kernels would keep a GPU idle."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from faceswap3d.training.team import Losses, Step

_TOLERANCE = 0.05  # of each loss and gradient. Atomic sums vary in rounding, which bfloat16 magnifies
_NEGLIGIBLE = 1e-3  # beside the largest of them
_LATER = 0.45  # a share of the run at which losses have other weights than at its start


@runtime_checkable
class Replayable(Protocol):
    module: torch.nn.Module

    def draw(self, rng: np.random.Generator, done: float) -> tuple[Tensor, ...]:
        """All that differs from step to step, on the device, and always in the same shapes."""

    def losses_of(self, *drawn: Tensor) -> dict[str, Tensor]:
        """It launches the same kernels whatever was drawn, and never waits for them."""


def replayed(trainee: Replayable) -> Losses:
    """The trainee's losses from a graph, which has first matched the plain step on a batch that it has not seen.

    Raises RuntimeError if it cannot be captured, or does not match.
    """
    graph = _captured(Step(trainee.module, trainee.losses_of), trainee.draw(np.random.default_rng(0), 0.0))
    drawn = trainee.draw(np.random.default_rng(1), _LATER)
    if (gap := difference(trainee.module, graph, trainee.losses_of, drawn)) > _TOLERANCE:
        raise RuntimeError(f"its replay is {gap:.0%} from the plain step")
    return lambda rng, done: graph(*trainee.draw(rng, done))


def difference(module: torch.nn.Module, tried: Losses, plain: Losses, drawn: tuple[Tensor, ...]) -> float:
    """The largest relative error in any loss, or in the gradient of any parameter. A NaN counts as infinite."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]

    def results(losses_of: Losses) -> tuple[list[Tensor], list[Tensor]]:
        losses = list(losses_of(*drawn).values())
        gradients = torch.autograd.grad(torch.stack(losses).sum(), parameters, materialize_grads=True)
        return [loss.detach() for loss in losses], list(gradients)

    errors = []
    for found, expected in zip(results(tried), results(plain), strict=True):
        sizes = torch.stack([each.norm() for each in expected])
        gaps = torch.stack([(a - b).norm() for a, b in zip(found, expected, strict=True)])
        errors.append(gaps / (sizes + _NEGLIGIBLE * sizes.max()))
    return float(torch.cat(errors).nan_to_num(torch.inf, torch.inf).max())


def _captured(step: Step, example: tuple[Tensor, ...]) -> Callable[..., dict[str, Tensor]]:
    # Left to choose, torch may solve small systems with MAGMA, which waits for the device. This leads to cuBLAS.
    torch.backends.cuda.preferred_linalg_library("cusolver")
    # A graph keeps its parameters' autograd nodes, and with them the stream that it was captured on.
    torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
    # A capture that fails leaves its own stream as the current one, unless an outer block puts this one back.
    with torch.cuda.device_of(example[0]), torch.cuda.stream(torch.cuda.current_stream()):
        graph = torch.cuda.make_graphed_callables(step, example, allow_unused_input=True)
    assert isinstance(graph, Step)
    return graph
