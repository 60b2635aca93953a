"""Conversion between a plate's colour space and the working space, through OpenColorIO."""

import difflib
import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import PyOpenColorIO as ocio

from faceswap3d.errors import InputError, UsageError
from faceswap3d.media.colour_tags import WORKING, curve_and_matrix
from faceswap3d.media.raster import BAND_PIXELS, finite

Kind = Literal["linear", "sdr", "hdr", "log"]
_BUILT_IN = "ocio://studio-config-latest"
_KIND_OF_ENCODING: dict[str, Kind] = {
    "scene-linear": "linear",
    "display-linear": "linear",
    "sdr-video": "sdr",
    "sdr-cinema": "sdr",
    "edr-video": "hdr",
    "hdr-video": "hdr",
    "log": "log",
}
# Fast powers are good to a few parts in 100,000. The default would also approximate inverse tables, far less well.
_OPTIMISATIONS = ocio.OptimizationFlags(ocio.OPTIMIZATION_LOSSLESS.value | ocio.OPTIMIZATION_FAST_LOG_EXP_POW.value)
_CURVE_SPAN, _CURVE_STEPS = (-0.125, 1.125), 4096  # of the signal, and entries to a unit
_CURVE_ERROR = 1e-4  # of a pixel's brightest channel


@dataclass(frozen=True)
class ColourSpace:
    name: str
    kind: Kind
    interop_id: str
    _forward: Any
    _inverse: Any

    def to_linear(self, signal: np.ndarray) -> np.ndarray:
        """Convert (H, W, 3) float32 to the working space. The argument is used up."""
        return _applied(self._forward, signal) if self._curves is None else self._summed(self._curves, signal)

    def from_linear(self, linear: np.ndarray) -> np.ndarray:
        """Convert (H, W, 3) from the working space into a new array."""
        return _applied(self._inverse, finite(np.array(linear, np.float32, order="C")))

    @cached_property
    def _curves(self) -> np.ndarray | None:
        """What each channel adds to a pixel's light, if that is all there is to it, as with a curve and a matrix.

        Reading OpenColorIO's results from these tables is several times as fast as its powers are.
        """
        if self.kind == "linear":
            return None
        levels = np.arange(*_CURVE_SPAN, 1 / _CURVE_STEPS).astype(np.float32)
        curves = _applied(self._forward, levels[:, None] * np.eye(3, dtype=np.float32)[:, None])
        curves[1:] -= _applied(self._forward, np.zeros((1, 1, 3), np.float32))
        curves = np.pad(curves, ((0, 0), (0, 0), (0, 1)))
        probes = np.random.default_rng(0).uniform(*_CURVE_SPAN, (1, 4096, 3)).astype(np.float32)
        found, exact = self._summed(curves, probes), _applied(self._forward, probes)
        bound = _CURVE_ERROR * (np.abs(exact).max(2, keepdims=True) + 0.01)
        return curves if (np.abs(found - exact) <= bound).all() else None

    def _summed(self, curves: np.ndarray, signal: np.ndarray) -> np.ndarray:
        from faceswap3d.media.pixel_kernels import sum_curves

        room, pixels = np.empty(signal.size + 1, np.float32), np.ascontiguousarray(signal).reshape(-1, 3)
        linear = room[:-1].reshape(signal.shape)
        if sum_curves(pixels, curves, _CURVE_SPAN[0], float(_CURVE_STEPS), room):
            beyond = np.isnan(linear[..., 0])
            linear[beyond] = _applied(self._forward, signal[beyond][None])[0]
        return finite(linear)


def find_space(name: str) -> ColourSpace | None:
    """The space with this name, alias or role: in `$OCIO` first, then in the built-in config."""
    return _find_space(name, os.environ.get("OCIO") or _BUILT_IN)


