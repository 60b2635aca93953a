"""`blend` composites what `swap` rendered."""

import shutil

import cv2
import numpy as np
import pytest
from command import USAGE, made, refusal, run
from footage import FACE, FAR, SIDE, face_difference, lossless, pixels, portrait
from media import plates

from faceswap3d.store.records import load_record, save_record

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def plate(tmp_path):
    return lossless(tmp_path / "pan.mkv", [np.roll(portrait(), shift, 1) for shift in range(3)])


def test_blend_equals_swap_without_the_model_or_the_networks(project, plate, monkeypatch):
    swapped = pixels(made("swap", plate))
    for folder in ("models", "performers/actor/clips", "performers/double"):
        shutil.rmtree(project / folder)
    monkeypatch.setenv("FACESWAP3D_CACHE", str(plate))  # not a folder, so any use of it fails
    assert np.array_equal(pixels(made("blend", plate, "-o again.mkv").absolute()), swapped)
    assert not np.array_equal(swapped, pixels(plate))


@pytest.mark.parametrize("flags", ["--bands 0", "--bands 6", "--match 0.5", "--erode 3", "--feather 7.5"])
def test_blend_settings_act_as_they_do_in_swap_and_stay_near_the_face(still, reference, flags):
    run("swap", still)
    blended = pixels(made("blend", still, flags))
    assert not np.array_equal(blended[0], reference)
    assert np.array_equal(blended[0, FAR], portrait()[FAR])
    assert np.array_equal(blended, pixels(made("swap", still, flags)))


def test_chunks_agree_with_a_whole_run(tmp_path, trained, plate):
    whole = pixels(made("swap", plate, "--project", shutil.copytree(trained, tmp_path / "other")))
    run("swap", plate, "--frames 2 -o last.mkv")
    assert "frames 0" in refusal(USAGE, "blend", plate)
    run("swap", plate, "--frames 0-1 -o first.mkv")
    assert np.array_equal(pixels(made("blend", plate)), whole)


def test_a_changed_setting_is_rendered_again(still, reference):
    assert face_difference(pixels(made("swap", still, "--outline 0")), reference) > 0
    assert np.array_equal(pixels(made("swap", still))[0], reference)


def test_a_damaged_frame_of_the_take_is_rendered_again(project, still, reference):
    run("swap", still)
    (element,) = project.glob("shots/*/take/face.*")
    element.write_bytes(element.read_bytes()[:1000])
    assert np.array_equal(pixels(made("swap", still))[0], reference)


def test_optics_that_make_no_sense_are_refused_by_blend_and_measured_again_by_swap(project, still, reference):
    run("swap", still)
    (path,) = project.glob("shots/*/optics-*")
    manifest, arrays = load_record(path, "optics")
    save_record(path, "optics", manifest, arrays | {"sizes": np.full(3, 1e9)})
    assert "faceswap3d swap" in refusal(USAGE, "blend", still)
    assert np.array_equal(pixels(made("swap", still, "-o again.png").absolute())[0], reference)


def test_blend_before_swap_says_what_to_run(still):
    assert "faceswap3d swap" in refusal(USAGE, "blend", still)


@pytest.mark.parametrize("names", [("plate.1001.png", "plate.1002.png"), ("0001.png", "0002.png"), ("IMG_7.png",)])
def test_a_folder_still_means_its_plate_once_the_swap_lies_beside_it(tmp_path, names):
    for name in names:
        (tmp_path / "sh010").mkdir(exist_ok=True)
        plates.image(tmp_path / "sh010" / name, portrait())
    assert made("swap sh010") == made("blend sh010")
    assert ("1 frame", "2 frames")[len(names) - 1] + " in 1 clip," in run("prep sh010 --as extra").stdout


def test_a_grainy_soft_plate_is_matched_by_default_and_by_multiples(tmp_path):
    soft = cv2.GaussianBlur(portrait().astype(np.float32), (0, 0), 2.5)
    noises = np.random.default_rng(0).normal(0, 4, (3, SIDE, SIDE, 1))
    plate = lossless(tmp_path / "grainy.mkv", list((soft + noises).clip(0, 255).astype(np.uint8)))

    def grain(path):
        return np.diff(np.diff(pixels(path)[:, *FACE].astype(float), axis=0), axis=1).std() / 2

    swapped = made("swap", plate)
    assert grain(swapped) == pytest.approx(4, rel=0.25)
    assert np.array_equal(pixels(swapped)[:, FAR], pixels(plate)[:, FAR])
    assert grain(made("blend", plate, "--grain 2")) == pytest.approx(8, rel=0.25)
    blurred = made("blend", plate, "--grain 0 -o soft.mkv").absolute()
    assert grain(blurred) < 2
    sharp = made("blend", plate, "--grain 0 --defocus 0 --motion-blur 0")
    fine = [np.diff(pixels(path)[:, *FACE].astype(float), 2, axis=1).std() for path in (blurred, sharp)]
    assert fine[0] < 0.8 * fine[1]


def test_blend_and_edit_carry_on_from_the_last_flags_and_swap_starts_afresh(tmp_path, still, reference):
    roto = plates.image(tmp_path / "roto.png", np.uint8(255 * (np.indices((SIDE, SIDE, 3))[0] > 130)))
    first = pixels(made("swap", still, "--feather 6 --holdout", roto))
    assert "--feather 6" in run("blend", still).stderr
    assert np.array_equal(pixels(made("edit", still)), first)
    held = pixels(made("blend", still, "--feather 0"))
    assert np.array_equal(held[0, 135:], portrait()[135:]) and not np.array_equal(held, first)
    assert np.array_equal(pixels(made("blend", still, "--reset-blend"))[0], reference)
    run("blend", still, "--erode 4")
    assert np.array_equal(pixels(made("swap", still))[0], reference)


@pytest.mark.parametrize("flag", ["--grain -1", "--defocus nan", "--motion-blur 5"])
def test_a_multiple_out_of_range_is_refused(still, flag):
    assert f"{flag.split()[0]} runs from 0 to 4" in refusal(USAGE, "swap", still, flag)
