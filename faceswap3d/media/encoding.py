"""The invertible, bounded encoding of scene-linear light that networks see.

It is the sRGB curve from black to the knee, lifted a little to leave room for a toe. Above the knee and below
black it continues with the same slope along hyperbolas, which reach 1 and 0 only at infinity.
"""

import numpy as np
from numpy import float32

from faceswap3d.kernels.compiler import kernel

_BLACK = 0.02
KNEE = 0.6
_GAIN = 0.97
_SRGB_BREAK = 0.0031308
_BLACK_SLOPE = _GAIN * 12.92
_ENCODED_BREAK = _BLACK + _BLACK_SLOPE * _SRGB_BREAK
_ENCODED_KNEE = _BLACK + _GAIN * (1.055 * KNEE ** (1 / 2.4) - 0.055)
_HEADROOM = 1 - _ENCODED_KNEE
_KNEE_SLOPE = _GAIN * 1.055 / 2.4 * KNEE ** (1 / 2.4 - 1)
_MARGIN = 2.0**-20
# The curve up to the knee, as a polynomial in the fourth root. That vectorises, as a power does not.
_ROOTS = np.linspace(_SRGB_BREAK**0.25, KNEE**0.25, 200)
_POWER = tuple(np.polyfit(_ROOTS, _BLACK + _GAIN * (1.055 * _ROOTS ** (4 / 2.4) - 0.055), 9).astype(np.float32))


def encode(linear: np.ndarray) -> np.ndarray:
    """Scene-linear values of any shape to float32 between 0 and 1."""
    encoded = np.empty(np.shape(linear), np.float32)
    _encode(np.ascontiguousarray(linear, np.float32).ravel(), encoded.ravel())
    return encoded


@kernel
def _encode(linear: np.ndarray, encoded: np.ndarray) -> None:
    for at in range(len(linear)):
        value = linear[at]
        root, power = np.sqrt(np.sqrt(value)), float32(0)
        for term in _POWER:
            power = power * root + term
        ramp = max(value, float32(-1e30)) * float32(_BLACK_SLOPE)
        toe = float32(_BLACK**2) / (float32(_BLACK) - ramp) if ramp < 0 else float32(_BLACK) + ramp
        shoulder = float32(_HEADROOM**2) / (float32(_HEADROOM) + float32(_KNEE_SLOPE) * (value - float32(KNEE)))
        encoded[at] = toe if value < float32(_SRGB_BREAK) else float32(1) - shoulder if value > float32(KNEE) else power


def decode(encoded: np.ndarray) -> np.ndarray:
    """The inverse of `encode`. Finite for any input: NaN is black, and values out of bounds stop at the bounds."""
    shape, encoded = np.shape(encoded), np.asarray(encoded, np.float32).ravel().clip(_MARGIN, 1 - _MARGIN)
    encoded[np.isnan(encoded)] = _BLACK
    linear = ((encoded - (_BLACK - _GAIN * 0.055)) / (_GAIN * 1.055)) ** 2.4
    high, low = np.flatnonzero(encoded > _ENCODED_KNEE), np.flatnonzero(encoded < _ENCODED_BREAK)
    linear[high] = KNEE + (_HEADROOM**2 / (1 - encoded[high]) - _HEADROOM) / _KNEE_SLOPE
    dark = encoded[low]
    linear[low] = np.where(dark < _BLACK, _BLACK - _BLACK**2 / dark, dark - _BLACK) / _BLACK_SLOPE
    return linear.reshape(shape)


def decode_face(encoded: np.ndarray) -> np.ndarray:
    """`decode` for what a network made, which is kept from a little out of gamut to four stops over skin."""
    return decode(encoded.clip(*encode(np.array([-0.02, 4.0]))))
