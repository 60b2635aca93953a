"""Solving each frame's light in UV space, so that a texture need not learn it and a swap can borrow the plate's."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.comb.network import Decoded
from faceswap3d.comb.presets import Architecture
from faceswap3d.comb.samples import Views
from faceswap3d.render import ambient_occlusion, grid_normals
from faceswap3d.render.shading import facing
from faceswap3d.training.tensors import resized

_LIGHT_SIZE = 48
GAMMA = 2.4  # of the encoding, near enough to scale light by
_RIDGE = 2e-3
_COLOUR_RIDGE = 0.1
_FAINT = 0.13  # the spread of a log gain over the face
_CREASE_CELLS = 36  # across the texture; what is broader than a few is not a crease
_MOST_GLINT = 0.06  # in log


def vertices(crop_from_head: Tensor, geometry: Tensor) -> Tensor:
    """A (B, 3, G, G) geometry image as (B, G * G, 3) points in the crop, with their depths."""
    moved = torch.baddbmm(crop_from_head[..., 3:], crop_from_head[..., :3], geometry.flatten(2))
    across, depth = moved.split(2, 1)  # planes, on which torch is much faster than on points
    return torch.cat([across / depth, depth], 1).mT


def unwrap(crops: Sequence[Tensor], crop_from_head: Tensor, geometry: Tensor) -> list[Tensor]:
    """(B, C, G, G) what each batch of crops shows at each point; zero outside them."""
    points = vertices(crop_from_head, geometry)[..., :2] * (2 / crops[0].shape[-1]) - 1
    return [F.grid_sample(each, points.unflatten(1, geometry.shape[2:]), align_corners=False) for each in crops]


@dataclass(frozen=True)
class Light:
    coefficients: Tensor  # (B, 3, K)
    basis: Tensor  # (B, K, L * L)
    weights: Tensor  # (B, 1, L * L) where it was measured; they sum to 1

    @classmethod
    def of(cls, decoded: Decoded, views: Views, shown: Tensor) -> "Light":
        """What lights the texture as the plain skin in `views`, whose geometry is `shown`, is lit."""
        with torch.no_grad():
            shown, basis = _shrunk(shown), light_basis(_shrunk(decoded.geometry)).flatten(2)
            observed, face = unwrap((views.images, views.face), views.crop_from_head, shown)
            weights = (face**4 * facing(views.camera_from_head, shown) * _shrunk(decoded.trust)).flatten(2) + 1e-8
        # The gradient passes through the fit, or texture and light could drift apart without end.
        ratio = observed.clamp_min(0.02).log() - _shrunk(decoded.static) - _shrunk(decoded.dynamic)
        return cls.fit(ratio.flatten(2), weights, basis)

    @classmethod
    def fit(cls, ratio: Tensor, weights: Tensor, basis: Tensor) -> "Light":
        """Colour is held closer to one tint than brightness is, so that ruddy cheeks do not pass for light."""
        brightness = ratio.mean(1, keepdim=True)
        with torch.no_grad():
            misfit = brightness - _ridge_fit(basis, brightness, weights, _RIDGE) @ basis
            weights = weights / (1 + (misfit / 0.08) ** 2)  # stray hair, glints, a hand
            weights = weights / weights.sum(2, keepdim=True)
        tint = _ridge_fit(basis, ratio - brightness, weights, _COLOUR_RIDGE)
        return cls(_ridge_fit(basis, brightness, weights, _RIDGE) + tint, basis, weights)


def light_of(design: Architecture, decoded: Decoded, views: Views, shown: Tensor, less: Tensor | float = 0.0) -> Tensor:
    """(B, 3, L, L) the log gain on a texture: each frame's light `less` some coefficients, or else occlusion."""
    if not design.tracked:
        return ambient_occlusion(decoded.geometry).clamp_min(1e-3).log().expand(-1, 3, -1, -1) / GAMMA
    light = Light.of(decoded, views, shown)
    shading = less * torch.ones_like(light.coefficients) @ light.basis
    gain = light.coefficients @ light.basis - shading + (shading * light.weights).sum(2, keepdim=True)
    return gain.clamp(-3, 3).unflatten(2, (_LIGHT_SIZE, _LIGHT_SIZE))


def likeness_in(lights: Sequence[Light]) -> Tensor:
    """(1, 3, K) the part of a shot's solved light that is really a difference between the two faces.

    Deep-set eyes or a shaved jaw look like light, but they are faint and they last. Taking them from the
    plate would bring back the target's likeness. Strong light, and every change of light, is followed.
    """
    usual = torch.cat([light.coefficients for light in lights]).mean(0, keepdim=True)
    shading = usual.mean(1, keepdim=True) @ torch.cat([light.basis for light in lights])
    weights = torch.cat([light.weights for light in lights])
    variance = (weights * (shading - (weights * shading).sum(2, keepdim=True)) ** 2).sum(2).mean()
    return usual / (1 + (variance / _FAINT**2) ** 2)


def unlit(dynamic: Tensor, skin: Tensor) -> Tensor:
    """The texture decoder's output with only its creases left on `skin`, which is a mask.

    Footage has few blinks or shouts, so the decoder learns them with the glints and shadows that they happened to have.
    """
    sums = F.adaptive_avg_pool2d(torch.cat([dynamic * skin, skin], 1), _CREASE_CELLS)
    totals, weights = F.avg_pool2d(F.avg_pool2d(sums, 3, 1, 1), 3, 1, 1).split(3, 1)
    creases = dynamic - resized(totals / (weights + 1e-3), dynamic.shape[2:])
    return dynamic.lerp(creases.minimum(_MOST_GLINT * (creases.relu() / _MOST_GLINT).tanh()), skin)


def light_basis(geometry: Tensor) -> Tensor:
    """(B, 11, L, L): spherical harmonics of the normal to second order, and slopes across the face."""
    x, y, z = grid_normals(geometry).unbind(1)
    u, v = (geometry[:, :2] / 80).unbind(1)
    return torch.stack([torch.ones_like(x), x, u, x * y, x * z, y, z + 0.7, v, y * z, x * x - y * y, z * z - 0.5], 1)


def _shrunk(images: Tensor) -> Tensor:
    return resized(images, _LIGHT_SIZE)


def _ridge_fit(basis: Tensor, values: Tensor, weights: Tensor, ridge: float) -> Tensor:
    weighted = basis * weights / weights.sum(2, keepdim=True)
    penalty = torch.diag(ridge * torch.arange(basis.shape[1], device=basis.device).clamp_max(1))
    return torch.linalg.solve_ex(weighted @ basis.mT + penalty, weighted @ values.mT).result.mT
