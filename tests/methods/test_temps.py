"""CrossSwap through the commands. Its networks are tiny, so these test the product round them."""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from command import INPUT, USAGE, made, refusal, run
from footage import ACTOR, FAR, blank, face_difference, lossless, pixels, portrait
from media import plates
from methods.networks import arcface

from faceswap3d.composite.multiband import composite
from faceswap3d.composite.painter import Painter
from faceswap3d.media import open_footage
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.stages.pasting import Paster
from faceswap3d.stages.reference import _frames
from faceswap3d.stages.shots import prep_shot
from faceswap3d.stages.stills import prep_stills
from faceswap3d.store.model import Model, find_model
from faceswap3d.store.project import Project
from faceswap3d.store.records import load_record, save_record
from faceswap3d.training.team import ALONE

pytestmark = pytest.mark.usefixtures("temps")
TRAIN = "train --method crossswap --steps 1"
MODEL = "actor+double.crossswap-draft"
WITHDRAWN = 'production = "Night Train"\nuse = "feature"\nexpires = "never"\nwithdrawn = true\n'


def shown(*arguments):
    return pixels(made(*arguments).absolute())


def withdraw(name):
    Path("withdrawn.toml").write_text(WITHDRAWN)
    run("prep --consent withdrawn.toml --as", name)


def test_a_swap_changes_only_the_face_and_is_signed_and_edits_without_a_mesh_work(still):
    output = made("swap", still)
    swapped = pixels(output)[0]
    assert np.array_equal(swapped[FAR], portrait()[FAR]) and face_difference(swapped, portrait()) > 4
    assert MODEL in run("verify", output).stdout
    assert np.array_equal(shown("blend", still, "-o again.png")[0], swapped)
    kept = shown("edit", still, "--keep eyes,mouth")[0]
    assert 0 < (kept != swapped).any(-1).mean() < 0.5 * (swapped != portrait()).any(-1).mean()
    assert face_difference(shown("edit", still, "--clear --strength 0")[0], portrait()) < 0.5
    run("blend", still, "--layers -o layers.exr")
    assert b"matte_face.alpha" in plates.exr_header(Path("layers.exr").absolute())["channels"]


@pytest.mark.parametrize("gain", [0.02, 30])
def test_a_crop_that_is_pasted_back_unchanged_leaves_no_seam_at_any_exposure(workspace, still, gain):
    shot, picture = prep_shot(workspace, still), gain * plates.converted(portrait(), "lin_rec709")
    footage = open_footage(plates.image(Path("hot.exr").absolute(), picture, "float"), "lin_rec709")
    occluders = Occluders(shot.track, shot.appearance, workspace.matte_network)
    paster = Paster(footage, shot.track, occluders, Painter(workspace.renderer, workspace.device))
    look = paster.look(footage.first_frame(footage.numbers))
    element = paster.element(look, look.crop)
    plate = look.frame.linear(element.box)
    error = np.abs(composite(plate, element, 1, 0).picture / plate - 1)[element.matte > 0]
    assert len(error) > 3000 and error.mean() < 0.03


def test_what_needs_a_mesh_is_refused_before_any_work(temps, still):
    fresh = plates.image(Path("fresh.png"), portrait()[:, ::-1].copy())
    before = sorted(temps.rglob("*"))
    for command in (
        f"swap {fresh} --scale 1.1,1,1",
        f"edit {fresh} --light 40,10,1",
        f"edit {fresh} --export-texture skin.png",
        f"job {fresh} --farm slurm -o job.sh --expression 0.5",
        f"export {fresh} -o face.obj",
        "export actor -o face.obj",
    ):
        assert "needs a learned mesh" in refusal(USAGE, command)
    assert sorted(temps.rglob("*")) == before
    (next(temps.glob("shots/*")) / "edits.toml").write_text('[[edit]]\nkind = "scale"\nby = [1.1, 1, 1]\n')
    assert "--remove scale" in refusal(USAGE, "swap", still)


