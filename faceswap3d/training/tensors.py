"""Images as the networks take them: (B, C, H, W), in channels_last memory."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.training.resampling import Resize


def planes(images: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """(H, W, C) arrays as a (B, C, H, W) float32 tensor."""
    return torch.from_numpy(np.stack(images)).to(device, torch.float32).permute(0, 3, 1, 2)


def has_kernels(images: Tensor) -> bool:
    """Whether a compiled twin can stand in for torch."""
    return images.is_cpu and images.dtype == torch.float32


def resized(images: Tensor, size: int | Sequence[int]) -> Tensor:
    size = (size, size) if isinstance(size, int) else tuple(size)
    if images.shape[2:] == size:
        return images
    return Resize.apply(images, size, None, 0) if has_kernels(images) else F.interpolate(images, size, mode="bilinear")


def resized_onto(images: Tensor, base: Tensor, gain: float = 1.0) -> Tensor:
    """`images` at the size of `base`, plus `gain` times `base`, which may be one image for the whole batch."""
    if has_kernels(images) and images.shape[2:] != base.shape[2:]:
        return Resize.apply(images, base.shape[2:], base, gain)
    return torch.add(resized(images, base.shape[2:]), base, alpha=gain)


def uploaded(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """A plain copy to a GPU would wait for all the work that is queued there."""
    host = torch.as_tensor(values)
    return host.contiguous().pin_memory().to(device, non_blocking=True) if device.type == "cuda" else host.to(device)
