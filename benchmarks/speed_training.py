"""The rows of speed.py for training: the renderer, a `final` step, and what a draft reaches in two minutes."""

import statistics
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np
import torch
from bench import Bench, Row
from commands import faceswap3d
from grid import NO_MATCHING, SWAPS, judged, prepare
from renderer import ROUNDS, STEPS_A_ROUND, Redner, Scene, time_calls
from torch.utils.flop_counter import FlopCounterMode

from faceswap3d.comb.assembly import assemble
from faceswap3d.render import select_renderer
from faceswap3d.stages.train import step_on_cpu
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import Project
from faceswap3d.training.loop import make_optimiser
from faceswap3d.training.method import Request

_CPU = torch.device("cpu")
_DRAFT_MINUTES = 2
_DRAFT_SCORES = {
    "found": (1, 1),
    "retrieval": (1, 1),
    "to_source": (0, 0.33),
    "mouth_r": (0.94, 1),
    "mouth_gain": (0.8, 1.2),
    "eyes_r": (0.75, 1),
    "flicker": (0, 1),
    "detail": (0.85, np.inf),
}


def renderer(bench: Bench) -> list[Row]:
    """The sides take turns, so that a noisy machine slows each."""
    scene, one, two, theirs = Scene(select_renderer("cpu", _CPU), _CPU, 128, 512, 512, 1), [], [], []
    with ExitStack() as stack:
        redner = bench.options.redner and Redner(Path(bench.options.redner), scene, stack)
        for _ in range(bench.count(ROUNDS)):
            theirs += [redner.step()] if redner else []
            one += time_calls(scene.step, bench.count(STEPS_A_ROUND), 1)
            two += time_calls(scene.step, bench.count(STEPS_A_ROUND), 2)
    alone, shared, what = statistics.median(one), statistics.median(two), "Renderer, forward and backward, 512 px"
    rows = [
        Row(f"{what}, two threads", _ms(shared), f"one, {_ms(alone)}", alone / shared, ">= 1.7", alone >= 1.7 * shared)
    ]
    if theirs:
        ratio = (anchor := statistics.median(theirs)) / alone
        rows.insert(0, Row(f"{what}, one thread", _ms(alone), f"redner {_ms(anchor)}", ratio, ">= 100", ratio >= 100))
    return rows


def final_step(bench: Bench) -> list[Row]:
    """Beside the time that its FLOPs would take at the rate of a large convolution, forward and backward."""
    project = Project(bench.project("final"))
    cast = {name: Performer.load(project, name).open_clips(project) for name in ("actor", "double")}
    run, seeds = assemble(Request(cast, "final", None, _CPU, select_renderer("cpu", _CPU))), count()
    run.initialise([])
    losses, optimiser = step_on_cpu(run.trainee), make_optimiser(run.trainee)

    def step() -> None:
        optimiser.zero_grad()
        torch.stack(list(losses(np.random.default_rng(next(seeds)), 0.5).values())).sum().backward()
        optimiser.step()

    images, weights = (
        torch.randn(shape).contiguous(memory_format=torch.channels_last).requires_grad_()
        for shape in ((4, 64, 64, 64), (64, 64, 3, 3))
    )

    def convolve() -> None:
        torch.autograd.grad(torch.conv2d(images, weights, padding=1), (images, weights), images)

    time_calls(step, bench.count(100), 1)  # until most frames are prepared, as they are for nearly all of a run
    share, rows = _flops(step) / _flops(convolve), []
    for threads, name in ((1, "one thread"), (2, "two threads")):
        ours, ideal = (statistics.median(time_calls(each, bench.count(30), threads)) for each in (step, convolve))
        ratio, anchor = ours / (ideal * share), f"its FLOPs, {_ms(ideal * share)}"
        rows.append(Row(f"A `final` training step, {name}", _ms(ours), anchor, ratio, "<= 2", ratio <= 2))
    return rows


def draft_scores(bench: Bench) -> list[Row]:
    if not bench.options.judge:
        return []
    footage, project, rows = bench.footage / "grid", bench.scratch() / "project", []
    prepare(footage, project)
    faceswap3d("train", "s04", "s01", "--minutes", 0.1 if bench.tiny else _DRAFT_MINUTES, "--project", project)
    arguments = Namespace(footage=footage, project=project, scorer=bench.options.judge, python=bench.options.python)
    for source, pattern in SWAPS[:2]:
        scores = judged(arguments, source, pattern, NO_MATCHING)
        missed = [name for name, (low, high) in _DRAFT_SCORES.items() if not low <= scores[name] <= high]
        figure = ", ".join(f"{name} {scores[name]:g}" for name in dict.fromkeys(["to_source", "mouth_r", *missed]))
        what = f"A draft after {_DRAFT_MINUTES} minutes, {source} on {pattern[:3]}"
        rows.append(Row(what, figure, target="All eight draft scores", met=not missed))
    return rows


def _flops(work: Callable[[], None]) -> int:
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def _ms(seconds: float) -> str:
    return f"{1e3 * seconds:,.{int(seconds < 0.1)}f} ms"
