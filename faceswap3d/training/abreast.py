"""A step whose parts each have a core of their own. Shared out one by one, its small operations gain nothing."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from faceswap3d.render.repeatable import each_on_one_thread
from faceswap3d.training.graphs import Replayable
from faceswap3d.training.team import Losses

Part = Callable[[], dict[str, Tensor]]
_MOST_THREADS_A_PART = 2  # with more, too many cores would be idle


@runtime_checkable
class Separable(Replayable, Protocol):
    def parts(self, *drawn: Tensor) -> list[Part]:
        """`losses_of` is the mean of their losses."""


def mean_of(losses: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.stack([each[name] for each in losses]).mean() for name in losses[0]}


def abreast(trainee: Separable) -> Losses:
    """The trainee's losses, of which only the sum has the right gradient."""
    parameters = list(trainee.module.parameters())

    def losses(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        drawn = trainee.draw(rng, done)
        parts = trainee.parts(*drawn)
        if len(parts) == 1 or not 1 < torch.get_num_threads() <= _MOST_THREADS_A_PART * len(parts):
            return trainee.losses_of(*drawn)

        def solve(part: Part) -> tuple[dict[str, Tensor], Sequence[Tensor | None]]:
            terms = part()
            total = torch.stack(list(terms.values())).sum() / len(parts)
            # The grid sampler's backward pass would index memory by a NaN.
            found = torch.autograd.grad(total, parameters, allow_unused=True) if total.isfinite() else ()
            return {name: term.detach() for name, term in terms.items()}, found or [None] * len(parameters)

        terms, gradients = zip(*each_on_one_thread(solve, parts), strict=True)
        means = mean_of(terms)
        first = next(iter(means))
        return means | {first: _Solved.apply(means[first], gradients, *parameters)}

    return losses


class _Solved(torch.autograd.Function):
    """A value that hands on gradients which are already known, as they are."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, gradients: Sequence[Sequence[Tensor | None]], *parameters: Tensor) -> Tensor:
        ctx.gradients = [[part for part in parts if part is not None] for parts in zip(*gradients, strict=True)]
        return value.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None  # autograd copies one that anything else still holds
        return None, None, *(reduce(torch.add, parts) if parts else None for parts in gradients)
