"""Head pose, a neutral face and expressions from a person's landmarks."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from faceswap3d.face.smoothing import smooth
from faceswap3d.geometry.camera import rigid, turn_from_lens
from faceswap3d.geometry.expression import clean_expression, close_blinks, neutral_of
from faceswap3d.geometry.landmarks import COUNT, EYES, IRISES, LIPS, MOUTH
from faceswap3d.geometry.surface import spread
from faceswap3d.geometry.template import rigidity, template
from faceswap3d.geometry.transforms import fit_similarity, smoothstep
from faceswap3d.store.track import Track

_POSE_NOISE = 0.12  # mm, at the landmarks
_EXPRESSION_NOISE = 0.1
_HEAD_RADIUS = 50.0  # mm, to weigh turns against shifts


@dataclass(frozen=True)
class Landmarks:
    """One person's landmarks through a clip of N frames."""

    points: np.ndarray  # (N, 478, 3) display pixels, zero where the face was not seen
    presence: np.ndarray  # (N,) logits, zero where the face was not seen
    cuts: np.ndarray  # indices of the frames that follow a cut

    @property
    def seen(self) -> np.ndarray:
        return self.presence > 0


def stretches(flags: np.ndarray, cuts: np.ndarray) -> list[slice]:
    """The unbroken stretches of frames in which `flags` holds."""
    edges = np.unique(np.r_[0, np.flatnonzero(np.diff(flags)) + 1, cuts, len(flags)]).astype(int).tolist()
    return [slice(a, b) for a, b in pairwise(edges) if flags[a]]


def lift(points: np.ndarray, display_from_camera: np.ndarray, neutral: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses (N, 3, 4) and head-space shapes (N, 478, 3) that project exactly onto (N, 478, 3) landmarks."""
    pixels_per_mm = fit_similarity(neutral, points, rigidity())[0][:, None, None]
    rays = np.concatenate([points[..., :2], np.ones_like(points[..., 2:])], -1) @ np.linalg.inv(display_from_camera).T
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    depth = points[..., 2:] - points[..., 2:].mean(1, keepdims=True)
    cloud = rays * (display_from_camera[0, 0] + depth) / pixels_per_mm
    scale, rotation, shift = fit_similarity(neutral, cloud, rigidity())
    shapes = (cloud - shift[:, None]) @ rotation / scale[:, None, None]
    return rigid(rotation, shift / scale[:, None]), shapes


def frontality(camera_from_head: np.ndarray) -> np.ndarray:
    """A weight for how far landmarks can be trusted at this pose."""
    return np.exp(-((np.linalg.norm(turn_from_lens(camera_from_head), axis=-1) / 20) ** 2)) + 1e-12


def find_neutral(landmarks: Landmarks, display_from_camera: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The face at rest. From the side landmarks give no true shape, so there it stays the `usual` one."""
    seen = np.flatnonzero(landmarks.seen)
    poses, shapes = lift(landmarks.points[seen[:: 1 + len(seen) // 400]], display_from_camera, template())
    sideways = smoothstep(25, 45, np.abs(turn_from_lens(poses)[:, 0]).min())
    return (1 - sideways) * neutral_of(shapes, frontality(poses)) + sideways * usual


def lasting_expression(own: np.ndarray, usual: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(478, 3) the part of a clip's `own` neutral face that is expression, given the person's `usual` one.

    A clip alone cannot tell a smile that lasts throughout from the shape of the mouth.
    """
    yaw = np.average(turn_from_lens(poses)[:, 0], weights=frontality(poses))
    return clean_expression((own - usual)[None], np.array([yaw]))[0].astype(np.float32)


def pose_clip(
    landmarks: Landmarks, display_from_camera: np.ndarray, neutral: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Steady poses (N, 3, 4) and expressions (N, 478, 3). Frames with no landmarks get a pose that shows nothing."""
    poses = np.tile(rigid(np.eye(3), np.array([0, 0, 1000.0])), (len(landmarks.points), 1, 1))
    expression = np.zeros_like(landmarks.points)
    for stretch in stretches(landmarks.seen, landmarks.cuts):
        parts = [slice(start, min(start + 128, stretch.stop)) for start in range(stretch.start, stretch.stop, 128)]
        for part in parts:
            poses[part], shapes = lift(landmarks.points[part], display_from_camera, neutral)
            expression[part] = clean_expression(shapes - neutral, turn_from_lens(poses[part])[:, 0])
        poses[stretch] = smooth_poses(poses[stretch], _POSE_NOISE)
        _smooth_expression(expression[stretch])
        for part in parts:
            expression[part] = close_blinks(neutral, expression[part])
    return poses, expression


def smooth_poses(poses: np.ndarray, noise: float) -> np.ndarray:
    """Smooth (N, 3, 4) poses whose error moves the face by about `noise` mm."""
    quaternions = Rotation.from_matrix(poses[:, :, :3]).as_quat()
    flips = np.r_[1, np.where((quaternions[1:] * quaternions[:-1]).sum(1) < 0, -1, 1)]
    depth = poses[:, 2:, 3]
    typical = np.median(depth)
    units = np.r_[[2 * _HEAD_RADIUS] * 4, typical, typical, _HEAD_RADIUS]
    values = np.c_[quaternions * np.cumprod(flips)[:, None], poses[:, :2, 3] / depth, np.log(depth)] * units
    turn, across = smooth(values[:, [0, 1, 2, 3, 6]], 1.5 * noise), smooth(values[:, 4:6], noise) / typical
    translation = np.c_[across, np.ones(len(poses))] * np.exp(turn[:, 4:] / _HEAD_RADIUS)
    return rigid(Rotation.from_quat(turn[:, :4]).as_matrix(), translation)


def _smooth_expression(expression: np.ndarray) -> None:
    """In place. The lids, the irises and the lips each move in their own time."""
    lids, irises = [i for eye in EYES for i in eye.contour], [i for iris in IRISES for i in iris]
    mouth = np.flatnonzero(np.linalg.norm(template()[:, :2] - template()[MOUTH.lower[5], :2], axis=1) < 32)
    mouth = np.union1d(mouth, LIPS.contour)
    rest = np.setdiff1d(np.arange(COUNT), np.r_[lids, irises, mouth])
    for group in (lids, irises, mouth, rest):
        values = expression.take(group, 1)
        expression[:, group] = smooth(values.reshape(len(values), -1), _EXPRESSION_NOISE).reshape(values.shape)


def rebased(track: Track, neutral: np.ndarray) -> Track:
    """The same track, with expressions measured from a better neutral face of the same person."""
    lasting = lasting_expression(track.neutral, neutral, track.camera_from_head[track.found])
    resting = track.neutral - lasting
    expression = track.expression + lasting
    geometry = track.geometry - spread(lasting, len(track.geometry))
    return replace(track, neutral=resting, expression=expression, geometry=geometry)
