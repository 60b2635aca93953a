"""How one person usually looks in one clip, whatever crosses their face in a minority of its frames."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from faceswap3d.frames import evenly
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.kernels.compiler import kernel
from faceswap3d.occlusion.cues import fit_light
from faceswap3d.occlusion.wrapping import face_chart
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.records import load_record, save_record
from faceswap3d.store.track import Track

_SAMPLES = 48
_BLOODLESS = (-0.42, -0.3)  # skin, teeth and eyes are never this much less red than the face, however long it shows
_MAX_VIEWS = 7
_VIEW_SPACING, _VIEW_WIDTH = 35.0, 18.0  # degrees


@dataclass(frozen=True)
class Appearance:
    """UV charts, 128 texels a side."""

    tones: np.ndarray  # (V, .., 3) logarithms of the encoded colour, in each view
    views: np.ndarray  # (V, 2) yaw and pitch
    seen: np.ndarray  # 0 where no frame showed the skin, up to 1
    glasses: np.ndarray  # 1 where the person's glasses may show; all 0 if they wear none
    hair: np.ndarray  # the share of frames in which hair reaches in over each place

    def tones_at(self, turn: np.ndarray) -> np.ndarray:
        """A blend of the views that changes smoothly with yaw and pitch."""
        shares = softmax(-((_apart(turn[None], self.views)[0] / _VIEW_WIDTH) ** 2))
        return np.tensordot(shares.astype(np.float32), self.tones, 1)

    def save(self, path: Path) -> None:
        save_record(path, "appearance", {}, {field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> "Appearance":
        return cls(**load_record(path, "appearance")[1])


def sample_indices(track: Track, count: int = _SAMPLES) -> list[int]:
    """The frames from which to learn an appearance: evenly spread over those that have a face."""
    return evenly(np.flatnonzero(track.found).tolist(), count)


def usual_appearance(
    charts: ArrayLike, weights: ArrayLike, normals: np.ndarray, turns: np.ndarray | None = None
) -> Appearance:
    """Each texel's weighted median over the frames, once their light has been made alike.

    Given the frames' (N, 2) `turns`, a head that turns far gets further views, each from the frames near it.
    """
    stack, trust, face = np.array(charts, np.float32), np.array(weights, np.float32), face_chart()
    usual_redness = np.median([_redness(chart)[face > 0.5] for chart in stack])
    for chart, trusted in zip(stack, trust, strict=True):
        trusted *= smoothstep(*_BLOODLESS, _redness(chart) - usual_redness)
        skin = trusted * face + 1e-9
        chart -= np.tensordot(skin, chart, 2) / skin.sum()
    alike = np.ones((1, len(stack)), np.float32)
    (tones,) = _weighted_medians(stack, trust, alike)
    for chart, trusted in zip(stack, trust, strict=True):
        chart -= fit_light(chart - tones, normals, trusted * face + 1e-9)
    turns = np.zeros((len(stack), 2)) if turns is None else turns
    views = _views(turns)
    nearness = np.exp(-((_apart(views[1:], turns) / _VIEW_WIDTH) ** 2)).astype(np.float32) + 0.002
    medians = _weighted_medians(stack, trust, np.r_[alike, nearness])
    seen = smoothstep(0.01, 0.1, trust.max(0))
    return Appearance(np.stack([fill_in(tones, seen) for tones in medians]), views, seen, 0 * seen, 0 * seen)


def _redness(chart: np.ndarray) -> np.ndarray:
    return chart[..., 0] - chart[..., 1]


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(A, B) degrees between turns. Pitch changes a face's looks faster than yaw."""
    return np.linalg.norm((first[:, None] - second) * (1, 1.4), axis=-1)


def _views(turns: np.ndarray) -> np.ndarray:
    """The usual turn, and then each that is furthest from those so far."""
    views = np.median(turns, 0, keepdims=True)
    while len(views) < _MAX_VIEWS and (gaps := _apart(views, turns).min(0)).max() > _VIEW_SPACING:
        views = np.r_[views, turns[None, gaps.argmax()]]
    return views


def _weighted_medians(stack: np.ndarray, trust: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(V, H, W, 3) medians of an (N, H, W, 3) stack, weighted by (N, H, W) `trust` and each row of (V, N) `shares`."""
    medians = np.empty((len(shares), *stack.shape[1:]), np.float32)

    def fill(row: int) -> None:  # sorting them all at once would take three times the stack's memory
        values = np.ascontiguousarray(stack[:, row].reshape(len(stack), -1).T)
        order, weights = values.argsort(), np.ascontiguousarray(trust[:, row].T)
        for view, share in enumerate(shares):
            _pick_medians(values, order, weights * share, medians[view, row].reshape(-1))

    for _ in in_order(fill, range(stack.shape[1])):
        pass
    return medians


@kernel
def _pick_medians(values: np.ndarray, order: np.ndarray, weights: np.ndarray, medians: np.ndarray) -> None:
    """Of each row of (3 W, N) `values`, given their `order` and each texel's (W, N) `weights`."""
    for row in range(len(values)):
        left = 0.0
        for k in range(values.shape[1]):
            left += weights[row // 3, k] / 2
        for k in range(values.shape[1]):
            medians[row] = values[row, order[row, k]]
            left -= weights[row // 3, order[row, k]]
            if left <= 0:
                break
