"""Steps an optimiser until its budget is spent, validating, previewing and checkpointing on the way."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from faceswap3d.errors import DivergedError
from faceswap3d.media import UNSEALED, Seal, write_picture
from faceswap3d.progress import Progress
from faceswap3d.signals import on_stop
from faceswap3d.training.checkpoint import RunState, save_checkpoint
from faceswap3d.training.curves import write_curves
from faceswap3d.training.team import ALONE, Losses, Team

_REPORTS = 20  # this many checkpoints and previews a run,
_REPORT_SECONDS = (10.0, 300.0)  # but never closer or further apart than these,
_SAVING_SHARE, _SHOWING_SHARE = 0.025, 0.01  # and within those limits, in no more than these shares of its time
_SAVED_BYTES_A_SECOND = 1e8  # a guess for the first checkpoint, which also brings a preview
_WARM_UP = 0.02
_FINAL_RATE = 0.05
_SETBACK = 1.5


class Trainee(Protocol):
    module: torch.nn.Module

    def parameter_groups(self) -> list[dict[str, object]]:
        """Adam's groups, each with its peak `lr`."""

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        """Named, weighted terms for one step, when the share `done` of the run is over."""

    def validate(self) -> float | None:
        """The error on held-out frames, if there are any."""

    def preview(self) -> np.ndarray:
        """A scene-linear contact sheet."""


@dataclass(frozen=True)
class Budget:
    """The whole run's length, resumed parts included. It ends at whichever limit comes first."""

    steps: int | None = None
    minutes: float | None = None

    def done(self, state: RunState) -> float:
        return min(1.0, max(state.step / (self.steps or math.inf), state.seconds / 60 / (self.minutes or math.inf)))


def make_optimiser(trainee: Trainee) -> torch.optim.Optimizer:
    return torch.optim.Adam(trainee.parameter_groups(), betas=(0.9, 0.99), eps=1e-12, fused=True)


def run(
    trainee: Trainee,
    optimiser: torch.optim.Optimizer,
    state: RunState,
    budget: Budget,
    folder: Path,
    progress: Progress,
    team: Team = ALONE,
    fixed_error: Callable[[], float] = lambda: 0.0,
    seal: Seal = UNSEALED,
    losses_of: Losses | None = None,
) -> None:
    """Train on from `state`, which is updated in place. SIGTERM or Ctrl-C takes effect after a checkpoint.

    `fixed_error` measures the model on frames that never change, to tell when it has diverged.
    `losses_of` stands in for the trainee's own `losses`.
    """
    peaks = [group["lr"] for group in optimiser.param_groups]
    losses_of = team.sharing(trainee.module, losses_of or trainee.losses)
    state.errors = state.errors or [fixed_error()]
    weight = sum(parameter.nbytes for parameter in trainee.module.parameters())
    saving = _Chore(_SAVING_SHARE, state, budget, team, cost=3 * weight / _SAVED_BYTES_A_SECOND)  # with Adam's moments
    showing = _Chore(_SHOWING_SHARE, state, budget, team)
    validation = state.history[-1].get("validation") if state.history else None
    totals = torch.zeros(())  # of each loss, since the last checkpoint
    started, heard, stop, counted_from = time.monotonic() - state.seconds, [0], 0.0, state.step
    with on_stop(heard.append), progress.task("train") as update:
        while (done := budget.done(state)) < 1 and not stop:
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"] = peak * _rate(done)
            # Each step draws from its own stream, so a resumed run needs no saved random state.
            losses = losses_of(np.random.default_rng([state.seed, state.step, team.rank]), done)
            terms = torch.stack(list(losses.values()))
            # On a CPU the grid sampler's backward pass indexes memory by a NaN. CUDA's does not, and asking a GPU
            # would leave it idle, so there a NaN is found before the next checkpoint.
            if terms.is_cpu:
                _require_sound(bool(terms.isfinite().all()), state, folder, team)
            optimiser.zero_grad()
            terms.sum().backward()
            optimiser.step()
            totals = totals + terms.detach()
            state.step += 1
            state.seconds, stop = team.largest(time.monotonic() - started, heard[-1])
            if stop:
                _require_sound(_is_learning(trainee, totals, state, fixed_error), state, folder, team)
                if team.leads:
                    save_checkpoint(folder, trainee.module, optimiser, state)
                    progress.note(f"saved a checkpoint at step {state.step}")
            elif saving.is_due():
                with saving.timed():
                    _require_sound(_is_learning(trainee, totals, state, fixed_error), state, folder, team)
                    if showing.is_due():
                        with showing.timed(), saving.paused():
                            validation = _show(trainee, folder, seal) if team.leads else None
                    means = dict(zip(losses, (totals / (state.step - counted_from)).tolist(), strict=True))
                    row = {"step": state.step, "seconds": round(state.seconds, 1), **means}
                    state.history.append(row if validation is None else row | {"validation": validation})
                    if team.leads:
                        save_checkpoint(folder, trainee.module, optimiser, state)
                        write_curves(folder, state.history)
                totals, counted_from = torch.zeros(()), state.step
            update(budget.done(state), f"step {state.step}" + (f", validation {validation:.4f}" if validation else ""))
        stop, *_ = team.largest(max(stop, heard[-1]))  # and nobody leaves before the leader has saved
    if stop:
        signal.raise_signal(int(stop))
        raise KeyboardInterrupt  # the caller's own handler let it pass, but the run is still unfinished


class _Chore:
    """Work between steps, which is put off while it would take more than its `share` of the time."""

    def __init__(self, share: float, state: RunState, budget: Budget, team: Team, cost: float = 0.0) -> None:
        self._share, self._state, self._budget, self._team, self._cost = share, state, budget, team, cost
        self._last = state.seconds, budget.done(state)

    def is_due(self) -> bool:
        done, waited = self._budget.done(self._state), self._state.seconds - self._last[0]
        wanted = done - self._last[1] >= 1 / _REPORTS and waited > max(_REPORT_SECONDS[0], self._cost / self._share)
        return wanted or done == 1 or waited > _REPORT_SECONDS[1]

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._last, self._cost = (self._state.seconds, self._budget.done(self._state)), -time.monotonic()
        yield
        self._cost, *_ = self._team.largest(self._cost + time.monotonic())

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._cost += time.monotonic()
        yield
        self._cost -= time.monotonic()


def _rate(done: float) -> float:
    return min(1, 0.1 + done / _WARM_UP) * (_FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * done)) / 2)


def _is_learning(trainee: Trainee, losses: Tensor, state: RunState, fixed_error: Callable[[], float]) -> bool:
    """Weights can be ruined and still finite: then the error is above where it began, and far above its best."""
    if not torch.stack([each.detach().sum() for each in (losses, *trainee.module.parameters())]).isfinite().all():
        return False
    state.errors.append(fixed_error())
    return state.errors[-1] <= max(state.errors[0], _SETBACK * min(state.errors[:-1]))


def _require_sound(sound: bool, state: RunState, folder: Path, team: Team) -> None:
    if team.largest(not sound)[0]:
        raise DivergedError(
            f"training diverged by step {state.step}; {folder} keeps its model and its last good checkpoint. "
            "Try another --seed"
        )


@torch.no_grad()
def _show(trainee: Trainee, folder: Path, seal: Seal) -> float | None:
    write_picture(folder / "preview.png", trainee.preview(), seal)
    return trainee.validate()
