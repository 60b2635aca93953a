"""Sizes a computation before it takes memory or time, by trying each operator on the meta device."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# For one face. A ResNet-100 at 112 pixels makes about 40 million numbers with 12 billion multiplications.
MAX_NUMBERS, MAX_PRODUCTS = 250_000_000, 200_000_000_000
_ATEN = torch.ops.aten


class Rehearsal(TorchDispatchMode):
    """Within it, whatever depends on a meta tensor is only sized. The rest, such as a shape, is sized and then run."""

    def __init__(self, faces: int) -> None:
        super().__init__()
        self._numbers, self._products = faces * MAX_NUMBERS, faces * MAX_PRODUCTS

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        sized = any(isinstance(each, Tensor) and each.is_meta for each in tree_leaves(args))
        if func is _ATEN._local_scalar_dense.default:
            return func(*args)
        on_meta = kwargs | {"device": "meta"} if "device" in kwargs else kwargs
        result = func(*tree_map_only(Tensor, lambda each: each.to("meta"), args), **on_meta)
        count = tree_leaves(result)[0].numel()
        if not func.is_view or func is _ATEN.expand.default:
            self._numbers -= count
        self._products -= count * _terms(func, args)
        # Some of torch's convolutions lay out every window of their input.
        unfolded = count * _terms(func, args) // len(args[1]) * args[8] if func is _ATEN.convolution.default else 0
        if self._numbers < unfolded:
            raise ValueError(f"it makes more than {MAX_NUMBERS:,} numbers for one face")
        if self._products < 0:
            raise ValueError(f"it takes more than {MAX_PRODUCTS:,} multiplications for one face")
        return result if sized else func(*args, **kwargs)


def _terms(func: Any, args: Any) -> int:
    """How many go into each number of the result."""
    if func is _ATEN.convolution.default:
        return args[1].shape[1:].numel()
    if func in (_ATEN.max_pool2d_with_indices.default, _ATEN.avg_pool2d.default):
        return math.prod(args[1]) if len(args[1]) > 1 else args[1][0] ** 2
    return args[0].shape[-1] if func in (_ATEN.mm.default, _ATEN.bmm.default) else 1
