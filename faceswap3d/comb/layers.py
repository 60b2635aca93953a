"""The building blocks of the comb's networks. Images are (B, C, H, W), in channels_last memory."""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import pairwise
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from faceswap3d.training.tensors import resized_onto

_LEAK = 0.2
M = TypeVar("M", bound=nn.Module)


def kept_once_frozen(method: Callable[[M], Tensor]) -> Callable[[M], Tensor]:
    """For what depends on a module's parameters alone, so that a swap does not work it out for every frame."""

    @wraps(method)
    def kept(module: M) -> Tensor:
        if next(module.parameters()).requires_grad:
            return method(module)
        if method.__qualname__ not in vars(module):
            vars(module)[method.__qualname__] = method(module)
        return vars(module)[method.__qualname__]

    return kept


class Encoder(nn.Module):
    """Halves an image once for each width, then gives a code. With no biases, a blank image has a zero code."""

    def __init__(self, channels: int, size: int, widths: Sequence[int], code_size: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1, bias=False) for a, b in pairwise([channels, *widths]))
        self.head = nn.Linear(widths[-1] * (size >> len(widths)) ** 2, code_size, bias=False)
        for level in self.levels:
            nn.init.kaiming_normal_(level.get_parameter("weight"), _LEAK)

    def forward(self, images: Tensor) -> Tensor:
        for level in self.levels:
            images = F.leaky_relu(level(images), _LEAK)
        return self.head(images.flatten(1))


class Decoder(nn.Module):
    """Grows a code into an image, doubling once for each width. It starts out as zero.

    `reach` is (code size, H, W) over the first level: where each number of the code may act. It keeps a blink
    from learning to move the mouth merely because the footage has few blinks.
    """

    def __init__(self, reach: Tensor, widths: Sequence[int], channels: int) -> None:
        super().__init__()
        self.reach: Tensor
        self.register_buffer("reach", reach.flatten(1)[..., None], persistent=False)
        count, size = len(reach), reach.shape[-1]
        self.basis = nn.Parameter(torch.randn(count, size, size, widths[0]) * 0.5 / count**0.5)
        self.biases = nn.ParameterList(
            torch.randn(1, width, size << k, size << k) * 0.2 for k, width in enumerate(widths)
        )
        self.levels = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1, bias=False) for a, b in pairwise(widths))
        self.head = nn.Conv2d(widths[-1], 4 * channels, 3, padding=1, bias=False)
        nn.init.zeros_(self.head.weight)

    @kept_once_frozen
    def _within_reach(self) -> Tensor:
        return self.basis.flatten(1, 2) * self.reach

    def forward(self, code: Tensor) -> Tensor:
        features = torch.tensordot(code, self._within_reach(), 1)
        features = features.unflatten(1, self.basis.shape[1:3]).permute(0, 3, 1, 2)
        features = F.leaky_relu(features + self.biases[0], _LEAK)
        for level, bias in zip(self.levels, self.biases[1:], strict=True):
            features = F.leaky_relu_(resized_onto(level(features), bias), _LEAK)
        # A pixel shuffle, with each square's channels made in the order that is quickest to copy.
        squares = F.conv2d(features, self.head.weight.unflatten(0, (-1, 4)).transpose(0, 1).flatten(0, 1), padding=1)
        count, _, height, width = squares.shape
        lines = squares.permute(0, 2, 3, 1).unflatten(3, (2, -1)).transpose(2, 3)
        return lines.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)


class Pyramid(nn.Module):
    """A learned image, as a start plus corrections at several scales, so that broad changes come as fast as fine."""

    def __init__(self, channels: int, size: int, gains: Sequence[float]) -> None:
        """`gains` run from the finest level, and each level is half the size of the one before."""
        super().__init__()
        self.start: Tensor
        self.register_buffer("start", torch.zeros(1, channels, size, size))
        self.gains = gains
        self.levels = nn.ParameterList(torch.zeros(1, channels, size >> k, size >> k) for k in range(len(gains)))

    def forward(self) -> Tensor:
        return self.start + self.change()

    @kept_once_frozen
    def change(self) -> Tensor:
        total = self.levels[-1] * self.gains[-1]
        for level, gain in zip(self.levels[-2::-1], self.gains[-2::-1], strict=True):
            total = resized_onto(total, level, gain)
        return total
