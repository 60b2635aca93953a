"""Bundle adjustment: the poses of a few key frames, the head's shape and the focal length, all at once."""

from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np
from scipy import linalg, sparse

from faceswap3d.face.refine.charts import (
    FOCAL,
    GRID,
    HEIGHT,
    NODES,
    POSE,
    Chart,
    Head,
    Match,
    Unwrapper,
    match,
    outward,
    robust_precision,
)
from faceswap3d.face.refine.follow import FLOW_TRUST, degrees_apart
from faceswap3d.face.refine.priors import PosePrior, nudged
from faceswap3d.render.repeatable import in_order

_SPACING = 6.0  # degrees between key frames
_MAX_KEYS = 64
_PAIR_DEGREES = 28.0
_PAIRS = 4  # for each key frame, spread from its nearest neighbour to its furthest
_ROUNDS = 6
_HEIGHT_MM = 12.0  # the shape's expected error, and that of its curvature between nodes
_BEND_MM = 0.5
_LEARNED_MM = 0.3  # the expected error of a shape that a model has learned
_LOG_FOCAL = (0.02, 0.5)
_LEARNED_TURN = 35.0  # what a learned shape is worth
_ANCHORING = 50.0  # on the most frontal key frame
_LEAST_TURN = 15.0  # degrees. Less tells nothing of the shape
_REVEALING = (35.0, 70.0)  # degrees of turn. In less, the shape's errors pass for perspective


def choose_keys(head: Head, candidates: np.ndarray, merit: np.ndarray, typical: Callable[[int], bool]) -> list[int]:
    """The best of the `typical` candidate frames from each direction."""
    order, spacing = candidates[np.argsort(-merit[candidates], kind="stable")], _SPACING
    while True:
        keys, left = [], order
        while len(left):
            if not typical(int(left[0])):
                left = left[1:]
                continue
            keys.append(int(left[0]))
            left = left[degrees_apart(head.poses[left], head.poses[left[0]]) > spacing]
        if len(keys) <= _MAX_KEYS:
            return keys or [int(order[0])]
        spacing *= 1.2


def adjust(head: Head, prior: PosePrior, unwrapper: Unwrapper, keys: list[int], free_focal: bool) -> np.ndarray:
    """Update `head` and return the (NODES, NODES) heights that were added to its geometry."""
    heights, log_focal, start = np.zeros(NODES * NODES), 0.0, head.geometry.copy()
    pairs, learned = _pairs(head.poses[keys]), [head.learned] if head.learned else []
    pairs += [(len(keys), k) for k in range(len(keys)) if learned]
    turn = max(degrees_apart(head.poses[keys], head.poses[index]).max() for index in keys)
    revealing = turn + _LEARNED_TURN * len(learned) * (turn > _LEAST_TURN)
    focal_precision = np.interp(revealing, _REVEALING, _LOG_FOCAL) ** -2 if free_focal else 1e12
    focal_at = 6 * (len(keys) + len(learned))
    shape_precision = _shape_precision() + _LEARNED_MM**-2 * np.eye(NODES * NODES) * len(learned)
    # Flow cannot tell the mesh from one that has slid or rolled over every frame alike, and its biases would move it.
    anchor = int(prior.turn[keys].argmin())
    for round_ in range(_ROUNDS if pairs and (learned or turn > _LEAST_TURN) else 0):
        charts = [*in_order(unwrapper.chart, keys), *learned]
        matches = list(in_order(partial(_match_pair, charts, 2 if round_ < 3 else 1), pairs))
        priors = [prior.equations(i, head.poses[i]) for i in keys] + [(np.eye(6), np.zeros(6))] * len(learned)
        priors[anchor] = (_ANCHORING * priors[anchor][0], _ANCHORING * priors[anchor][1])
        prior_precision = linalg.block_diag(*(precision for precision, _ in priors), focal_precision, shape_precision)
        prior_pull = np.r_[*(pull for _, pull in priors), -focal_precision * log_focal, -shape_precision @ heights]
        change = np.zeros(len(prior_pull))
        for tolerance in (10, 4) if round_ < 3 else (4, 3):
            normal, pull = prior_precision.copy(), prior_pull.copy()
            for (a, b), found in zip(pairs, matches, strict=True):
                _add_pair(normal, pull, charts, a, b, found, change, tolerance)
            change = linalg.cho_solve(linalg.cho_factor(normal, check_finite=False), pull)
        for k, index in enumerate(keys):
            head.poses[index] = nudged(head.poses[index], change[6 * k : 6 * k + 6])
        zoom = np.clip(change[focal_at], -0.3, 0.3)
        for poses in (head.poses, prior.poses):
            poses[:, 2, 3] *= np.exp(zoom)
        head.lens[[0, 1], [0, 1]] *= np.exp(zoom)
        log_focal, heights = log_focal + zoom, heights + change[focal_at + 1 :]
        head.geometry[:] = start + raised(heights.reshape(NODES, NODES), GRID)
    return heights.reshape(NODES, NODES)


