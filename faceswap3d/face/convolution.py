"""The layers that most of a face network is made of, on (B, H, H, C) tensors. `chain` runs them compiled."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Convolution:
    """With the padding before it, and the sum and activation after it."""

    weights: Tensor  # (N, K, K, C), or (1, K, K, N) if depthwise
    bias: Tensor  # (N,)
    slope: Tensor  # (N,) of the activation below zero: 0 for a ReLU and 1 for none
    depthwise: bool
    stride: int
    before: int  # zeros above and to the left
    side: int  # of the output

    def __call__(self, x: Tensor, added: Tensor | None = None) -> Tensor:
        weights = self.weights.permute(3, 0, 1, 2) if self.depthwise else self.weights.permute(0, 3, 1, 2)
        groups, padding = len(self.bias) if self.depthwise else 1, self.before
        if (after := self.after(x.shape[1])) > padding:
            x, padding = F.pad(x, (0, 0, padding, after, padding, after)), 0
        result = F.conv2d(x.permute(0, 3, 1, 2), weights, self.bias, self.stride, padding, 1, groups)
        result = result[..., : self.side, : self.side]
        return F.prelu(result if added is None else result + added.permute(0, 3, 1, 2), self.slope).permute(0, 2, 3, 1)

    def after(self, size: int) -> int:
        """Zeros below and to the right of an input of this size."""
        return max((self.side - 1) * self.stride + self.weights.shape[1] - self.before - size, 0)


@dataclass(frozen=True)
class Shortcut:
    """The largest of each square of `window` pixels, and then zeros up to `count` channels."""

    window: int
    count: int

    def __call__(self, x: Tensor) -> Tensor:
        pooled = F.max_pool2d(x.permute(0, 3, 1, 2), self.window).permute(0, 2, 3, 1) if self.window > 1 else x
        return F.pad(pooled, (0, self.count - x.shape[3]))
