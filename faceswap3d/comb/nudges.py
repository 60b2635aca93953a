"""Small corrections to each training frame's pose and expression, learned beside the model.

Without them the tracker's noise would blur the lips, lids and irises that the frames share.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from faceswap3d.comb.samples import Views

_HEAD_RADIUS = 60.0  # mm; it makes a unit of turn or scale move the face about as far as a unit of shift
_POSE = 7
_EXPRESSION_PRICE = 2.0  # high, so that what recurs is left to the networks


class Nudges(nn.Module):
    def __init__(self, count: int, corrections: int) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.zeros(count, _POSE + corrections))

    def forward(self, views: Views, chosen: Tensor) -> tuple[Views, Tensor, Tensor]:
        """The frames with their poses corrected, the corrections to their expressions, and the mean square of all."""
        pose, expression = self.values.index_select(0, chosen).tensor_split([_POSE], 1)
        x, y, z, scale = (pose[:, :4] / _HEAD_RADIUS).unbind(1)
        linear = torch.stack([1 + scale, -z, y, z, 1 + scale, -x, -y, x, 1 + scale], 1).view(-1, 3, 3)
        turned, origin = views.crop_from_head.split(3, 2)
        corrected = torch.cat([turned @ linear, origin + turned @ pose[:, 4:, None]], 2)
        price = pose.square().sum(1) + _EXPRESSION_PRICE * expression.square().sum(1)
        return replace(views, crop_from_head=corrected), expression, price.mean()
