"""`weights`: download the pretrained networks ahead of time."""

from pathlib import Path

from faceswap3d.backbones.hub import BACKBONES
from faceswap3d.face.weights import fetch_weights


def weights(cache: Path | None = None) -> Path:
    """Returns the folder that holds them."""
    wheel = fetch_weights(cache)
    for backbone in BACKBONES:
        backbone.fetch(cache)
    return wheel.parent
