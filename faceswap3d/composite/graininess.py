"""Measuring a plate's grain.

Grain is what is new in a patch of skin in each frame. So pores are not taken for it, and nor is noise that a codec
has frozen or lets drift. A still has no later frame, and is judged by its flattest parts. Those may be a texture,
so its grain is also held to the roughness of the face.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import scipy  # which loads `optimize` only when it is used
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from faceswap3d.composite.grain import MAX_SIZE, USUAL_SLOPE, Grain, Response, kernel_of
from faceswap3d.media.tints import LUMINANCE

_SIDE = 16
_MOST_PATCHES = 150  # from one frame
_MOST_SKIN = 4000  # of the small ones
_LAGS = np.array([1, 2, 3, 4, 6, 8])
_SKIN_LAGS = np.array([1, 2, 4])
_SIZES = np.r_[0, np.geomspace(0.3, MAX_SIZE, 40)]
_EDGY = 1.36  # the root mean square of steps between pixels, over their mean size; it is 1.25 in grain
_OWN = 0.005  # as a share of the light: the noise that a face has anyway, from its rendering and from rounding


class Patches(NamedTuple):
    noise: np.ndarray  # (P, side, side, 3)
    light: np.ndarray  # (P, 3)


def changing_patches(plates: Sequence[np.ndarray], flows: Sequence[np.ndarray], face: np.ndarray) -> Patches:
    """From the plainer half of the (H, W) `face` in the first of two or three successive (H, W, 3) `plates`.

    The coarse `flows` lead from the first to each of them.
    """
    size, last = face.shape[::-1], np.subtract(face.shape, _SIDE)
    if last.min() < 0:
        return _no_patches()
    step = max(_SIDE // 2, round(np.sqrt(face.sum() / (2 * _MOST_PATCHES))))
    corners = np.argwhere(_cut(face)[::step, ::step].mean((-2, -1)) > 0.9) * step
    # By whole pixels, since resampling would soften the grain.
    moved = corners + np.rint([cv2.resize(flow, size)[*(corners + _SIDE // 2).T, ::-1] for flow in flows]).astype(int)
    inside = ((moved >= 0) & (moved <= last)).all((0, 2))
    if not inside.any():
        return _no_patches()
    cuts = [_cut(plate)[*at[inside].T] for plate, at in zip(plates, moved, strict=True)]
    patches, order = np.moveaxis(np.array(cuts, float), 2, -1), len(plates) - 1
    change = np.diff(patches, order, 0)[0] / np.sqrt(math.comb(2 * order, order))
    # The mean of several grains tells nothing of their differences, so choosing by it favours no weak grain.
    mean, light = patches.mean(0), patches.mean((0, 2, 3))
    busy = _variogram(mean @ LUMINANCE, 3) / np.maximum(light @ LUMINANCE, 1e-12) ** 1.5
    alike = np.array_split(np.argsort(light @ LUMINANCE), min(4, len(light)))  # so that all levels of light are seen
    plain = np.concatenate([each[busy[each] <= np.median(busy[each])] for each in alike])
    return Patches(_unexplained(change[plain], mean[plain]), light[plain])


def flat_patches(plate: np.ndarray) -> Patches:
    """From the flattest parts of (H, W, 3) `plate` that are not blank, as bars and clipped whites are.

    There are none if even those are mostly edges and creases.
    """
    if min(plate.shape[:2]) < _SIDE:
        return _no_patches()
    patches = np.moveaxis(_cut(plate)[::_SIDE, ::_SIDE], 2, -1).astype(float)
    light = patches.mean((2, 3))
    busy = _variogram(patches @ LUMINANCE, 2) / np.maximum(light @ LUMINANCE, 1e-12)
    # A patch is judged with its neighbours, or chance would favour those with weak grain.
    around = cv2.blur(np.log(np.where(busy > 0, busy, busy.max() + 1)), (3, 3))
    flat = around <= np.quantile(around, min(0.15, _MOST_PATCHES / around.size))
    steps = np.diff(patches[flat] @ LUMINANCE)
    steps -= steps.mean((1, 2), keepdims=True)
    edgy = steps.std((1, 2)) > _EDGY * np.abs(steps).mean((1, 2))
    return _no_patches() if edgy.mean() > 0.5 else Patches(patches[flat], light[flat])


def skin_patches(plate: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """(P, side, side, 3) small ones from (H, W, 3) `plate`, spread over its (H, W) `skin`."""
    offsets = np.arange(_SKIN_LAGS.max() + 1)
    corners = np.argwhere(cv2.erode(np.pad(skin, 1).view(np.uint8), np.ones((len(offsets),) * 2), anchor=(0, 0))) - 1
    rows, columns = corners[:: len(corners) // _MOST_SKIN + 1].T[..., None] + offsets
    return plate[rows[:, :, None], columns[:, None]]


def held_to(grain: Grain, skin: np.ndarray) -> Grain:
    """With each noise no stronger than would explain all the roughness of these `skin_patches`, at any scale."""
    if not (len(skin) and grain.colours.any()):
        return Grain.none()
    skin = skin / grain.response.gain(skin.mean((1, 2), keepdims=True))
    deviations, lags = np.linalg.norm(grain.colours, axis=0) + 1e-30, _SKIN_LAGS
    twists = (skin[:, :1, 0] - skin[:, lags, 0] - skin[:, 0, lags] + skin[:, lags, lags]) / 2  # shading has none
    seen = np.median(np.abs(twists @ (grain.colours / deviations)), 0) / ndtri(0.75)
    made = np.transpose([_unlike(size, lags) for size in grain.sizes]) * deviations
    return replace(grain, colours=grain.colours * (seen / made).min(0).clip(0, 1))


def grain_in(samples: Sequence[Patches]) -> Grain:
    noise, light = (np.concatenate(each) for each in zip(_no_patches(), *samples, strict=True))
    lit = light @ LUMINANCE > 0
    noise, light = noise[lit], light[lit]
    if not (len(noise) and _variogram(noise @ LUMINANCE, 2).any()):
        return Grain.none()
    response = _response(_variogram(np.moveaxis(noise, -1, 1), 2), light)
    noise = noise / response.gain(light)[:, None, None]
    # Expression, and what passes in front, change some patches far more than grain does.
    energies = _variogram(noise @ LUMINANCE, 3)
    noise = noise[energies <= 2.5 * np.median(energies)]
    differences = (noise[:, :, 3:] - noise[:, :, :-3]).reshape(-1, 3)
    axes = np.linalg.eigh(differences.T @ differences)[1][:, ::-1]
    axes *= np.sign(axes[np.abs(axes).argmax(0), range(3)])
    deviations, sizes = np.transpose([_shape(noise @ axis) for axis in axes.T])
    variance, own = (deviations**2).mean(), (_OWN * response.level) ** 2
    if variance <= own:
        return Grain.none()
    return Grain(axes * deviations * np.sqrt(1 - own / variance), sizes, response)


def _no_patches() -> Patches:
    return Patches(np.zeros((0, _SIDE, _SIDE, 3)), np.zeros((0, 3)))


def _cut(picture: np.ndarray) -> np.ndarray:
    return sliding_window_view(picture, (_SIDE, _SIDE), (0, 1))


def _variogram(patches: np.ndarray, lag: int) -> np.ndarray:
    """Over the last two axes: half the mean square difference of pixels that lie `lag` apart."""
    down, across = patches[..., lag:, :] - patches[..., :-lag, :], patches[..., lag:] - patches[..., :-lag]
    return ((down**2).mean((-2, -1)) + (across**2).mean((-2, -1))) / 4


def _unexplained(change: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """What is left of each patch's `change` once a slight shift, a gain and a blur of its `mean` are taken off."""
    down, across = np.gradient(mean, axis=(1, 2))
    curved = np.gradient(down, axis=1) + np.gradient(across, axis=2)
    causes = np.stack([down, across, curved, mean - mean.mean((1, 2), keepdims=True)], -1).reshape(len(mean), -1, 4)
    flat = (change - change.mean((1, 2), keepdims=True)).reshape(len(mean), -1, 1)
    across_causes = causes.swapaxes(1, 2)
    return (flat - causes @ (np.linalg.pinv(across_causes @ causes) @ (across_causes @ flat))).reshape(change.shape)


