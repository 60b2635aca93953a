"""Network sizes, loss weights and run lengths."""

import math
from dataclasses import dataclass, replace

from faceswap3d.training.loop import Budget

WHOLE_CROP_SIZE = 512  # at which the paper's encoder sees a crop


@dataclass(frozen=True)
class Architecture:
    crop_sizes: tuple[int, ...]  # for each performer; in a preset, the largest that footage may lead to
    dynamic_size: int  # of the texture decoder's output
    geometry_size: int
    code_size: int
    encoder_widths: tuple[int, ...]
    texture_widths: tuple[int, ...]  # channels at each level, coarse to fine
    geometry_widths: tuple[int, ...]
    mouth_widths: tuple[int, ...]
    # True: decoders also get the tracked expression, the encoder sees markings with the person's own taken out,
    # and each frame's light is solved. False, as in the paper: the image code carries everything, and the
    # renderer adds only ambient occlusion.
    tracked: bool

    def texture_size(self, crop_size: int) -> int:
        """A little finer than the crops, as the eyes and mouth are held open. In the paper, the decoder's own size."""
        return max(self.dynamic_size, 16 * math.ceil(crop_size * 1.25 / 16) * self.tracked)


@dataclass(frozen=True)
class LossWeights:
    """Equation 7, and terms of our own, which the paper does without."""

    reconstruction: float = 1.0
    silhouette: float = 1.0
    laplacian: float = 5.0
    delta_zero: float = 1.0
    delta_tracked: float = 1.0
    delta_floor: float = 0.0  # what is left of `delta_tracked` once it has faded
    colour: float = 0.0
    features: float = 0.0
    lips: float = 0.0
    code: float = 0.0
    pose: float = 0.0
    restraint: float = 0.0


@dataclass(frozen=True)
class Preset:
    architecture: Architecture
    weights: LossWeights
    batch: int  # for each performer
    rate: float
    budget: Budget


_GUIDED = LossWeights(delta_floor=0.5, colour=1.0, features=0.4, lips=2e-3, code=1e-3, pose=5e-5, restraint=2e-3)
_FREER = replace(_GUIDED, delta_zero=0.3, delta_tracked=0.1, delta_floor=0.05)  # to learn how lips move in depth

PRESETS = {
    "draft": Preset(
        Architecture((224,), 144, 96, 8, (16, 24, 32, 32), (32, 24, 16), (16, 16), (32, 16), tracked=True),
        _GUIDED,
        batch=3,
        rate=2e-3,
        budget=Budget(minutes=5),
    ),
    "final": Preset(
        Architecture((1024,), 288, 128, 16, (24, 48, 64, 64), (64, 48, 32, 16), (32, 24), (64, 32), tracked=True),
        _FREER,
        batch=2,
        rate=1.5e-3,
        budget=Budget(minutes=45),
    ),
    "paper": Preset(
        Architecture(
            (512,), 512, 128, 256, (16, 32, 64, 128, 256, 256, 256), (256, 128, 64, 32, 16), (128, 64, 32), (), False
        ),
        LossWeights(),
        batch=1,
        rate=2e-4,
        budget=Budget(steps=200_000),
    ),
}

# The paper's stages as shares of the run: 50,000 and 30,000 of its 200,000 iterations. It gives no length for the fade.
_STATIC_STAGE, _TRACKED_STAGE, _FADED = 0.25, 0.4, 0.5


def delta_weights(weights: LossWeights, done: float) -> tuple[float, float]:
    """The weights of equations 5 and 6 when the share `done` of the run is over."""
    if done < _STATIC_STAGE:
        return weights.delta_zero, 0.0
    left = min(1.0, max(0.0, (_FADED - done) / (_FADED - _TRACKED_STAGE)))
    return 0.0, weights.delta_floor + left * (weights.delta_tracked - weights.delta_floor)
