"""What a swap keeps out of its light: the glints of the training footage, and skin tone on eyes and teeth."""

import numpy as np
import pytest
import torch
from command import made
from footage import FACE, lossless, pixels, portrait

from faceswap3d.comb.light import unlit
from faceswap3d.comb.whites import whites_gain
from faceswap3d.store.records import load_record


def test_skin_keeps_a_crease_and_loses_a_blotch():
    y, x = torch.meshgrid(*[torch.arange(144.0)] * 2, indexing="ij")
    blotch, crease = 0.3 * (-((x - 40) ** 2 + (y - 40) ** 2) / 15**2).exp(), -0.3 * (y == 100)
    dynamic, skin = (blotch + crease).expand(1, 3, -1, -1), (x < 100).float()[None, None]
    kept = unlit(dynamic, skin)[0, 0]
    assert kept[:80].abs().max() < 0.07
    assert kept[100, 20:80].max() < -0.25
    assert torch.equal(kept[:, 100:], dynamic[0, 0, :, 100:])


def test_the_whites_go_by_the_frames_that_show_them():
    assert whites_gain([(-0.1, 1.0), (-0.9, 0.0), (-0.8, 0.0)]) == pytest.approx(-0.1)
    assert whites_gain([(-0.9, 0.0)] * 3) == 0
    assert -0.3 < whites_gain([(-0.9, 1.0)]) < -0.2


def test_darker_skin_in_the_plate_does_not_dim_the_eyes(project, tmp_path):
    picture = portrait().astype(np.float32)
    skin = ((picture[..., :1] / (picture[..., 2:] + 1) - 1.15) / 0.1).clip(0, 1)
    gains, tones = [], []
    for name, gain in (("pale", 1), ("dark", 1 - 0.25 * skin)):
        swapped = made("swap", lossless(tmp_path / f"{name}.mkv", [(picture * gain).astype(np.uint8)] * 2))
        (record,) = project.glob(f"shots/{name}-*/light-*")
        gains.append(load_record(record, "light")[1]["whites"].item())
        tones.append(pixels(swapped)[0][FACE].mean())
    assert tones[1] < 0.85 * tones[0]
    assert gains[1] > gains[0] + 0.04
