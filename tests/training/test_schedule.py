"""A run's length, and the stages within it."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from faceswap3d.comb.presets import PRESETS, delta_weights
from faceswap3d.progress import SILENT
from faceswap3d.training import loop
from faceswap3d.training.checkpoint import RunState
from faceswap3d.training.loop import Budget


@pytest.mark.parametrize(
    ("step", "expected"),
    [(0, (1, 0)), (49_999, (1, 0)), (50_000, (0, 1)), (80_000, (0, 1)), (90_000, (0, 0.5)), (200_000, (0, 0))],
)
def test_the_paper_holds_deltas_to_zero_then_to_the_track_then_lets_go(step, expected):
    paper = PRESETS["paper"]
    assert delta_weights(paper.weights, paper.budget.done(RunState("", 0, step))) == pytest.approx(expected)


def test_only_the_paper_preset_does_without_the_tracked_expression():
    assert [name for name, preset in PRESETS.items() if not preset.architecture.tracked] == ["paper"]
    assert PRESETS["paper"].architecture.crop_sizes == (512,)


@pytest.mark.parametrize(
    ("budget", "done"),
    [(Budget(steps=400), 0.25), (Budget(minutes=1), 0.5), (Budget(400, 1), 0.5), (Budget(steps=10), 1)],
)
def test_a_run_ends_at_whichever_limit_comes_first(budget, done):
    assert budget.done(RunState("", 0, step=100, seconds=30)) == done


@pytest.mark.parametrize(
    ("minutes", "saving", "showing", "longest_wait"), [(5, 0.1, 1.5, 19), (30, 3, 6, 135), (200, 0.3, 1, 325)]
)
def test_checkpoints_and_previews_take_little_of_a_run(monkeypatch, tmp_path, minutes, saving, showing, longest_wait):
    """On a clock of our own, by which 600 steps would fill it."""
    now, saved, module = [0.0], [], torch.nn.Linear(1, 1)

    def spend(seconds):
        now[0] += seconds

    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(loop, "save_checkpoint", lambda *_: saved.append(now[0]) or spend(saving))
    for writer in ("write_picture", "write_curves"):
        monkeypatch.setattr(loop, writer, lambda *_: None)
    trainee = SimpleNamespace(
        module=module,
        losses=lambda *_: spend(minutes / 10) or {"error": module.bias.sum()},
        preview=lambda: spend(showing),
        validate=lambda: 0.5,
    )
    state = RunState("", 0)
    loop.run(trainee, torch.optim.SGD(module.parameters(), 0), state, Budget(minutes=minutes), tmp_path, SILENT)
    assert state.step > 0.95 * 600
    assert max(later - earlier for earlier, later in pairwise([0, *saved])) < longest_wait
    assert np.allclose([[row["error"], row["validation"]] for row in state.history], [module.bias.item(), 0.5], 1e-4)
