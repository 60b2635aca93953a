"""Prepared frames that stay in memory."""

import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from faceswap3d.comb.dataset import Dataset
from faceswap3d.comb.presets import PRESETS
from faceswap3d.comb.samples import Views
from faceswap3d.composite.painter import Painter
from faceswap3d.crossswap import lessons, presets
from faceswap3d.crossswap.stills import stills_of
from faceswap3d.face.crops import resize
from faceswap3d.render import select_renderer
from faceswap3d.training.resident import Resident

CPU = torch.device("cpu")


@given(room=st.integers(0, 100), batches=st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=3), max_size=9))
def test_rows_are_right_in_any_room_and_made_once_if_they_fit(room, batches):
    made = []
    rows = Resident(lambda rows: made.extend(set(rows)) or {"twice": 2 * torch.tensor(rows)}, 10, 3, room, CPU)
    assert rows.bytes <= room
    for batch in batches:
        assert rows.at(torch.from_numpy(rows.place(np.array(batch))))["twice"].tolist() == [2 * row for row in batch]
    assert all(made[1:].count(row) <= 1 for row in range(room // 8))


@pytest.mark.parametrize(("preset", "room"), [("draft", 2**30), ("draft", 2**19), ("paper", 0)])
def test_resident_frames_are_the_plain_ones(puppets, preset, room):
    (clip,), design = puppets["actor"], PRESETS[preset].architecture
    dataset = Dataset([clip], design, 144, CPU, room)
    for chosen in np.array([[2, 6, 2], [7, 3, 6]]):
        views, background, performance = dataset.at(torch.from_numpy(dataset.place(chosen)))
        stored = np.stack([resize(clip.crops[k], 144) for k in chosen]) / np.float32(255)
        plain = Views.of(design, [(clip.track, k) for k in chosen], stored[..., :3].copy(), stored[..., 3].copy(), CPU)
        for found, ground in ((views, background), dataset.batch(chosen)):
            assert_close(vars(found), vars(plain), atol=1e-3, rtol=1e-3)
            assert_close(ground[:, 0].numpy(), stored[..., 4])
        assert_close(vars(performance), vars(dataset.performance(chosen, dataset.neutral)))


def test_a_stills_skin_is_made_once_and_goes_with_its_person(puppets, monkeypatch):
    """A crowd's people are read again each time that they are drawn, so the old stills would only take memory."""
    made, skin_of = [], lessons.skin_of
    monkeypatch.setattr(lessons, "skin_of", lambda still, size: made.append(weakref.ref(still)) or skin_of(still, size))
    people = [stills_of(clips)[:1] for clips in puppets.values()]
    source = lessons.Lessons(people, presets.PRESETS["draft"].design, Painter(select_renderer("cpu", CPU), CPU))
    for _ in range(2):
        source.crossed(np.random.default_rng(0))
    assert len(made) == 1
    people.clear()
    assert made[0]() is None
