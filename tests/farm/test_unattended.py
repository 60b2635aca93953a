"""Logs, threads, exit codes and homes, as a scheduler meets them."""

import json
import os
import re
import signal
from pathlib import Path
from unittest import mock

import cv2
import OpenImageIO as oiio
import pytest
import torch
from command import INPUT, RESOURCE, USAGE, attempt, made, refusal, run

from faceswap3d.cli import environment


def test_each_scheduler_gets_the_lines_that_it_reads(project, movie):
    events = [json.loads(line) for line in run("swap", movie, "--progress json").stderr.splitlines()]
    assert [event["done"] for event in events if event.get("task") == "swap pan"] == [0.25, 0.5, 0.75, 1]
    assert any("source actor" in event.get("message", "") for event in events)
    deadline = run("swap", movie, "--progress deadline -o a.mkv").stdout
    assert re.findall(r"^Progress: (\d+)%$", deadline, re.MULTILINE) == ["25", "50", "75", "100"]
    *lines, path = run("swap", movie, "--progress openjd -o b.mkv").stdout.splitlines()
    assert path == "b.mkv" and lines[-1] == "openjd_progress: 100.0"
    assert all(re.match("openjd_(status|progress): ", line) for line in lines)


def test_a_failure_is_reported_in_the_schedulers_style(empty):
    error = json.loads(attempt("swap absent.mov --progress json").stderr)
    assert (error["event"], error["exit_code"]) == ("error", INPUT) and "absent.mov" in error["message"]
    result = attempt("swap", Path("a\nopenjd_env: X=1.mov"), "--progress openjd")
    assert result.stdout.startswith("openjd_fail: ") and result.stdout.count("\n") == 1
    assert json.loads(attempt("swap absent.mov --threads 0 --progress json").stderr)["exit_code"] == USAGE
    assert "--bands" in refusal(USAGE, "swap absent.mov --band 2")
    assert "--progress takes" in refusal(USAGE, "swap absent.mov --progress fancy")
    assert "--directory nowhere" in refusal(INPUT, "swap absent.mov --directory nowhere")


@pytest.mark.parametrize(
    "fault", [MemoryError(), torch.OutOfMemoryError("CUDA out of memory.\nMore"), OSError(116, "Stale file handle")]
)
def test_a_fault_of_the_machine_is_worth_a_retry(empty, fault):
    with mock.patch("faceswap3d.stages.swap.swap", side_effect=fault):
        refusal(RESOURCE, "swap shot.mov")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_swap_leaves_no_part_of_a_movie(project, movie, stop):
    with mock.patch("faceswap3d.media.Output.write", side_effect=lambda frame: signal.raise_signal(stop)):
        assert f"stopped by {stop.name}" in refusal(128 + stop, "swap", movie)
    assert sorted(file.name for file in movie.parent.iterdir()) == ["pan.mkv", "project"]


def test_threads_caps_each_library(project, still):
    made("swap", still, "--threads 3")
    assert torch.get_num_threads() == cv2.getNumThreads() == oiio.get_int_attribute("exr_threads") == 3
    assert os.environ["PXR_WORK_THREAD_LIMIT"] == "3" and os.environ["OPENBLAS_NUM_THREADS"] == "1"


@pytest.mark.parametrize(
    ("variables", "threads"),
    [({}, 6), ({"OMP_NUM_THREADS": "2"}, 2), ({"OMP_NUM_THREADS": "64"}, 6), ({"LOCAL_WORLD_SIZE": "4"}, 1)],
)
def test_threads_default_to_the_cpu_affinity(variables, threads):
    with mock.patch.dict(os.environ, variables, clear=True), mock.patch("os.sched_getaffinity", lambda _: range(6)):
        assert environment.limit_threads(None) == threads


def test_with_nowhere_else_to_write_kernels_go_to_a_folder_that_nobody_else_can_change(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(environment, "_can_write", lambda folder: False)

    def cache():
        os.environ.pop("NUMBA_CACHE_DIR", None)
        environment.prepare_libraries()
        return Path(os.environ["NUMBA_CACHE_DIR"]).parent

    first = cache()
    assert cache() == first and first.parent == tmp_path and not first.stat().st_mode & 0o077
    first.chmod(0o777)
    assert cache() != first