def raised(heights: np.ndarray, size: int) -> np.ndarray:
    """(size, size, 3) the movement of the surface."""
    smooth = cv2.resize(heights.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    return smooth[..., None] * cv2.resize(outward(), (size, size))


def _pairs(poses: np.ndarray) -> list[tuple[int, int]]:
    pairs = set()
    for a, pose in enumerate(poses):
        apart = degrees_apart(poses, pose)
        near = [int(b) for b in np.argsort(apart) if b != a and apart[b] < _PAIR_DEGREES]
        chosen = {near[k] for k in np.linspace(0, len(near) - 1, _PAIRS).astype(int)} | set(near[:2]) if near else set()
        pairs |= {(min(a, b), max(a, b)) for b in chosen}
    return sorted(pairs)


def _match_pair(charts: list[Chart], levels: int, pair: tuple[int, int]) -> Match:
    return match(charts[pair[0]], charts[pair[1]], levels=levels)


def _add_pair(
    normal: np.ndarray,
    pull: np.ndarray,
    charts: list[Chart],
    a: int,
    b: int,
    found: Match,
    change: np.ndarray,
    tolerance: float,
) -> None:
    """Add one pair's flow to the normal equations. The flow is the second chart's slide less the first's."""
    first, second, focal_at = charts[a].slide[found.nodes], charts[b].slide[found.nodes], 6 * len(charts)
    shared, nodes = np.r_[6 * a : 6 * a + 6, 6 * b : 6 * b + 6, focal_at], focal_at + 1 + found.nodes
    both = second - first
    slide, lift = np.concatenate([-first[..., POSE], second[..., POSE], both[..., FOCAL, None]], -1), both[..., HEIGHT]
    misfit = found.flow - slide @ change[shared] - lift * change[nodes, None]
    precision = FLOW_TRUST * robust_precision(found, misfit, tolerance)
    weighted, weighted_lift = precision @ slide, (precision @ lift[..., None])[..., 0]
    normal[np.ix_(shared, shared)] += weighted.reshape(-1, 13).T @ slide.reshape(-1, 13)
    across = (weighted * lift[..., None]).sum(1)
    normal[np.ix_(shared, nodes)] += across.T  # the Cholesky factorisation reads only the upper triangle
    normal[nodes, nodes] += (weighted_lift * lift).sum(1)
    pull[shared] += weighted.reshape(-1, 13).T @ found.flow.ravel()
    pull[nodes] += (weighted_lift * found.flow).sum(1)


@cache
def _shape_precision() -> np.ndarray:
    line = sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(NODES - 2, NODES))
    bend = sparse.vstack([sparse.kron(line, sparse.eye_array(NODES)), sparse.kron(sparse.eye_array(NODES), line)])
    return (bend.T @ bend).toarray() / _BEND_MM**2 + np.eye(NODES * NODES) / _HEIGHT_MM**2
