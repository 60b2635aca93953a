"""The matte network: two small U-Nets, from cues to the log odds of an occluder and of glasses."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from faceswap3d.occlusion.cues import CUES
from faceswap3d.render.repeatable import one_thread
from faceswap3d.store.records import load_record, save_record
from faceswap3d.training.checkpoint import weights_of

START = Path(__file__).with_name("start.safetensors")
EYE_ROWS = slice(24, 80)
_RARITY = -2.5  # the log odds before any training


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * ((kernel - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.03), nn.ReLU(inplace=True))


class _UNet(nn.Module):
    """(B, CUES, H, W) to (B, H, W) log odds."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        steps = enumerate(pairwise((CUES, *widths)))
        self.down = nn.ModuleList(nn.Sequential(_layer(a, b, 3 if k else 2, 2), _layer(b, b)) for k, (a, b) in steps)
        self.context = _layer(widths[-1], widths[-1], dilation=2)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_layer(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4, 1)

    def forward(self, cues: Tensor) -> Tensor:
        skips, x = [], cues
        for down in self.down:
            skips.append(x := down(x))
        x = x + self.context(x)
        for level in reversed(range(len(self.up))):
            x = self.up[level](skips[level] + F.interpolate(self.narrow[level](x), scale_factor=2.0))
        return F.pixel_shuffle(self.head(x), 2)[:, 0] + _RARITY


class MatteNetwork(nn.Module):
    """Thin frames need other filters than hands do, so each has its own U-Net. That for glasses sees only EYE_ROWS."""

    def __init__(self) -> None:
        super().__init__()
        self.passing, self.glasses = _UNet((16, 24, 32, 48)), _UNet((16, 16, 24))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def batch(self, images: np.ndarray) -> Tensor:
        """(B, S, S, C) as (B, C, S, S) on this network's device."""
        return torch.from_numpy(images).to(self.passing.head.weight.device, torch.float32).permute(0, 3, 1, 2)

    def chances(self, cues: np.ndarray) -> np.ndarray:
        """(2, S, S) the chances of a passing thing and of glasses, from one frame's (S, S, CUES)."""
        return np.stack([self.passing_chance(cues), self.glasses_chance(cues)])

    def passing_chance(self, cues: np.ndarray) -> np.ndarray:
        return self._chance(self.passing, cues, slice(None))

    def glasses_chance(self, cues: np.ndarray) -> np.ndarray:
        return self._chance(self.glasses, cues, EYE_ROWS)

    @torch.no_grad()
    @one_thread()
    def _chance(self, part: _UNet, cues: np.ndarray, rows: slice) -> np.ndarray:
        if self.training:
            self.eval()
        chance = np.zeros(cues.shape[:2], np.float32)
        chance[rows] = part(self.batch(cues[None, rows]))[0].sigmoid().cpu().numpy()
        return chance

    def save(self, path: Path) -> None:
        halves = {name: a.astype(np.float16) if a.ndim == 4 else a for name, a in weights_of(self).items()}
        save_record(path, "matte_network", {}, halves)

    @classmethod
    def load(cls, path: Path = START) -> "MatteNetwork":
        """To run, and not to train further: each normalisation is folded into its convolution."""
        with torch.random.fork_rng(devices=[]):
            network = cls()
        network.load_state_dict(
            {name: torch.from_numpy(a) for name, a in load_record(path, "matte_network")[1].items()}
        )
        for layer in list(network.eval().modules()):
            if isinstance(layer, nn.Sequential) and isinstance(layer[1], nn.BatchNorm2d):
                layer[0] = fuse_conv_bn_eval(layer[0], layer.pop(1))  # type: ignore[arg-type, type-var]
        return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
