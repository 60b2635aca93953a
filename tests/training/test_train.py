"""Real training runs, a few steps long."""

import csv
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import torch
from command import RESOURCE, made, refusal, run
from footage import ACTOR, FAR, face_difference, pixels, portrait
from media import plates
from safetensors.numpy import load_file

from faceswap3d.comb.dataset import Dataset
from faceswap3d.comb.presets import PRESETS
from faceswap3d.errors import DivergedError
from faceswap3d.progress import Progress
from faceswap3d.stages.train import TrainSettings, train
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import locked

PAPER_TERMS = {"reconstruction", "silhouette", "laplacian", "delta_zero", "delta_tracked"}


@pytest.fixture
def stills(empty, still):
    """The two performers, from one picture each."""
    run("prep", plates.image(still.with_name("actor.png"), portrait(ACTOR)), "--as actor --consent signed")
    run("prep", still, "--as double")


@pytest.fixture
def every_step(monkeypatch):
    """Validate and checkpoint after each step, as a long run does every few minutes."""
    monkeypatch.setattr("faceswap3d.training.loop._REPORT_SECONDS", (0, 0))


def history(folder):
    with (folder / "losses.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def same_weights(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def test_a_run_leaves_validation_curves_and_a_preview_and_learns(project):
    (folder,) = project.glob("models/*")
    last = history(folder)[-1]
    assert last["step"] == 30 and last.keys() > PAPER_TERMS
    assert all(cv2.imread(folder / name).std() > 10 for name in ("preview.png", "losses.png"))
    assert 0 < last["validation"] < 0.9 * history(made("train actor double --steps 1 --restart"))[-1]["validation"]


def test_held_out_frames_are_never_trained_on(untrained, workspace):
    clips = Performer.load(workspace.project, "actor").open_clips(workspace.project)
    dataset = Dataset(clips, PRESETS["draft"].architecture, 224, torch.device("cpu"))
    assert len(dataset.held_out)
    assert set(dataset.draw(np.random.default_rng(0), 5000)) == set(range(64)) - set(dataset.held_out)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains_and_swaps(stills, still, preset):
    folder = made("train actor double --steps 3 --preset", preset)
    last = history(folder)[-1]
    assert np.isfinite(list(last.values())).all()
    assert (last.keys() - {"step", "seconds"} == PAPER_TERMS) == (preset == "paper")
    checkpoint = load_file(folder / "checkpoint.safetensors")
    # Every layer and image gets gradients. Some single colours, such as a shut eye's, need footage that shows them.
    moments = {name: value for name, value in checkpoint.items() if name.endswith("/exp_avg") and value.ndim > 1}
    assert moments and not [name for name, value in moments.items() if not value.any()]
    output = made("swap", still)
    assert "face tracked in 1 of 1" in run("prep", output).stdout
    swapped = pixels(output)[0]
    assert face_difference(swapped, portrait()) > 6
    assert np.array_equal(swapped[FAR], portrait()[FAR])


def test_three_performers_share_a_model_and_keep_their_own_faces(stills, still):
    run("prep", still, "--as twin --consent signed")
    run("train actor twin double --steps 3")
    actor, twin = (face_difference(pixels(made("swap", still, flag)), portrait()) for flag in ("", "--source twin"))
    assert 0 < twin < 0.7 * actor


def test_a_resumed_run_equals_an_uninterrupted_one(stills, empty, every_step):
    class Interrupting(Progress):
        @contextmanager
        def task(self, label):
            def update(done, detail):
                if done >= 0.5:
                    raise KeyboardInterrupt

            yield update

    folder = made("train actor double --steps 4")
    whole = load_file(folder / "model.safetensors")
    with pytest.raises(KeyboardInterrupt):
        train(Workspace(empty, progress=Interrupting()), ["actor", "double"], TrainSettings(steps=4, restart=True))
    assert "resumes: 2 steps" in run("train actor double --steps 4").stderr
    assert same_weights(load_file(folder / "model.safetensors"), whole)
    assert [row["step"] for row in history(folder)] == [1, 2, 3, 4]
    assert "starts afresh" in run("train actor double --steps 4 --seed 1").stderr
    assert not same_weights(load_file(folder / "model.safetensors"), whole)


def test_a_finished_run_is_kept_and_a_longer_one_goes_on(project):
    (folder,) = project.glob("models/*")
    model = Model.open(folder)
    assert "already trained" in run("train actor double --steps 30").stderr
    assert Model.open(folder) == model
    assert "already trained" in run("train actor double --minutes 1e-6").stderr
    assert [row["step"] for row in history(made("train actor double --steps 31"))][-2:] == [30, 31]


def test_a_run_that_diverges_keeps_its_last_checkpoint(project, workspace, monkeypatch):
    (checkpoint,) = project.glob("models/*/checkpoint.safetensors")
    before = checkpoint.read_bytes()
    monkeypatch.setattr("faceswap3d.comb.losses.laplacian", lambda geometry, tracked: geometry.mean() * np.nan)
    with pytest.raises(DivergedError, match="diverged"):
        train(workspace, ["actor", "double"], TrainSettings(steps=33))
    assert checkpoint.read_bytes() == before


def test_two_runs_cannot_share_a_model(project):
    with locked(next(project.glob("models/*"))):
        assert "another process" in refusal(RESOURCE, "train actor double --steps 31")


def test_a_fresh_short_run_keeps_the_longer_model_that_it_replaces(project):
    folder = project / "models" / "actor+double.draft"
    before = (folder / "model.safetensors").read_bytes()
    train(Workspace(project), ["actor", "double"], TrainSettings(steps=1, seed=5))
    assert (folder / "model-replaced.safetensors").read_bytes() == before != (folder / "model.safetensors").read_bytes()