def named_space(name: str) -> ColourSpace:
    if space := find_space(name):
        return space
    source = os.environ.get("OCIO") or _BUILT_IN
    names = list(_config(source).getColorSpaceNames())
    close = [known for known in names if name.lower() in known.lower()] or difflib.get_close_matches(name, names)
    hint = f"; did you mean {' or '.join(map(repr, close[:3]))}?" if close else ""
    raise UsageError(f"--colorspace {name!r} is not in the OpenColorIO config {source}{hint}")


def plate_space(path: Path, asked: str | None, stated: str | None, usual: str | None) -> ColourSpace:
    """The user's choice, else what the file states, else a file rule in `$OCIO`, else the format's convention."""
    if asked is not None:
        return named_space(asked)
    if stated is not None:
        if space := find_space(stated):
            return space
        raise UsageError(f"{path} states the unknown colour space {stated!r}; name one with --colorspace")
    if source := os.environ.get("OCIO"):
        config = _config(source)
        if not config.filepathOnlyMatchesDefaultRule(str(path.absolute())):
            return named_space(config.getColorSpaceFromFilepath(str(path.absolute()))[0])
    if usual is None:
        raise UsageError(
            f"{path} does not state its colour space; name it with --colorspace, "
            "such as 'ARRI LogC4', ADX10 or 'Rec.1886 Rec.709 - Display'"
        )
    return named_space(usual)


@cache
def _config(source: str) -> Any:
    try:
        return ocio.Config.CreateFromFile(source)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise InputError(f"cannot read $OCIO, {source}: {' '.join(str(error).split())}") from error


@cache
def _find_space(name: str, source: str) -> ColourSpace | None:
    if spelled_out := curve_and_matrix(name):
        curve, matrix = spelled_out
        padded = np.eye(4)
        padded[:3, :3] = matrix
        steps = [ocio.ColorSpaceTransform(curve, WORKING), ocio.MatrixTransform(padded.ravel().tolist())]
        return _built(name, "linear" if curve == WORKING else "sdr", "", ocio.GroupTransform(steps))
    config = _config(source)
    space = config.getColorSpace(name)
    if space is None:
        return None if source == _BUILT_IN else _find_space(name, _BUILT_IN)
    try:
        kind = _KIND_OF_ENCODING.get(space.getEncoding()) or (
            "linear" if config.isColorSpaceLinear(name, ocio.REFERENCE_SPACE_SCENE) else "log"
        )
        transform = _to_working(config, space.getName()).createGroupTransform()
        return _built(space.getName(), kind, space.getInteropID(), transform)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise InputError(f"cannot use {name!r} from {source}: {' '.join(str(error).split())}") from error


def _to_working(config: Any, name: str) -> Any:
    if config.getColorSpace(WORKING) is not None:
        return config.getProcessor(name, WORKING)
    try:
        return ocio.Config.GetProcessorToBuiltinColorSpace(config, name, WORKING)
    except ocio.Exception:
        # A config that says nothing of its primaries, such as Nuke's default, works in its own linear space.
        return config.getProcessor(name, ocio.ROLE_SCENE_LINEAR)


def _built(name: str, kind: Kind, interop_id: str, transform: Any) -> ColourSpace:
    forward, inverse = (
        _config(_BUILT_IN).getProcessor(transform, direction).getOptimizedCPUProcessor(_OPTIMISATIONS)
        for direction in (ocio.TRANSFORM_DIR_FORWARD, ocio.TRANSFORM_DIR_INVERSE)
    )
    return ColourSpace(name, kind, interop_id, forward, inverse)


def _applied(processor: Any, pixels: np.ndarray) -> np.ndarray:
    pixels = np.ascontiguousarray(pixels)
    rows = max(1, BAND_PIXELS // max(1, pixels.shape[1]))
    for top in range(0, len(pixels) if pixels.size and not processor.isNoOp() else 0, rows):
        padded = cv2.cvtColor(pixels[top : top + rows], cv2.COLOR_RGB2RGBA)  # faster than OpenColorIO would pad it
        processor.apply(ocio.PackedImageDesc(padded, padded.shape[1], padded.shape[0], 4))
        cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB, pixels[top : top + rows])
    return finite(pixels)
