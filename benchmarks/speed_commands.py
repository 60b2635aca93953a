"""The rows of speed.py that time whole commands: --help, a shot ten times as long, and every command on every plate."""

import functools
import itertools
import shutil
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import LONG, MOVIES, RATE, SHORT, SIZES, Bench, Row
from commands import EXAMPLES, faceswap3d

EDITS = {"tattoo": f"{EXAMPLES / 'tattoo.png'},at=left-cheek", "shape": "nose=1", "light": "40,20,0.5"}
STEPS = {"comb": 20, "crossswap": 4}
_NAMES = {"1080p": "1080p", "4k": "4K", "prores": "ProRes", "h264": "H.264", "exr": "EXR"}
_ON_EVERY_PLATE = ("prep", "swap", "edit", "layers")


@dataclass(frozen=True)
class Timing:
    step: str
    plate: str  # empty for a step that has none
    seconds: float
    function: bool


@dataclass(frozen=True)
class Step:
    key: str  # also names its function in speed_functions.py
    label: str
    words: tuple[object, ...]


@dataclass(frozen=True)
class Job:
    """Steps that follow one another in one project."""

    name: str
    project: Path
    plate: Path
    occluded: Path | None
    folder: Path

    def output(self, key: str) -> Path:
        return self.folder / key / ("layers.####.exr" if key == "layers" else self.plate.name)


def help_pages(bench: Bench) -> list[Row]:
    from faceswap3d.cli.app import COMMANDS

    pages = [("--help",), *((command.__name__, "--help") for command in COMMANDS)]
    times = [statistics.median(faceswap3d(*words).seconds for _ in range(1 if bench.tiny else 5)) for words in pages]
    figure = f"{times[0]:.2f} s; {max(times[1:]):.2f} s"
    return [Row("`--help`; the slowest command's", figure, target="<= 0.3 s", met=max(times) <= 0.3)]


def ten_times(bench: Bench) -> list[Row]:
    """A swap of a new 1080p H.264 shot, of 12 seconds and of 2 minutes."""
    frames = bench.count(LONG // 10)
    plates = [bench.plate("1080p", "h264", count) for count in (bench.count(SHORT), frames, 10 * frames)]
    _, short, long = (  # the first fills the caches of compiled kernels
        faceswap3d("swap", plate, "--project", bench.project(), "-o", bench.scratch() / plate.name) for plate in plates
    )
    slower, larger = long.seconds / short.seconds, long.peak_gb / short.peak_gb
    what = f"`swap` of {10 * frames:,} new frames of 1080p H.264"
    return [
        Row(what, f"{long.seconds:.0f} s", f"A tenth: {short.seconds:.1f} s", slower, "<= 10.5", slower <= 10.5),
        Row("Its memory", f"{long.peak_gb:.2f} GB", f"{short.peak_gb:.2f} GB", larger, "<= 1.1", larger <= 1.1),
    ]


def by_command(bench: Bench) -> list[Timing]:
    timings = []
    for job, step in _schedule(bench, function=False):
        project = () if step.key == "weights" else ("--project", job.project)
        timings.append(Timing(step.label, job.name, faceswap3d(*step.words, *project).seconds, function=False))
    return timings


def by_function(bench: Bench) -> list[Timing]:
    """In one process, with the imports done and one workspace for each plate, as in a pipeline's own script."""
    from speed_functions import functions

    timings, functions_of = [], functools.lru_cache(1)(functions)
    for job, step in _schedule(bench, function=True):
        call, started = functions_of(job)[step.key], time.monotonic()
        call()
        timings.append(Timing(step.label, job.name, time.monotonic() - started, function=True))
    return timings


def _schedule(bench: Bench, function: bool) -> Iterator[tuple[Job, Step]]:
    """Without --full, only the first plate has every step and the functions, and no plate is long."""
    full = bench.options.full
    kinds, lengths = ((*MOVIES, "exr"), (SHORT, LONG)) if full else (("prores", "exr"), (SHORT,))
    for index, (length, size, kind) in enumerate(itertools.product(lengths, SIZES, kinds)):
        whole = full or index == 0
        if function and not whole:
            break
        name = f"{_NAMES[size]} {_NAMES[kind]}" + f", {length // RATE} s" * full
        frames = bench.count(length)
        occluded = bench.plate(size, kind, frames, occluded=True) if whole else None
        job = Job(name, bench.project(), bench.plate(size, kind, frames), occluded, bench.scratch())
        for step in _on_a_plate(job):
            if whole or step.key in _ON_EVERY_PLATE:
                yield job, step
                if step.key != "swap":  # which `verify` reads
                    shutil.rmtree(job.folder, ignore_errors=True)
        shutil.rmtree(job.project)
    job = Job("", bench.project(), bench.plate(frames=bench.count(SHORT)), None, bench.scratch())
    yield from ((job, step) for step in _on_a_project(job))


def _on_a_plate(job: Job) -> list[Step]:
    plate, out, folder = job.plate, job.output, job.folder
    edits = [f"--{kind}={text}" for kind, text in EDITS.items()]
    return [
        Step("prep", "`prep SHOT`", ("prep", plate)),
        Step("swap", "`swap`, tracked", ("swap", plate, "-o", out("swap"))),
        Step("verify", "`verify`", ("verify", out("swap"))),
        Step("blend", "`blend`", ("blend", plate, "--feather=2", "-o", out("blend"))),
        Step("layers", "`blend --layers`", ("blend", plate, "--layers", "-o", out("layers"))),
        Step("report_shot", "`report SHOT`", ("report", plate)),
        Step("usd", "`export` to USD", ("export", plate, "-o", folder / "face.usdc")),
        Step("nuke", "`export` to Nuke, with its layers", ("export", plate, "-o", folder / "comp.nk")),
        Step("edit", "`edit`: tattoo, shape, light", ("edit", plate, *edits, "-o", out("edit"))),
        Step("job", "`job`", ("job", plate, "--farm=slurm", "-o", folder / "job.sh", "--to", out("job"))),
        Step("prep_occluded", "`prep SHOT`, occluded", ("prep", job.occluded)),
        Step("swap_occluded", "`swap`, tracked and occluded", ("swap", job.occluded, "-o", out("occluded"))),
    ]


def _on_a_project(job: Job) -> list[Step]:
    train, cross = ("train", "actor", "double", "--restart", "--steps"), "--method=crossswap"
    return [
        Step("weights", "`weights`, once downloaded", ("weights",)),
        Step("prep_performer", "`prep --as`, 1080p ProRes", ("prep", job.plate, "--as=third", "--consent=GRID")),
        Step("train", f"`train`, {STEPS['comb']} steps", (*train, STEPS["comb"])),
        Step("train_crossswap", f"`train {cross}`, {STEPS['crossswap']} steps", (*train, STEPS["crossswap"], cross)),
        Step("temp", f"`swap {cross}`, new 1080p ProRes", ("swap", job.plate, cross, "-o", job.output("temp"))),
        Step("report", "`report`", ("report",)),
        Step("report_performer", "`report NAME`", ("report", "actor")),
        Step("report_model", "`report MODEL`", ("report", "actor+double.draft")),
        Step("obj", "`export NAME`", ("export", "actor", "-o", job.folder / "actor.obj")),
        Step("forget", "`forget`", ("forget", "actor")),
    ]
