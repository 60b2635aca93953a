"""Each loss, against an answer worked out by hand or by plain loops."""

from itertools import product

import numpy as np
import pytest
import torch

from faceswap3d.comb import losses

FIRST, SECOND = torch.rand(2, 2, 3, 16, 24, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
WHOLE = torch.ones(2, 1, 16, 24, dtype=torch.float64)
LEFT = WHOLE * (torch.arange(24) < 12)


def mismatch(colour, real, face):
    return losses.mismatch(torch.cat([colour, WHOLE], 1), real, face, 1 - face)


def test_dssim_is_half_of_one_less_wangs_ssim():
    scores = []
    for image, channel, y, x in product(range(2), range(3), range(0, 9, 4), range(0, 17, 4)):
        a, b = (each[image, channel, y : y + 8, x : x + 8].numpy().ravel() for each in (FIRST, SECOND))
        brightness = (2 * a.mean() * b.mean() + 0.01**2) / (a.mean() ** 2 + b.mean() ** 2 + 0.01**2)
        scores.append(brightness * (2 * np.cov(a, b, bias=True)[0, 1] + 0.03**2) / (a.var() + b.var() + 0.03**2))
    assert mismatch(FIRST, SECOND, WHOLE).dssim.item() == pytest.approx((1 - np.mean(scores)) / 2)


@pytest.mark.parametrize("loss", [lambda *a: mismatch(*a).dssim, lambda *a: mismatch(*a).colour, losses.colour])
def test_picture_losses_see_only_what_the_mask_holds(loss):
    assert loss(torch.lerp(SECOND, FIRST, LEFT), FIRST, LEFT).item() == pytest.approx(0, abs=1e-9)
    assert loss(FIRST, SECOND, 0 * WHOLE).item() == pytest.approx(0, abs=1e-9)
    assert loss(SECOND, FIRST, LEFT) > 0.1


def test_colour_is_the_mean_error_over_the_mask():
    assert losses.colour(FIRST + 0.2, FIRST, LEFT).item() == pytest.approx(0.2)
    assert mismatch(FIRST + 0.2, FIRST, LEFT).colour.item() == pytest.approx(0.2)


def test_silhouette_counts_missed_face_and_covered_background_only():
    columns = torch.tensor([[1.0, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [1, 0.25, 0, 0.5, 0, 1]])
    face, background, coverage = (WHOLE * each.repeat(4) for each in columns)
    found = losses.mismatch(torch.cat([FIRST, coverage], 1), SECOND, face, background)
    assert found.silhouette.item() == pytest.approx((0.75 + 0.5) / 6)


def test_laplacian_ignores_a_shift_and_prices_a_spike():
    tracked = torch.rand(1, 3, 64, 64, dtype=torch.float64) * 100
    assert losses.laplacian(tracked + 7, tracked).item() == pytest.approx(0, abs=1e-12)
    spiked = tracked.clone()
    spiked[0, 2, 30, 30] += 10
    # The spike stands 1 cm from its neighbours' mean, and each of the four a quarter of that from theirs.
    assert losses.laplacian(spiked, tracked).item() == pytest.approx((1 + 4 / 16) / 64**2)


def test_laplacian_means_the_same_on_any_grid():
    def cost(size):
        wave = torch.cos(2 * torch.pi * (torch.arange(size, dtype=torch.float64) + 0.5) / size).expand(1, 3, size, -1)
        return losses.laplacian(wave, 0 * wave).item()

    assert cost(128) == pytest.approx(cost(64), rel=0.01)


def test_delta_distance_is_the_mean_squared_length_in_centimetres():
    deltas = torch.tensor([20.0, -30, 60]).view(1, 3, 1, 1).expand(2, 3, 5, 5)
    assert losses.delta_distance(deltas).item() == pytest.approx(7**2)


def test_restraint_prices_size_and_roughness():
    assert losses.restraint(0.5 * WHOLE).item() == pytest.approx(0.25)
    assert losses.restraint(0.5 * WHOLE * (-1) ** torch.arange(24)).item() == pytest.approx(0.25 + 4)
