"""The loss terms of paper 3.3. Each is a mean, and lengths are in centimetres."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.comb.loss_kernels import CellSums, Restraint
from faceswap3d.training.tensors import has_kernels

_MM = 0.1
_C1, _C2 = 0.01**2, 0.03**2
_ROUGHNESS = 4.0


class Mismatch(NamedTuple):
    dssim: Tensor  # equation 1, over the face. Windows are 8 pixels square and 4 apart, which costs little
    colour: Tensor  # the face's mean absolute error, since SSIM barely notices a tint
    silhouette: Tensor  # equation 2, where the answer is known: hair, ears and neck may hide the mesh or not


def mismatch(rendered: Tensor, real: Tensor, face: Tensor, background: Tensor) -> Mismatch:
    """Of (B, 4, H, W) colour and coverage with `real` pictures, given their (B, 1, H, W) masks."""
    sums = (CellSums.apply if has_kernels(rendered) else _cell_sums)(rendered, real, face, background)
    moments, errors = sums.split([13, 2], 1)
    tall = moments[:, :, 1:] + moments[:, :, :-1]
    x, y, squares, product, inside = ((tall[..., 1:] + tall[..., :-1]) / 64).split(3, 1)
    means, joint = x * x + y * y, x * y
    ssim = (2 * joint + _C1) * (2 * (product - joint) + _C2) / ((means + _C1) * (squares - means + _C2))
    colour, silhouette = errors.sum((0, 2, 3)) / face.numel()
    dssim = (1 - ssim.mean()) / 2 / inside.detach().mean().clamp_min(1e-3)
    return Mismatch(dssim, colour / 3 / face.mean().clamp_min(1e-3), silhouette)


def colour(rendered: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """The mean absolute error of scattered samples."""
    return ((rendered - real).abs() * mask).mean() / mask.mean().clamp_min(1e-3)


def laplacian(geometry: Tensor, tracked: Tensor) -> Tensor:
    """Equations 3 and 4, on the grid's four neighbours. Scaled to mean the same on a grid of any size."""
    change = F.pad((geometry - tracked) * _MM, (1, 1, 1, 1), mode="replicate")
    around = change[..., :-2, 1:-1] + change[..., 2:, 1:-1] + change[..., 1:-1, :-2] + change[..., 1:-1, 2:]
    return _mean_square(change[..., 1:-1, 1:-1] - around / 4) * (geometry.shape[-1] / 64) ** 4


def beyond(millimetres: Tensor, slack: float) -> Tensor:
    """The mean square of what exceeds the slack, either way."""
    return F.softshrink(millimetres, slack).square().mean()


def delta_distance(deltas: Tensor) -> Tensor:
    """Equations 5 and 6, given the deltas less what they should be near."""
    return _mean_square(deltas * _MM)


def restraint(change: Tensor) -> Tensor:
    """Keeps a change to a texture small and smooth unless the footage asks otherwise."""
    if has_kernels(change):
        return Restraint.apply(change, _ROUGHNESS)
    steps = change.diff(dim=2).square().mean() + change.diff(dim=3).square().mean()
    return change.square().mean() + _ROUGHNESS * steps


def _cell_sums(rendered: Tensor, real: Tensor, face: Tensor, background: Tensor) -> Tensor:
    """(B, 15, H / 4, W / 4) all that `mismatch` needs of each cell of 4 x 4 pixels."""
    x, y, coverage = rendered[:, :3] * face, real * face, rendered[:, 3:]
    colour, silhouette = (x - y).abs().sum(1, keepdim=True), face * (1 - coverage) + background * coverage
    return F.avg_pool2d(torch.cat([x, y, x * x + y * y, x * y, face, colour, silhouette], 1), 4, divisor_override=1)


def _mean_square(vectors: Tensor) -> Tensor:
    return 3 * vectors.square().mean()
