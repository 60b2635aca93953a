"""The eyes and the mouth in the texture. What lies behind them does not stretch with the lids or lips.

So their texels are looked up in canvases, by where they now are in head space.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from faceswap3d.comb.layers import Decoder, Pyramid, kept_once_frozen
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.landmarks import MOUTH
from faceswap3d.geometry.scene import UV_MM
from faceswap3d.geometry.surface import texel_centres
from faceswap3d.geometry.template import landmark_uv, region
from faceswap3d.training.tensors import resized

_EYEBALL_MM = 24.0  # half the side of the square that an eye's canvas covers
_MOUTH_MM = 36.0
_MOUTH_DROP = 8.0  # from the line of the closed lips to the middle of the mouth's canvas
_AJAR = 0.3  # below this openness, an eye fades into the line of its lashes
_CAVITY = 0.5  # how much darker, in log, than what the lips usually show
_TEETH_DEPTH = 4.0  # mm behind the lips
_NOT_SHADE = (1, 1, 1, 0, 1)  # of the decoder's channels
_DROP_GAIN = 10.0
_LOWER_TEETH = 2.0  # mm that usually show above the lip
_MOST_SHADE = 0.5  # in log
_WHITES_VARY = 0.08  # in log, between people under one light
_TINT = 0.25  # how fast teeth change their hue, beside their brightness
_RIM = 0.6  # mm of lip that show inside the tracked opening
_CREASE = 7.0  # mm; a narrower opening has no rim, which would hide the line between the lips
_RIM_RAMP = 3.0  # mm more, over which the rim comes in
_RIM_SOURCE = 0.012  # how far outside it their colour is taken
_SIDEWAYS = (0.3, 0.55)  # sines of the angle to the lens
_BITE = 4.0  # mm for a unit of the distance to a biting edge
# For each row: which way its teeth point, its edge below the line of the lips, and the gaps between teeth, in mm.
_ROWS = ((1, 2.5, (0, 8.5, 15, 20.5, 25)), (-1, 0.0, (0, 5.3, 11, 17, 22.5)))


class Patch(NamedTuple):
    texels: Tensor  # (K,) indices in the texture
    terms: Tensor  # (B, K, 3) to add to its logarithm there
    free: list[Tensor]  # images of changes, which nothing holds in check where the footage seldom shows them


class Opening(nn.Module):
    def __init__(self, contour: list[int], size: int, half_side: float) -> None:
        super().__init__()
        self.half_side, self.canvas_size = half_side, 8 * math.ceil(size * half_side / UV_MM / 4)
        alpha = region([contour], size, 0.002, 0.008).ravel()
        texels = np.flatnonzero(alpha)
        places = (texel_centres(size).reshape(-1, 2)[texels] * 2 - 1).astype(np.float32)
        self.alpha: Tensor
        self.texels: Tensor
        self.places: Tensor
        for name, value in {"alpha": alpha[texels, None], "texels": texels, "places": places}.items():
            self.register_buffer(name, torch.from_numpy(value), persistent=False)

    def under(self, texture: Tensor) -> Tensor:
        """(1, K, 3) its texels of a (1, 3, T, T) texture."""
        return texture.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, self.texels)

    def offsets(self, geometry: Tensor, centre: Tensor) -> Tensor:
        """(B, 1, K, 2) where its texels lie on the canvas, from -1 to 1, when the canvas's middle is at `centre`."""
        offsets = _at(geometry[:, :2].detach(), self.places[None, None]) - centre[..., None, None]
        return offsets.permute(0, 2, 3, 1) / self.half_side

    def patch(self, skin: Tensor, shown: Tensor, free: list[Tensor]) -> Patch:
        """What turns `skin` into the (B, K, 3) `shown`."""
        return Patch(self.texels, (shown - self.under(skin)) * self.alpha, free)