def test_anyone_who_consents_is_a_source_from_the_still_that_is_named(temps, still):
    weights = (temps / "models" / MODEL / "model.safetensors").read_bytes()
    assert "no consent" in refusal(USAGE, "swap", still, "--source double")
    usual = shown("swap", still)[0]
    own = shown("swap", still, "--method crossswap --consent signed --source", still)[0]
    assert face_difference(own, portrait()) < 0.7 * face_difference(usual, portrait())
    run("prep", still, "--as actor")
    assert face_difference(shown("swap", still, "--reference still.png")[0], own) < 1
    assert "reference for actor is still:0" in run("edit", still, "--strength 0.9").stderr
    assert "reference for actor is actor:0" in run("edit", still, "--reference actor:0").stderr
    assert "actor:0, still:0" in refusal(USAGE, "swap", still, "--reference stranger.png")
    (newcomer,) = (path.name for path in temps.glob("performers/still-*"))
    run("swap", still, "--source", newcomer)
    withdraw(newcomer)
    assert "withdrawn" in refusal(USAGE, "blend", still)
    run("forget", newcomer)
    assert not list(temps.glob("shots/*/take"))
    assert (temps / "models" / MODEL / "model.safetensors").read_bytes() == weights


@pytest.mark.parametrize(
    ("asked", "files", "frames"),
    [
        ("take3.mov", ["take3.mov", "take3_matte.mov"], [1, 2, 3]),
        ("ana.0002.exr", ["ana.0001.exr", "ana.0002.exr"], [2]),
        ("ana.-001.exr", ["ana.-001.exr", "ana.0000.exr"], [-1]),
    ],
)
def test_a_number_in_a_references_name_is_a_frame_only_in_a_sequence(asked, files, frames):
    assert _frames(asked, "clip", files, [1, 2, 3]) == frames


def test_method_picks_between_models_and_a_job_names_the_one_picked(temps, still):
    assert "no comb model" in refusal(USAGE, "swap", still, "--method comb")
    assert "comb or crossswap" in refusal(USAGE, "swap", still, "--method other")
    assert "go with --method crossswap" in refusal(USAGE, "train actor double --stills .")
    assert "power of two" in refusal(USAGE, TRAIN, "actor double --size 200")
    model = Model.open(temps / "models" / MODEL)
    replace(model, folder=temps / "models/x", method="comb", any_source=False, finished="0").save({})
    for source in (None, "actor"):  # although the temp model is newer
        assert find_model(Project(temps), None, source).method == "comb"
    assert "--reference goes with" in refusal(USAGE, "swap", still, "--reference actor")
    job = made("job", still, "--method crossswap --reference actor:0 --farm openjd -o job.yaml").read_text()
    assert f"--model={MODEL}" in job and "--reference=actor:0" in job


def test_chunks_give_the_frames_of_one_run(temps):
    movie = lossless(Path("pan.mkv").absolute(), [np.roll(portrait(), shift, 1) for shift in range(2)])
    whole = shown("swap", movie, "-o whole.mkv")
    shutil.rmtree(next(temps.glob("shots/pan-*/take")))
    for frame in (1, 0):
        run("swap", movie, f"--chunk --frames {frame}")
    assert np.array_equal(shown("blend", movie), whole)


def test_an_identity_model_travels_inside_the_model_with_its_hash(temps, still):
    (file := Path("ours.onnx")).write_bytes(contents := arcface().SerializeToString())
    assert "starts afresh" in run(TRAIN, "actor double --identity-model", file).stderr
    assert "resumes: 1 steps" in run(TRAIN, "actor double --steps 2 --identity-model", file).stderr
    file.unlink()
    model = Model.open(temps / "models" / MODEL)
    assert model.design["identity_sha256"] == hashlib.sha256(contents).hexdigest()
    assert face_difference(shown("swap", still)[0], portrait()) > 4
    assert "ours.onnx" in refusal(INPUT, TRAIN, "actor double --identity-model", file)
    assert "2 steps are kept" in run(TRAIN, "actor double").stderr  # the flag is forgotten
    (model.folder / "checkpoint-replaced.safetensors").replace(model.folder / "checkpoint.safetensors")
    file.write_bytes(contents)
    assert "that long: 2 steps" in run(TRAIN, "actor double --identity-model", file).stderr


@pytest.mark.parametrize(
    "change", [{"identity_sha256": "0" * 64}, {"widths": [2**20] * 2}, {"image_size": 2**20}, {"window": "4"}]
)
def test_a_model_that_is_not_what_it_claims_is_refused_by_name(temps, still, change):
    path = temps / "models" / MODEL / "model.safetensors"
    manifest, arrays = load_record(path, "model")
    save_record(path, "model", manifest | {"design": manifest["design"] | change}, arrays)
    assert str(path) in refusal(INPUT, "swap", still)


