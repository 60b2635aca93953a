"""`report` on shots, performers and models."""

import base64
import json
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
from command import USAGE, refusal, run
from footage import blank, lossless, portrait

from faceswap3d.frames import select_frames
from faceswap3d.media import open_footage
from faceswap3d.stages.measure import pairs_of, scorer_for
from faceswap3d.stages.report_shot import ShotStudy
from faceswap3d.stages.report_take import SwappedShot
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model

MARKUP = "<img src=x onerror=alert(1)>&amp;"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def sources(self):
        return [value for _, each in self.tags for name, value in each.items() if name in ("src", "href")]


def page_of(*arguments):
    return Path(run("report", *arguments).stdout.splitlines()[-1])


def test_a_shots_report_flags_what_was_spoiled_and_its_page_is_sealed(project):
    covered = portrait().copy()
    covered[128:175, 50:150] = (40, 90, 200)
    plate = lossless(Path(f"{MARKUP}.mkv"), [portrait()] * 12 + [covered, portrait(), blank()])
    run("prep", plate)
    (fixes,) = project.glob("shots/*/fixes.toml")
    fixes.write_text("skip = 0\n[[pose]]\nframe = 4\nx = 12\n[[pose]]\nframe = 5\nx = 12\n")
    run("swap", plate, "--frames 0-6,12,14 -o out.mkv")
    used = json.loads(run("report actor --json").stdout)["performers"]

    found = json.loads(run("report", plate, "--json --samples 2 -o page.html").stdout)
    assert {4, 5, 12, 14} <= set(select_frames(found["flagged"], range(15)))
    frames = {each["kind"]: set(select_frames(each["frames"], range(15))) for each in found["problems"]}
    assert {4, 5} <= frames["track"] <= {4, 5, 12} and frames["faceless"] == {14}
    assert {12} <= frames["covered"] <= {4, 5, 12}
    assert "are not rendered" in found["notes"][0] and "0 are skipped" in found["notes"][1]
    assert found["measures"]["fid"] > 0 and found["measures"]["fid_real"] > 0

    page = Page("page.html")
    assert MARKUP in page.text and all(source.startswith("data:image/jpeg") for source in page.sources)
    assert "cannot be set beside published" in page.text
    (after,) = (each["src"] for _, each in page.tags if each.get("id") == "after")
    jpeg = base64.b64decode(after.partition(",")[2])
    assert b"face replaced by AI" in jpeg and cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1).shape == (512, 512, 3)
    run("verify page.html")
    (actor,) = json.loads(run("report actor --json").stdout)["performers"]
    assert actor["shots"] == used[0]["shots"] and "../page.html" in actor["files"]


def test_a_face_larger_than_the_model_learned_is_noted_with_the_size_to_train_at(project):
    plate = lossless(Path("close.mkv"), [cv2.resize(portrait(), None, fx=2.5, fy=2.5)])
    run("swap", plate)
    workspace = Workspace(project)
    shot, model = SwappedShot(workspace, open_footage(plate)), Model.open(project / "models/actor+double.draft")
    replace(model, design=model.design | {"crop_sizes": [128, 128]}).save(model.weights())
    assert any("87 pixels wide" in note and "--size 3" in note for note in ShotStudy(workspace, shot).notes())


def test_a_plate_scored_as_its_own_swap_has_no_error_and_the_wrong_identity(project, still):
    workspace = Workspace(project)
    measures = scorer_for(workspace, "actor", samples=2)(pairs_of(workspace, still, still))
    assert measures.pose_error < 3 and measures.fid is None
    assert measures.identity < -0.9 and measures.retrieval == 0 and measures.identity_real > 0


def test_a_models_page_needs_consent_and_is_forgotten_with_its_performer(project):
    path = page_of("actor+double.draft")
    page = Page(path)
    assert len(page.sources) == 5 and "held-out error" in page.text  # two turntables each, and the preview
    assert "reports" not in run("report --json").stdout
    Path("old.toml").write_text('production = "P"\npermitted_use = "feature"\nexpires = 2001-02-03')
    run("prep --as actor --consent old.toml")
    assert "expired" in refusal(USAGE, "report actor+double.draft")
    assert json.loads(run("report actor+double.draft --json").stdout)["steps"] == 30
    run("forget double")
    assert not path.exists()


def test_a_performers_page_says_what_to_shoot_without_torch(untrained):
    run("prep --as actor --consent", Path(MARKUP))
    code = "import sys; from faceswap3d.cli.main import main\ntry: main()\nfinally: assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code, "report", "actor"], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    page = Page(result.stdout.splitlines()[-1])
    assert re.search(r"slow turn from the lens to \d+° to their left", page.text)
    assert MARKUP in page.text and not page.sources


def test_a_shot_can_be_held_against_footage_before_any_training(untrained, still):
    found = json.loads(run("report actor --json --shot", still).stdout)["coverage"]
    assert (found["shot"], found["frames"]) == ("still", 64)
    assert not [need for need in found["needs"] if need["kind"] == "pose"]


def test_the_projects_report_writes_nothing_unless_asked(project):
    before = set(project.rglob("*"))
    assert "models: actor+double.draft" in run("report").stdout
    run("report actor --json")
    assert "double" in Page(page_of("-o all.html")).text
    assert set(project.rglob("*")) == before


def test_mistakes_are_named(project, still):
    assert "run `faceswap3d swap`" in refusal(USAGE, "report", still)
    assert "must end in .html" in refusal(USAGE, "report actor -o", still)
    assert "--shot goes with" in refusal(USAGE, "report --shot", still)
    assert "--frames and --samples go with" in refusal(USAGE, "report actor --frames 1")
    assert "--samples runs from" in refusal(USAGE, "report", still, "--samples 1")
    assert "actor+double.draft" in refusal(USAGE, "report actor+double.final")
