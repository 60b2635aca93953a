"""A plain 2D face swapper to measure against: one encoder, and a decoder for each performer.

It learns to undo random warps and tints of each performer's crops, as the open tools do. It shares faceswap3d's prep,
training loop, picture losses, mattes and blend, and takes the width that gives it as many parameters as a given model.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from faceswap3d.comb import losses
from faceswap3d.composite.multiband import composite
from faceswap3d.composite.painter import Painter
from faceswap3d.face.crops import resize
from faceswap3d.geometry.surface import texel_centres
from faceswap3d.geometry.transforms import sample
from faceswap3d.media import open_output
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.progress import SILENT
from faceswap3d.stages.pasting import Paster
from faceswap3d.stages.shots import prep_shot
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.performer import Performer
from faceswap3d.training.checkpoint import RunState
from faceswap3d.training.loop import Budget, make_optimiser, run
from faceswap3d.training.tensors import planes

SIZE, SEEN_SIZE, CODE_SIZE, BATCH = 128, 64, 64, 4


class Autoencoder(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        down, up = [3, width, 2 * width, 4 * width, 4 * width], [4 * width, 4 * width, 2 * width, width, width // 2]
        self.encoder = nn.Sequential(
            *(layer for a, b in pairwise(down) for layer in (nn.Conv2d(a, b, 3, 2, 1), nn.LeakyReLU(0.1))),
            nn.Flatten(),
            nn.Linear(down[-1] * 16, CODE_SIZE),
            nn.LayerNorm(CODE_SIZE),
            nn.Linear(CODE_SIZE, up[0] * 16),
            nn.Unflatten(1, (up[0], 4, 4)),
            *doubling(up[0], up[0]),
        )
        self.decoders = nn.ModuleList(
            nn.Sequential(
                *(layer for a, b in pairwise(up[1:]) for layer in doubling(a, b)),
                nn.Conv2d(up[-1], 12, 3, padding=1),
                nn.PixelShuffle(2),
            )
            for _ in range(count)
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, crops: Tensor, performer: int) -> Tensor:
        return 0.5 + self.decoders[performer](self.encoder(4 * F.avg_pool2d(crops, SIZE // SEEN_SIZE) - 2))


def doubling(before: int, after: int) -> list[nn.Module]:
    return [nn.Conv2d(before, 4 * after, 3, padding=1), nn.LeakyReLU(0.1), nn.PixelShuffle(2)]


class Baseline:
    """The first name is performer 0. `warp` is in pixels, and `tint` is a spread of log gain."""

    def __init__(
        self, workspace: Workspace, names: Sequence[str], parameters: int, rate: float, warp: float, tint: float
    ) -> None:
        self._workspace, self._names, self._rate, self._warp, self._tint = workspace, list(names), rate, warp, tint
        torch.manual_seed(0)
        networks = (Autoencoder(width, len(names)) for width in range(8, 64, 4))
        self.module = min(networks, key=lambda each: abs(count_parameters(each) - parameters))
        casts = (Performer.load(workspace.project, name).open_clips(workspace.project) for name in names)
        self._crops = [
            np.stack([resize(clip.crops[k], SIZE)[..., :4] for clip in clips for k in range(clip.track.found.sum())])
            for clips in casts
        ]

    def parameter_groups(self) -> list[dict[str, object]]:
        return [{"params": list(self.module.parameters()), "lr": self._rate}]

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        terms = []
        for performer, crops in enumerate(self._crops):
            chosen = crops[rng.integers(len(crops), size=BATCH)] / np.float32(255)
            spoilt = planes([self._spoilt(crop[..., :3], rng) for crop in chosen], self._workspace.device)
            real, mask = planes(list(chosen), self._workspace.device).contiguous().split(3, 1)
            made = self.module(spoilt, performer).contiguous()
            mismatch = losses.mismatch(torch.cat([made, mask], 1), real, mask, 1 - mask)
            terms.append(mismatch.dssim + mismatch.colour)
        return {"reconstruction": torch.stack(terms).mean()}

    def validate(self) -> None:
        return None

    def preview(self) -> np.ndarray:
        return np.zeros((8, 8, 3), np.float32)

    def train(self, budget: Budget, folder: Path) -> int:
        """The steps taken."""
        state = RunState("baseline", 0)
        run(self, make_optimiser(self), state, budget, folder, SILENT)
        return state.step

    @torch.no_grad()
    def swap(self, plate: Path, source: str, path: Path) -> None:
        """The face takes all of the plate's broad light and colour, since the network is not told them."""
        workspace, shot = self._workspace, prep_shot(self._workspace, plate)
        occluders = Occluders(shot.track, shot.appearance, workspace.matte_network)
        paster = Paster(shot.footage, shot.track, occluders, Painter(workspace.renderer, workspace.device))
        with open_output(shot.footage, path, shot.footage.numbers, "ffv1") as output:
            for frame in shot.footage.read(shot.footage.numbers):
                look = paster.look(frame)
                crop = self.module(planes([resize(look.crop, SIZE)], workspace.device), self._names.index(source))
                element = paster.element(look, crop[0].permute(1, 2, 0).contiguous().cpu().numpy())
                blended = composite(frame.linear(element.box), element, bands=1, match=1)
                frame.replace(element.box, blended.picture, blended.changed)
                output.write(frame)

    def _spoilt(self, crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        bends = cv2.resize(rng.normal(0, self._warp, (6, 6, 2)), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
        return sample(crop, texel_centres(SIZE) * SIZE + bends) * np.exp(rng.normal(0, self._tint, 3), dtype=np.float32)


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