def test_a_grown_cast_starts_from_the_earlier_model_and_is_bound_by_its_people(temps, still):
    shutil.copytree(temps / "performers/double", temps / "performers/second")
    result = run(TRAIN, "actor second")
    assert f"reusing the networks from {MODEL}" in result.stderr and "also learned from double" in result.stderr
    earlier, grown = Model.open(temps / "models" / MODEL), Model.open(Path(result.stdout.strip()))
    assert grown.origins == [f"{MODEL} {earlier.key}"] and list(grown.consent) == ["actor", "second", "double"]
    before, after = earlier.weights(), grown.weights()
    assert max(np.abs(after[name] - before[name]).max() for name in after if name.startswith("network.")) < 0.01
    assert "resumes" in run(TRAIN, "actor second --steps 2").stderr
    unfinished = shutil.copytree(grown.folder, temps / "models/long.draft", ignore=shutil.ignore_patterns("model*"))
    for name in ("double", "second"):
        doomed = run("forget --dry-run", name).stdout
        assert f"would remove {grown.folder}" in doomed and f"would remove {unfinished}" in doomed
    withdraw("double")
    assert "double's consent" in refusal(USAGE, "swap", still, "--model", grown.folder.name)
    assert "double's consent" in refusal(USAGE, TRAIN, "actor second --steps 3")
    assert "reusing" not in run(TRAIN, "actor second --restart").stderr and not Model.open(grown.folder).origins
    shutil.rmtree(grown.folder)
    assert f"nothing is reused from {MODEL}" in run(TRAIN, "actor second").stderr


def test_a_folder_of_stills_is_sifted_once_and_its_people_are_never_sources(temps, still):
    pictures = {
        "ann/1.png": portrait(ACTOR),
        "ann/soft.png": cv2.GaussianBlur(portrait(ACTOR), (0, 0), 2.5),
        "ann/two.png": np.hstack([portrait(ACTOR), portrait()]),
        "bob/1.png": portrait(),
        "bob/2.png": np.pad(portrait()[:, ::-1], ((40, 0), (0, 90), (0, 0)), "edge"),
        "wall/1.png": blank(),
        "double/1.png": portrait(),
    }
    for name, picture in pictures.items():
        Path("crowd", name).parent.mkdir(parents=True, exist_ok=True)
        plates.image(Path("crowd", name), picture)
    Path("crowd/bob/cut.jpg").write_bytes(b"\xff\xd8")
    command = f"{TRAIN} actor double --stills crowd"
    assert "needs --consent" in refusal(USAGE, command)
    notes = run(command, "--consent licence-12").stderr
    assert "left out double" in notes and "3 pictures of 2 people" in notes
    assert "1 blurred or too small, 1 unreadable, 1 with no face, 1 with several faces" in notes
    (crops,) = temps.glob("stills/*/bob/*/crops.npy")
    first, second = np.load(crops).astype(float)
    assert np.abs(first - second[:, ::-1])[64:192, 64:192, :4].mean() < 20  # one framing, whatever the picture's shape
    written = crops.stat().st_mtime_ns
    assert "already trained" in run(command).stderr and crops.stat().st_mtime_ns == written
    assert "needs --consent" in refusal(USAGE, TRAIN, "actor double --stills", shutil.copytree("crowd", "other/crowd"))
    assert "any subfolder double" in run("forget --dry-run double").stderr
    records = {each["name"]: each["consent"] for each in json.loads(run("report --json").stdout)["performers"]}
    assert records["stills-crowd"]["summary"] == "licence-12"
    assert "neither footage nor" in refusal(USAGE, "swap", still, "--source bob")
    assert "no footage" in refusal(USAGE, "swap", still, "--source stills-crowd")
    withdraw("stills-crowd")
    assert "stills-crowd's consent" in refusal(USAGE, "swap", still)
    run("forget bob")
    assert not crops.parents[1].exists() and not list(temps.glob("models/*")) and list(temps.glob("stills/*/ann"))
    run("forget stills-crowd")
    assert not list(temps.glob("stills/*"))


def test_stills_prepared_at_another_size_leave_a_running_training_its_own(workspace):
    Path("crowd/ann").mkdir(parents=True)
    plates.image(Path("crowd/ann/1.png"), portrait(ACTOR))
    small, large = (prep_stills(workspace, Path("crowd"), "stills-crowd", size, ALONE) for size in (256, 512))
    assert (small[0].crops.size, large[0].crops.size) == (256, 512)
