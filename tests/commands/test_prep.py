"""Building up a performer, and swapping straight from footage."""

import shutil
from pathlib import Path

import numpy as np
from command import USAGE, made, refusal, run
from footage import ACTOR, FAR, blank, face_difference, lossless, pixels, portrait
from media import plates

from faceswap3d.face.weights import fetch_weights


def test_a_performer_gathers_clips_and_stills_under_different_lights(untrained, still):
    Path("actor/day two").mkdir(parents=True)
    lossless(Path("actor/dim.mkv"), [portrait(ACTOR) // 2] * 3)
    plates.image(Path("actor/day two/warm.JPG"), np.uint8(portrait(ACTOR) * [1, 0.9, 0.7]))
    plates.image(Path("actor/slate.png"), blank())
    Path("actor/notes.txt").write_text("second unit")
    result = run("prep actor --as lead --consent contract-9")
    assert result.stdout == "lead: 4 frames in 2 clips, consent contract-9\n"
    assert "left out" in result.stderr and "slate.png" in result.stderr
    extra = plates.image(Path("hot.exr"), plates.converted(portrait(ACTOR), "lin_rec709") * 8)
    assert run("prep", extra, "--as lead").stdout == "lead: 5 frames in 3 clips, consent contract-9\n"
    run("train lead double --steps 3")
    assert 6 < face_difference(pixels(made("swap", still)), portrait()) < 25


def test_footage_is_prepared_once_even_when_renamed(empty, still):
    run("prep", still, "--as double")
    result = run("prep", shutil.copy(still, Path("copy.png")), "--as double --consent signed")
    assert result.stdout == "double: 1 frame in 1 clip, consent signed\n"
    assert len(list(empty.glob("performers/double/clips/*"))) == 1


def test_a_tracked_shot_needs_no_networks_again(empty, still):
    assert "1 of 1 frames" in run("prep", still, "--cache", fetch_weights().parent).stdout
    assert "1 of 1 frames" in run("prep", still, "--cache", still).stdout


def test_a_swap_uses_the_track_that_prep_made_with_its_own_flags(project):
    plate = plates.image(Path("pair.png"), np.hstack([portrait(), portrait(ACTOR)]))
    run("prep", plate, "--face 2 --focal 35 --boxes 2")
    assert "face 2" in run("swap", plate).stderr
    assert len(list(project.glob("shots/*/track-*"))) == 1
    assert "face 1" in run("swap", plate, "--face 1").stderr
    run("prep", plate)
    assert "face 1" in run("swap", plate).stderr


def test_a_plate_replaced_under_the_same_name_is_tracked_again(project, still):
    run("swap", still)
    plates.image(still, np.roll(portrait(), 30, 1))
    moved = np.roll(pixels(made("swap", still))[0], -30, 1)
    assert face_difference(moved, portrait()) > 6
    assert np.array_equal(moved[FAR], portrait()[FAR])


def test_the_project_is_the_flag_then_the_variable_then_the_working_folder(empty, still, monkeypatch):
    run("prep", still, "--project flagged")
    assert Path("flagged/shots").is_dir() and not empty.exists()
    monkeypatch.delenv("FACESWAP3D_PROJECT")
    run("prep", still)
    assert Path("faceswap3d-work/shots").is_dir()


def test_one_command_swaps_from_footage_and_a_second_run_reuses_its_model(empty, still):
    actor = plates.image(Path("actor.png"), portrait(ACTOR))
    arguments = ("swap", still, "--source", actor, "--consent", Path("synthetic performer"), "--steps 3")
    first = pixels(made(*arguments))[0]
    assert face_difference(first, portrait()) > 6
    assert np.array_equal(first[FAR], portrait()[FAR])
    assert "already trained" in run(*arguments).stderr
    assert np.array_equal(pixels(made("swap", still))[0], first)


def test_consent_given_later_makes_a_source(project, still):
    refusal(USAGE, "swap", still, "--source double")
    run("prep", still, "--as double --consent signed")
    run("train actor double --steps 2")
    assert "source double" in run("swap", still, "--source double").stderr


def test_a_new_range_of_a_clip_replaces_one_that_it_overlaps(empty):
    clip = lossless(Path("clip.mkv"), [portrait()] * 4)
    run("prep", clip, "--as double --frames 0")
    assert "3 frames in 2 clips" in run("prep", clip, "--as double --frames 2-3").stdout
    assert "4 frames" in run("prep", clip, "--as double").stdout
