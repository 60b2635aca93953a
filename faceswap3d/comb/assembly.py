"""Assembling a run of the comb: its size, its network, its performers' frames and its starting weights."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from faceswap3d.comb.dataset import Dataset
from faceswap3d.comb.network import Comb
from faceswap3d.comb.presets import PRESETS
from faceswap3d.comb.reuse import reuse
from faceswap3d.comb.trainee import CombTrainee
from faceswap3d.store.model import Model
from faceswap3d.store.performer import Clip
from faceswap3d.training.method import Request, Reuse, Run
from faceswap3d.training.precision import has_bfloat16, learn_in_bfloat16
from faceswap3d.training.resident import room_on

_STEP = 16  # of a crop's size


def assemble(request: Request) -> Run:
    preset, casts = PRESETS[request.preset], request.cast.values()
    (largest,) = preset.architecture.crop_sizes
    sizes = [_STEP * round((request.size or min(largest, _usual_size(clips))) / _STEP) for clips in casts]
    design = replace(preset.architecture, crop_sizes=tuple(sizes))
    comb = Comb(design, list(request.cast)).to(request.device)
    if request.mixed and request.device.type == "cuda" and has_bfloat16(request.device):
        mix_precision(comb)
    room = room_on(request.device) // len(casts)
    datasets = [Dataset(clips, design, size, request.device, room) for clips, size in zip(casts, sizes, strict=True)]
    trainee = CombTrainee(comb, datasets, preset, request.renderer)

    def initialise(earlier: Sequence[Model]) -> list[Reuse]:
        trainee.initialise()
        return reuse(comb, earlier)

    return Run(comb, asdict(design), trainee, trainee.fixed_error, initialise)


def mix_precision(comb: Comb) -> None:
    """Not the geometry decoder: at eight bits, its steps would be creases to the Laplacian and to the light."""
    for network in (comb.encoder, *(comb.face(name).texture_decoder for name in comb.names)):
        learn_in_bfloat16(network)


def _usual_size(clips: Sequence[Clip]) -> int:
    """That of the larger faces in the footage, but not of one stray close-up."""
    sizes, frames = zip(*((clip.crops.size, clip.track.found.sum()) for clip in clips), strict=True)
    return int(np.quantile(sizes, 0.9, weights=frames, method="inverted_cdf"))
