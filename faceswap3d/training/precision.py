"""Mixed precision. bfloat16 has float32's range, so no loss needs scaling."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor


def has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it halves a convolution's time. Emulated, it would double it."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def bfloat16(device: torch.device, enabled: bool) -> AbstractContextManager[object]:
    # A graph cannot keep weights that autocast has cached.
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)


def learn_in_bfloat16(network: torch.nn.Module) -> None:
    """Its weights and its output stay float32. So does any pass without gradients: validation sees what a swap will."""
    forward = network.forward

    def mixed(inputs: Tensor) -> Tensor:
        with bfloat16(inputs.device, torch.is_grad_enabled()):
            return forward(inputs).float()

    network.forward = mixed
