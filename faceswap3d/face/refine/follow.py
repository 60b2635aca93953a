"""Fitting one frame's pose to frames that are already solved."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from faceswap3d.face.refine.charts import MODES, POSE, SPEECH, Chart, Head, Match, Unwrapper, match, robust_precision
from faceswap3d.face.refine.priors import PosePrior, change_between, nudged
from faceswap3d.geometry.camera import eye_position, turn_from_lens

FLOW_TRUST = 0.25  # neighbouring windows overlap, and share their errors
LEAST_AGREEMENT = 0.3  # of the nodes; a face that is hidden or mistaken has far fewer that agree
_LEAST_NODES = 16
_ANCHOR_DEGREES = 9.0
_MAX_YAW = 110.0
_FREE = np.r_[POSE, SPEECH]
_SURE_DOUBT = 0.4
_SPEECH_STIFFNESS = 0.2


def degrees_apart(poses: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The angle between the directions from which two poses see the head."""
    a, b = (eye / np.linalg.norm(eye, axis=-1, keepdims=True) for eye in (eye_position(poses), eye_position(pose)))
    return np.degrees(np.arccos(np.clip(a @ b, -1, 1)))


class Follower:
    def __init__(self, head: Head, prior: PosePrior, unwrapper: Unwrapper) -> None:
        self._head, self._prior, self._unwrapper = head, prior, unwrapper

    def fit(self, index: int, references: Sequence[Chart]) -> tuple[Chart, list[float]]:
        """Move the frame until its chart lies on the references. Gives the share of each one's nodes that agree."""
        chart = self._unwrapper.chart(index)
        references = [*references, self._head.learned] if self._head.learned else references
        spoken = np.zeros(MODES)
        for _ in range(4):
            matches = [match(reference, chart, stride=3) for reference in references]
            change, agreement = self._solve(chart, matches, spoken)
            self._head.poses[index] = nudged(self._head.poses[index], change)
            self._head.expression[index] += np.tensordot(change[6:], self._head.modes, 1)
            spoken += change[6:]
            moved = chart.slide[..., _FREE] @ change
            if not chart.visible.any() or np.median(np.abs(moved[chart.visible])) < 0.6:
                return replace(chart, owed=moved), agreement
            chart = self._unwrapper.chart(index)
        return chart, agreement

    def grow(self, start: int, indices: Iterable[int]) -> list[int]:
        """Follow the head from a solved frame through `indices`, as far as the picture bears it out."""
        poses, reached = self._head.poses, []
        previous = anchor = self._unwrapper.chart(start)
        velocity = np.zeros(6)
        for index in indices:
            before = poses[index].copy()
            if not self._prior.seen[index]:
                self._head.expression[index] += self._mouth_change(index, previous.index)
            poses[index] = nudged(poses[previous.index], 0.9 * velocity)
            chart, agreement = self.fit(index, [anchor] if anchor is previous else [anchor, previous])
            if agreement[0] < LEAST_AGREEMENT or abs(turn_from_lens(poses[index])[0]) > _MAX_YAW:
                poses[index] = before
                break
            velocity, previous = change_between(poses[previous.index], poses[index]), chart
            # Only a turn or landmarks renew the anchor, so the mesh cannot drift off with something that passes.
            if self._prior.seen[index] or degrees_apart(poses[anchor.index], poses[index]) > _ANCHOR_DEGREES:
                anchor = chart
            reached.append(index)
        return reached

    def _mouth_change(self, index: int, like: int) -> np.ndarray:
        """The part of the step from one frame's expression to another's that the modes span."""
        modes, step = self._head.modes.reshape(MODES, -1), self._head.expression[like] - self._head.expression[index]
        return (np.linalg.lstsq(modes.T, step.ravel())[0] @ modes).reshape(step.shape)

    def _solve(self, chart: Chart, matches: Sequence[Match], spoken: np.ndarray) -> tuple[np.ndarray, list[float]]:
        prior_precision, prior_pull = self._prior.equations(chart.index, self._head.poses[chart.index])
        # Landmarks measure a mouth that they can see better than flow does.
        stiffness = _SPEECH_STIFFNESS / max(self._head.doubt[chart.index] - _SURE_DOUBT, 1e-3) ** 2
        prior_precision, prior_pull = (
            block_diag(prior_precision, stiffness * np.eye(MODES)),
            np.r_[prior_pull, -stiffness * spoken],
        )
        nodes, flow, precision = (
            np.concatenate([getattr(m, name) for m in matches]) for name in ("nodes", "flow", "precision")
        )
        joined = Match(nodes, flow, precision, len(nodes))
        slide, change = chart.slide[joined.nodes][..., _FREE], np.zeros(len(_FREE))
        for tolerance in (20, 8, 4, 3, 3):
            weighted = (FLOW_TRUST * robust_precision(joined, joined.flow - slide @ change, tolerance) @ slide).reshape(
                -1, len(_FREE)
            )
            normal = weighted.T @ slide.reshape(-1, len(_FREE)) + prior_precision
            change = np.linalg.solve(normal, weighted.T @ joined.flow.ravel() + prior_pull)
        misfits = (np.linalg.norm(m.flow - chart.slide[m.nodes][..., _FREE] @ change, axis=1) for m in matches)
        return change, [
            (misfit < 1.2).sum() / max(m.tried, 3 * _LEAST_NODES) for misfit, m in zip(misfits, matches, strict=True)
        ]
