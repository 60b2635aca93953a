"""What shows through the lips, on the generic face."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from faceswap3d.comb.openings import Mouth
from faceswap3d.geometry.landmarks import MOUTH
from faceswap3d.geometry.surface import spread, surface
from faceswap3d.geometry.template import prise, template
from faceswap3d.training.tensors import planes

SKIN, WHITE = torch.full((1, 3, 512, 512), -1.0), torch.zeros(3)
LIPS = torch.from_numpy(template()[None, MOUTH.upper[5], :2]).float()
YAWN = planes([surface(template(), 96) + spread(40 * prise(MOUTH, 45), 96)], torch.device("cpu"))
UNTRAINED = Mouth(512, 2, (2,))
UNTRAINED.start_from(SKIN, WHITE)


@torch.no_grad()
def column(jaw):
    """Heights below the line of the lips in mm, and log brightness, down the middle of a front tooth."""
    still = torch.zeros(1, 2)
    _, terms, _ = UNTRAINED(SKIN, YAWN, LIPS, still, torch.tensor([jaw]), still, torch.ones(1, 1, 1, 1), 0.0)
    x, y = (UNTRAINED.offsets(YAWN, LIPS)[0, 0] * UNTRAINED.half_side).T
    chosen = ((x - 3).abs() < 1) & (UNTRAINED.alpha[:, 0] == 1)
    return y[chosen].numpy(), terms[0, chosen, 0].numpy() - 1


@given(st.floats(-10, -5))
def test_the_lower_teeth_ride_on_the_jaw_and_the_upper_stay_with_sharp_edges(jaw):
    heights, brightness = column(jaw)
    edge = 20 - 2 + jaw  # the lower lip has dropped by half of the yawn, and some teeth show above it
    assert (brightness[(heights > -3) & (heights < 1.5)] > -0.4).all()
    assert (brightness[(heights > 3.5) & (heights < edge - 1.5)] < -1.2).all()
    lower = brightness[(heights > edge + 1.5) & (heights < edge + 4)]
    assert len(lower) and np.all(lower > -0.5)


def test_only_frontal_frames_teach_the_teeth():
    def pull(view):
        still = torch.zeros(1, 2)
        patch = UNTRAINED(SKIN, YAWN, LIPS, still, torch.zeros(1), torch.tensor([view]), torch.zeros(1, 1, 1, 1), 0.0)
        return torch.autograd.grad(patch.terms.sum(), UNTRAINED.rows[0].levels[0])[0].abs().sum()

    assert pull((0.1, 0.1)) > 0 == pull((0.7, 0.0))
