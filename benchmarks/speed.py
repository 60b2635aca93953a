"""Print each speed target beside its anchor, and the time of every command. docs/speed.md has the method.

python benchmarks/speed.py FOOTAGE --work WORK [--rows NAME...] [--full]
"""

import argparse
import compileall
import importlib
import importlib.util
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import Bench, Row
from speed_commands import Timing

from faceswap3d.cli.environment import prepare_libraries

# Each is `module:function`, and takes a Bench. It returns Rows for the first table, or Timings for the second.
ROWS = {
    "renderer": "speed_training:renderer",
    "step": "speed_training:final_step",
    "draft": "speed_training:draft_scores",
    "new_shot": "speed_tracking:new_shot",
    "prep": "speed_tracking:performer",
    "help": "speed_commands:help_pages",
    "frame": "speed_frames:tracked_frame",
    "4k": "speed_frames:tracked_4k",
    "edit": "speed_frames:one_frame_edit",
    "scaling": "speed_commands:ten_times",
    "commands": "speed_commands:by_command",
    "functions": "speed_commands:by_function",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("footage", type=Path, help="the folder that holds grid/ and tracking/")
    parser.add_argument("--work", type=Path, required=True, help="keeps the plates, small models and a log")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="NAME", help=", ".join(ROWS))
    parser.add_argument("--full", action="store_true", help="every command on every plate: hours, and 200 GB")
    parser.add_argument("--tiny", action="store_true", help="a few frames and steps, only to see that it runs")
    parser.add_argument("--judge", type=Path, help="the likeness scorer, for the draft's row")
    parser.add_argument("--python", help="the interpreter of the scorer's own environment")
    parser.add_argument("--redner", metavar="PYTHON", help="an interpreter that has redner")
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    _as_installed()
    if not options.tiny:
        os.environ.pop("OMP_NUM_THREADS", None)
    results, failed = [], []
    for name in options.rows:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(dir=work) as temporary:
            bench = Bench(options.footage.resolve(), work, Path(temporary), options)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                try:
                    results += process.submit(_measure, ROWS[name], bench).result()
                except Exception as error:
                    failed.append(f"{name}: {error!r}")
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    _print_targets([each for each in results if isinstance(each, Row)])
    _print_timings([each for each in results if isinstance(each, Timing)])
    if failed:
        raise SystemExit("\n".join([f"these failed; see {work / 'log.txt'}", *failed]))


def _as_installed() -> None:
    """With bytecode, as pip leaves a package."""
    compileall.compile_dir(Path(importlib.util.find_spec("faceswap3d").origin).parent, quiet=1)


def _measure(row: str, bench: Bench) -> list[Row | Timing]:
    with (bench.kept / "log.txt").open("a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    prepare_libraries()  # as the command does
    module, function = row.split(":")
    results = getattr(importlib.import_module(module), function)(bench)
    print(*results, sep="\n", file=sys.stderr)
    return results


def _print_targets(rows: Sequence[Row]) -> None:
    met = {True: "yes", False: "no", None: ""}
    _print_table(
        ("", "Figure", "Anchor", "Ratio", "Target", "Met"),
        [(r.what, r.figure, r.anchor, "" if r.ratio is None else f"{r.ratio:.3g}", r.target, met[r.met]) for r in rows],
    )


def _print_timings(timings: Sequence[Timing]) -> None:
    """A column for each plate. A cell has the command's seconds and, in brackets, its Python function's."""
    for some in ([each for each in timings if each.plate], [each for each in timings if not each.plate]):
        steps, plates = dict.fromkeys(each.step for each in some), dict.fromkeys(each.plate for each in some)
        cells = {step: dict.fromkeys(plates, "") for step in steps}
        for each in some:
            cells[each.step][each.plate] += f" ({each.seconds:.2f})" if each.function else f" {each.seconds:.1f}"
        lines = [(step, *map(str.strip, line.values())) for step, line in cells.items()]
        _print_table(("", *(plate or "Seconds" for plate in plates)), lines)


def _print_table(head: Sequence[str], lines: Sequence[Iterable[str]]) -> None:
    if lines:
        print(f"| {' | '.join(head)} |", "|---" * len(head) + "|", sep="\n")
        print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