class Eye(Opening):
    def __init__(self, contour: list[int], size: int) -> None:
        super().__init__(contour, size, _EYEBALL_MM)
        self.canvas = Pyramid(3, self.canvas_size, (3.0, 3.0, 2.0))
        self.crease = nn.Parameter(torch.zeros(3))  # the colour of the line that is left when it shuts

    @torch.no_grad()
    def start_from(self, skin: Tensor, geometry: Tensor, pupil: Tensor) -> None:
        """Copy to the canvas what `skin` shows here at rest."""
        size, colours = self.canvas_size, self.under(skin)[0]
        x, y = ((self.offsets(geometry, pupil)[0, 0] + 1) * size / 2).long().clamp(0, size - 1).T
        sums = skin.new_zeros(size, size, 4).index_put_((y, x), F.pad(colours, (0, 1), value=1) * self.alpha, True)
        totals, weights = sums[..., :3].cpu().numpy(), sums[..., 3].cpu().numpy()
        filled = fill_in(totals / (weights[..., None] + 1e-9), weights.clip(0, 1))
        self.canvas.start.copy_(torch.from_numpy(filled).permute(2, 0, 1))
        self.crease.copy_(colours.mean(0) - 0.3)

    def white(self, skin: Tensor) -> Tensor:
        """(3,) the colour of its brightest part."""
        return self.under(skin)[0, self.alpha[:, 0] >= self.alpha.max()].quantile(0.9, 0)

    def forward(self, skin: Tensor, geometry: Tensor, pupil: Tensor, openness: Tensor, whites: float) -> Patch:
        change = self.canvas.change()
        behind = _look_up(self.canvas.start + change, self.offsets(geometry, pupil)) + whites
        return self.patch(
            skin, torch.lerp(self.crease, behind, (openness / _AJAR).clamp(0, 1)[:, None, None]), [change]
        )