def _response(energies: np.ndarray, light: np.ndarray) -> Response:
    """From the (P, 3) variance and light of patches. The channels share the curve's shape, each about its own level.

    Dark patches of a face are its busiest, so the fit may find more grain in less light. No camera has that.
    """
    level = float(np.median(light @ LUMINANCE))
    usual = Response(level, tint=(np.median(light, 0) / level).clip(0.01).tolist())
    logs = usual.logs(light).ravel()
    excess = 0.5 * np.log(energies + 0.02 * energies.mean()).ravel() - USUAL_SLOPE * logs
    terms = np.c_[logs, logs**2, np.tile(np.eye(3), (len(light), 1))]
    prior, weights = np.diag([1.0, 4.0, 0, 0, 0]), np.ones_like(logs)
    for _ in range(4):
        solved = np.linalg.solve(terms.T * weights @ terms + prior, terms.T * weights @ excess)
        weights = 1 / (1 + ((excess - terms @ solved) / 0.25) ** 2)
    low, high = np.quantile(logs, (0.02, 0.98)).tolist()
    slope, bend = np.clip(solved[:2], (-USUAL_SLOPE, -0.3), (0.7, 0.15)).tolist()
    return replace(usual, slope=USUAL_SLOPE + slope, bend=bend, low=low, high=high)


def _shape(noise: np.ndarray) -> tuple[float, float]:
    """The standard deviation and size of (P, side, side) noise. Shading, which never levels off, is no part of it."""
    # By absolute differences. Grain comes out the same as by squares, and a codec's scattered jumps count for less.
    both = np.r_[noise, noise.swapaxes(1, 2)]
    seen = np.pi / 4 * np.array([np.abs(both[:, lag:] - both[:, :-lag]).mean() for lag in _LAGS]) ** 2
    if not seen.all():
        return 0.0, 0.0
    fits = []
    for size in _SIZES:
        terms = np.c_[_unlike(size, _LAGS), _LAGS**2]
        (variance, _), error = scipy.optimize.nnls(terms * (seen[0] / seen)[:, None], np.ones(len(_LAGS)))
        fits.append((error, float(np.sqrt(variance * seen[0])), float(size)))
    return min(fits)[1:]


def _unlike(size: float, lags: np.ndarray) -> np.ndarray:
    """1 less the correlation of a grain of this size with itself, at each lag."""
    kernel = np.pad(kernel_of(size), (0, _SIDE))
    return 1 - np.array([kernel[lag:] @ kernel[:-lag] for lag in lags])
