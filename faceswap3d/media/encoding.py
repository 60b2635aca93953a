"""The invertible, bounded encoding of scene-linear light that networks see.

It is the sRGB curve from black to the knee, lifted a little to leave room for a toe. Above the knee and below
black it continues with the same slope along hyperbolas, which reach 1 and 0 only at infinity.
"""

import numpy as np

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


def encode(linear: np.ndarray) -> np.ndarray:
    """Scene-linear values of any shape to float32 between 0 and 1."""
    shape, linear = np.shape(linear), np.asarray(linear, np.float32).ravel()
    encoded = np.maximum(linear, _SRGB_BREAK) ** (1 / 2.4) * (_GAIN * 1.055) + (_BLACK - _GAIN * 0.055)
    high, low = np.flatnonzero(linear > KNEE), np.flatnonzero(linear < _SRGB_BREAK)
    encoded[high] = 1 - _HEADROOM**2 / (_HEADROOM + _KNEE_SLOPE * (linear[high] - KNEE))
    ramp = np.maximum(linear[low], -1e30) * _BLACK_SLOPE
    encoded[low] = np.where(ramp < 0, _BLACK**2 / (_BLACK + np.abs(ramp)), _BLACK + ramp)
    return encoded.reshape(shape)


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


FACE_RANGE = encode(np.array([-0.02, 4.0]))  # from a little out of gamut to four stops over skin