class Teeth(Pyramid):
    """A row's colour, and the distance to its biting edge, so that the edge is sharp wherever it moves."""

    def __init__(self, size: int) -> None:
        super().__init__(4, size, (1.5, 2.0, 2.0, 2.0))

    @kept_once_frozen
    def change(self) -> Tensor:
        """Mostly in brightness, and with a smooth edge. A freer row would learn to paint the lips."""
        colour, bite = super().change().split(3, 1)
        brightness, size = colour.mean(1, keepdim=True), bite.shape[-1]
        colour = _softly_limited(brightness) + _TINT * (colour - brightness)
        return torch.cat([colour, resized(resized(resized(bite, size // 2), size // 4), size)], 1)


class Mouth(Opening):
    """Two rigid rows of teeth, one on the skull and one on the jaw, before a decoded tongue and cavity."""

    def __init__(self, size: int, code_size: int, widths: Sequence[int]) -> None:
        super().__init__(MOUTH.contour, size, _MOUTH_MM)
        self.cavity = Pyramid(3, 16, (3.0, 3.0))  # too coarse to draw teeth
        self.rows = nn.ModuleList(Teeth(self.canvas_size) for _ in _ROWS)
        # Changes to the cavity's colour, the shade on the teeth, and how far the tongue covers the lower row.
        self.decoder = Decoder(torch.ones(code_size, 8, 8), widths, 5)
        self.drop = nn.Linear(code_size, 2)  # of each row
        for parameter in self.drop.parameters():
            nn.init.zeros_(parameter)
        self.down: Tensor
        self.not_shade: Tensor
        self.lips: Tensor
        self.columns: Tensor
        self.rims: Tensor
        lips, own = landmark_uv()[[MOUTH.upper, MOUTH.lower]] * 2 - 1, self.places.numpy()
        top, bottom = (np.c_[own[:, 0], np.interp(own[:, 0], *lip.T)] for lip in lips)
        outward = np.array([0, _RIM_SOURCE])
        for name, value in {
            "down": [0, 1 / _MOUTH_MM],
            "not_shade": np.reshape(_NOT_SHADE, (-1, 1, 1)),
            "lips": [lips],
            "columns": [[top, own, bottom]],  # for each texel, the lips above and below it
            "rims": [[top - outward, bottom + outward]],
        }.items():
            self.register_buffer(name, torch.from_numpy(np.array(value, np.float32)), persistent=False)
        self._sharpness = 3 * size / UV_MM  # for each mm

    @torch.no_grad()
    def start_from(self, skin: Tensor, white: Tensor) -> None:
        """A dark cavity and ordinary teeth, which stay wherever the footage never shows the performer's own."""
        pink = self.under(skin)[0].mean(0)
        self.cavity.start.copy_(pink[:, None, None] - _CAVITY)
        x, y = (white.new_tensor(texel_centres(self.canvas_size) * 2 - 1) * _MOUTH_MM).unbind(-1)
        for row, (way, edge, gaps) in zip(self.rows, _ROWS, strict=True):
            assert isinstance(row, Pyramid)
            between = (-(((x.abs()[..., None] - x.new_tensor(gaps)) / 0.6) ** 2)).exp().sum(-1)
            inside = way * (edge - _MOUTH_DROP - y) - 0.5 * between - (x / 20) ** 4
            enamel = white[:, None, None] - 0.1 * between - (x / 32) ** 2 - 0.15 * (way < 0)
            colour = enamel.lerp(pink[:, None, None], (inside - 8.5 + 2 * between).sigmoid())
            row.start.copy_(torch.cat([colour, inside[None] / _BITE]))

    def forward(
        self,
        skin: Tensor,
        geometry: Tensor,
        lips: Tensor,
        code: Tensor,
        jaw: Tensor | float,
        view: Tensor,
        unseen: Tensor,
        whites: float,
    ) -> Patch:
        """(1, 2) `lips` is where they meet at rest. The lower teeth lie `jaw` mm below their usual place at the lip.

        (B, 1, 1, 1) `unseen` rises to 1 as the mouth opens wider than the footage showed. The cavity is then plain.
        The log gain `whites` only darkens teeth. Brighter ones would pass for lips in a mouth that is barely open.
        """
        places = self.offsets(geometry, lips + _TEETH_DEPTH * view) - _MOUTH_DROP * self.down
        change, hollow = self.decoder(code) * (1 - unseen * self.not_shade), self.cavity.change()
        cavity = resized(self.cavity.start + hollow - unseen * (hollow + _CAVITY), change.shape[2:])
        shown, shade, tongue = _look_up(change + F.pad(cavity, (0, 0, 0, 0, 0, 2)), places).split([3, 1, 1], 2)
        heights, free = geometry[:, 1:2].detach(), [change, hollow]
        # Teeth darken, but never glow.
        shade = shade.clamp_max(0) + _softly_limited(shade.relu()) + min(whites + _WHITES_VARY, 0)
        jaw = jaw + _at(heights, self.lips[:, 1:, 4:7]).mean((1, 2, 3)) - lips[:, 1] - _LOWER_TEETH
        drops = _DROP_GAIN * self.drop(code) + F.pad(jaw[:, None], (1, 0))
        for k, hidden in ((1, tongue), (0, 0.0)):
            row = self.rows[k]
            assert isinstance(row, Pyramid)
            free.append(row.change())
            moved = places - drops[:, k, None, None, None] * self.down
            enamel, inside = _look_up(row.start + free[-1], moved).split(3, 2)
            shown = torch.lerp(shown, enamel + shade, (self._sharpness * _BITE * (inside - hidden)).sigmoid())
        # From the side one sees past the teeth, which no flat layer can show, so such frames teach it nothing.
        frontal = ((_SIDEWAYS[1] - view.norm(dim=1)) / (_SIDEWAYS[1] - _SIDEWAYS[0])).clamp(0, 1)[:, None, None]
        return self.patch(skin, self._rimmed(torch.lerp(shown.detach(), shown, frontal), skin, heights), free)

    def parting(self, geometry: Tensor) -> Tensor:
        """(B, N) from the upper lip down to the lower, at each of their landmarks."""
        return _at(geometry[:, 1:2], self.lips)[:, 0].diff(dim=1)[:, 0]

    def _rimmed(self, shown: Tensor, skin: Tensor, heights: Tensor) -> Tensor:
        """With the lips' inner edges, which are as wide and as sharp however far the mesh stretches the texture."""
        top, own, bottom = _at(heights, self.columns)[:, 0, :, :, None].unbind(1)
        colours = _at(skin, self.rims).permute(0, 2, 3, 1).unbind(1)
        rim = (_RIM * (bottom - top - _CREASE) / _RIM_RAMP).clamp(-_RIM, _RIM)
        for depth, colour in zip((own - top, bottom - own), colours, strict=True):
            shown = torch.lerp(shown, colour, (self._sharpness * (rim - depth)).sigmoid())
        return shown


def _softly_limited(brightness: Tensor) -> Tensor:
    return _MOST_SHADE * (brightness / _MOST_SHADE).tanh()


def _at(images: Tensor, places: Tensor) -> Tensor:
    """(B, C, N, K) at (1, N, K, 2) places in the UV layout, from -1 to 1."""
    return F.grid_sample(images, places.expand(len(images), -1, -1, -1), align_corners=False)


def _look_up(canvas: Tensor, places: Tensor) -> Tensor:
    """(B, K, C)"""
    return F.grid_sample(canvas.expand(len(places), -1, -1, -1), places, "bilinear", "border", False)[:, :, 0].mT
