"""Measuring how much blurrier the plate's face is than the new one, from their spectra in the same frame.

Two people differ in contrast, in how fine their skin is and in the lie of their creases. Each of those tilts the ratio
of the spectra, and is fitted and set aside. Only blur makes the ratio fall off a cliff.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft, special

from faceswap3d.composite.blur import MAX_DEFOCUS
from faceswap3d.composite.grain import Grain, kernel_of
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.media.tints import LUMINANCE

_DIRECTIONS = 8
_RINGS_AN_OCTAVE = 3
_LOWEST = 3.0  # cycles across the face
_DEPTH = 0.03  # lenses differ in what they pass below this share of the power, so it is not read
_SCATTER = 0.6  # of the logarithm of two people's power in one bin
_SPREADS = np.array([0.45, 0.15, 0.1, 0.1])  # between people: of gain, tilt, and the two terms of direction
_HARDNESSES = (0.1, 0.5, 0.8, 1.0)  # the share of a lens's variance that is a disc; a Gaussian has the rest
_SHUTTERS = np.linspace(0, 1, 21)
_LEAST_EVIDENCE = 4.0


@dataclass(frozen=True)
class Spectra:
    """The power of luminance in B bins of frequency and direction."""

    plate: np.ndarray  # (B,)
    face: np.ndarray
    frequencies: np.ndarray  # (B, K, 2) cycles a pixel, across and down, spread over each bin
    light: np.ndarray  # (n, 3) samples of the plate
    motion: np.ndarray  # (2, 2) the second moments of the skin's travel in a frame, in pixels
    width: float  # of the face, in pixels

    @classmethod
    def of(
        cls, plate: np.ndarray, face: np.ndarray, shared: np.ndarray, flow: np.ndarray, width: float
    ) -> "Spectra | None":
        """Over the (H, W) `shared` part, in which both (H, W, 3) pictures show a face; None if it is too small."""
        depth = cv2.distanceTransform(np.pad(shared, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        window = smoothstep(2, 2 + 0.1 * width, depth)
        if (window**2).sum() < max(0.04 * width**2, 200):
            return None
        x, y, columns, rows = cv2.boundingRect((window > 0).view(np.uint8))
        shape = [fft.next_fast_len(side, True) for side in (rows, columns)]
        across, down = np.meshgrid(fft.rfftfreq(shape[1]), fft.fftfreq(shape[0]))
        rings = np.floor(-_RINGS_AN_OCTAVE * np.log2(np.maximum(2 * np.hypot(across, down), 1e-9))).astype(int)
        inside = (rings >= 0) & (rings < _RINGS_AN_OCTAVE * np.log2(width / 2 / _LOWEST))
        turns = np.rint(np.arctan2(down, across) / np.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
        names, bins = np.unique((rings * _DIRECTIONS + turns)[inside], return_inverse=True)
        whitening = (4 - 2 * np.cos(2 * np.pi * across[inside]) - 2 * np.cos(2 * np.pi * down[inside])) ** 2

        def power(picture: np.ndarray) -> np.ndarray:
            """Flattened by a Laplacian first, or the strong low frequencies would leak over the weak high ones."""
            flat = (cv2.Laplacian(picture @ LUMINANCE, -1) * window)[y : y + rows, x : x + columns]
            powers = np.abs(fft.rfft2(flat.astype(float), shape)[inside]) ** 2 / (window**2).sum()
            return np.bincount(bins, powers) / np.bincount(bins, whitening)

        old, new = power(plate), power(face)
        if not (old.all() and new.all()):
            return None
        outward, around = (each.ravel() for each in np.meshgrid((0.25, 0.75), (-1 / 3, 0, 1 / 3)))
        radii = 0.5 * 2 ** -((names[:, None] // _DIRECTIONS + outward) / _RINGS_AN_OCTAVE)
        angles = (names[:, None] % _DIRECTIONS + around) * np.pi / _DIRECTIONS
        weights = cv2.resize(window, flow.shape[1::-1], interpolation=cv2.INTER_AREA) ** 2
        motion = np.einsum("hw,hwi,hwj->ij", weights / weights.sum(), flow, flow)
        light = plate[window > 0.5]
        frequencies = radii[..., None] * np.dstack([np.cos(angles), np.sin(angles)])
        return cls(old, new, frequencies, light[:: len(light) // 200 + 1].copy(), motion, width)

    @property
    def speed(self) -> float:
        """Pixels a frame."""
        return float(np.sqrt(np.trace(self.motion)))

    def defocus(self, grain: Grain, shutter: float) -> float:
        """The standard deviation of the blur that the new face lacks, in pixels; negative if it is the softer.

        Each kind of lens is tried: a hard disc lets ripples through, which pass for a narrower blur of a softer kind.
        """
        costs = np.hstack([self.costs(grain, np.array([shutter]), hardness)[0] for hardness in _HARDNESSES])
        return _likeliest(np.tile(self._defocuses, len(_HARDNESSES)), costs)

    def costs(self, grain: Grain, shutters: np.ndarray, hardness: float = 0.5) -> np.ndarray:
        """(shutters, defocuses) negative log-likelihoods, with the difference between the people fitted to each."""
        across, down = self.frequencies.mean(1).T
        radii, angles = np.hypot(across, down), np.arctan2(down, across)
        tilt = np.log(radii * self.width / (2 * _LOWEST))
        terms = np.c_[np.ones_like(tilt), tilt, np.cos(2 * angles), np.sin(2 * angles)]
        # A face holds few waves of a low frequency.
        trust = 1 / (_SCATTER**2 + 40 / (radii * self.width) ** 2)
        noise = self._noise(grain)
        contrast = np.exp(np.log(self.plate / self.face)[tilt < tilt.min() + 0.8].mean()).clip(0.25, 4)
        floor = self.plate[radii > 0.35].min() + noise + _DEPTH * contrast * self.face
        passed, prior = self._passed(shutters, hardness), np.diag(_SPREADS**-2)
        people = np.zeros((*passed.shape[:2], 4))
        for _ in range(6):
            blurred = self.face * np.exp(people @ terms.T) * passed
            expected = blurred + noise + floor
            errors, slopes = np.log((self.plate + floor) / expected), blurred / expected
            weights = trust / (1 + errors**2 / 4)
            normal = (terms.T * (weights * slopes**2)[..., None, :]) @ terms + prior
            step = np.linalg.solve(normal, ((weights * slopes * errors) @ terms - people @ prior)[..., None])
            costs = (2 * trust * np.log1p(errors**2 / 4)).sum(-1) + 0.5 * (people**2 @ _SPREADS**-2)
            people += step[..., 0].clip(-1, 1)
        return costs

    @property
    def _defocuses(self) -> np.ndarray:
        widest = max(MAX_DEFOCUS * self.width, 1)
        return np.r_[-np.geomspace(widest / 3, 0.2, 8), 0, np.geomspace(0.2, widest, 36)]

    def _passed(self, shutters: np.ndarray, hardness: float) -> np.ndarray:
        """(shutters, defocuses, B) the share of power that each blur lets through."""
        x = 2 * np.pi * np.linalg.norm(self.frequencies, axis=-1) * self._defocuses[:, None, None]
        rim = 2 * np.sqrt(hardness) * np.maximum(x, 1e-6)
        lens = np.where(x < 0, 1 + x**2, (2 * special.j1(rim) / rim) ** 2 * np.exp((hardness - 1) * x**2))
        cycles = np.sqrt(np.einsum("bki,ij,bkj->bk", self.frequencies, self.motion, self.frequencies).clip(0))
        return np.einsum("sbk,dbk->sdb", np.sinc(shutters[:, None, None] * cycles) ** 2, lens) / cycles.shape[1]

    def _noise(self, grain: Grain) -> np.ndarray:
        variances = (((grain.response.gain(self.light) * LUMINANCE) @ grain.colours) ** 2).mean(0)
        total = np.zeros(len(self.plate))
        for variance, kernel in zip(variances, map(kernel_of, grain.sizes), strict=True):
            waves = np.cos(2 * np.pi * self.frequencies[..., None] * (np.arange(len(kernel)) - len(kernel) // 2))
            total += variance * ((waves @ kernel).prod(-1) ** 2).mean(-1)
        return total


def shutter_in(frames: Sequence[Spectra], grain: Grain) -> float:
    """The share of a frame's time for which the shutter is open. It is 0 unless the frames show otherwise."""
    costs = sum((frame.costs(grain, _SHUTTERS).min(1) for frame in frames), np.zeros(len(_SHUTTERS)))
    return _likeliest(_SHUTTERS, costs) if costs[0] - costs.min() > _LEAST_EVIDENCE else 0.0


def _likeliest(values: np.ndarray, costs: np.ndarray) -> float:
    return float(np.clip(special.softmax(-costs) @ values, values.min(), values.max()))
