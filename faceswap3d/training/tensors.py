"""Images as the networks take them: (B, C, H, W), in channels_last memory."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def planes(images: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """(H, W, C) arrays as a (B, C, H, W) float32 tensor."""
    return torch.from_numpy(np.stack(images)).to(device, torch.float32).permute(0, 3, 1, 2)


def resized(images: Tensor, size: int | Sequence[int]) -> Tensor:
    same = images.shape[2:] == ((size, size) if isinstance(size, int) else size)
    return images if same else F.interpolate(images, size, mode="bilinear")


def uploaded(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """A plain copy to a GPU would wait for all the work that is queued there."""
    host = torch.as_tensor(values)
    return host.contiguous().pin_memory().to(device, non_blocking=True) if device.type == "cuda" else host.to(device)
