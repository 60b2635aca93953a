"""Frames unwrapped into UV space, and the flow between two of them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch

from faceswap3d.face.refine.pictures import Pictures
from faceswap3d.geometry.camera import eye_position, move, project
from faceswap3d.geometry.landmarks import EYES, MOUTH, OVAL
from faceswap3d.geometry.surface import normals_of, spread, texel_centres
from faceswap3d.geometry.template import region
from faceswap3d.geometry.transforms import sample, smoothstep
from faceswap3d.render import grid_topology, select_renderer

NODES = 32  # flow is measured, and shape corrected, on a grid of this size
GRID = 64
POSE = slice(0, 6)  # of a node's unknowns: turn and shift, then the log of the focal length, then its own height
FOCAL, HEIGHT = 6, 7
MODES = 3
SPEECH = slice(8, 8 + MODES)  # and then the ways in which this mouth and jaw move
_SIZE = 256
_WINDOW = 15
_TEXELS_PER_MM = 1.3
_DEPTH_SIZE = 96
_PIXEL_NOISE = 0.15
_TEXEL_NOISE = 0.08
_TEXTURE_NOISE = 0.3
_DIAGONALS = np.add(*np.divmod(np.arange(NODES * NODES), NODES))
_STARTS = (texel_centres(NODES).reshape(-1, 2) * _SIZE - 0.5).astype(np.float32)


@dataclass
class Head:
    """What is being solved for a clip of N frames. Arrays are updated in place."""

    lens: np.ndarray  # (3, 3) display pixels from camera space
    geometry: np.ndarray  # (GRID, GRID, 3)
    poses: np.ndarray  # (N, 3, 4)
    expression: np.ndarray  # (N, 478, 3)
    doubt: np.ndarray  # (N,) how much of the expression may be wrong, from 0 to 1
    mobility: np.ndarray  # (NODES * NODES,) mm by which expressions usually move each node
    modes: np.ndarray  # (MODES, 478, 3) each of its usual size
    learned: "Chart | None"  # the person's texture, if a model has learned that and their geometry


@dataclass(frozen=True)
class Chart:
    """One frame in UV space. Arrays of nodes have NODES * NODES rows, and are in texels."""

    index: int
    detail: np.ndarray  # (256, 256) uint8 local contrast, mid-grey where hidden
    visible: np.ndarray  # bool
    slide: np.ndarray  # (.., 2, 11) how far the mesh slides over the picture for a change in each unknown
    blur: np.ndarray  # (.., 2, 2) covariance of a node's place, from the picture's grid and the expression
    structure: np.ndarray  # (.., 2, 2) mean outer product of the detail's gradient
    owed: np.ndarray | None = None  # (.., 2) how far the mesh has slid since, by a move too small to unwrap again for


@dataclass(frozen=True)
class Match:
    nodes: np.ndarray  # (M,)
    flow: np.ndarray  # (M, 2) from the first chart to the second
    precision: np.ndarray  # (M, 2, 2)
    tried: int  # how many nodes both charts show


@cache
def outward() -> np.ndarray:
    """(GRID, GRID, 3) the direction in which each point may be corrected: forward in front, sideways at the sides."""
    u, v = np.moveaxis(2 * texel_centres(GRID) - 1, -1, 0)
    direction = np.dstack([2.5 * u**3, 0.6 * v**5, -np.ones_like(u)])
    return (direction / np.linalg.norm(direction, axis=-1, keepdims=True)).astype(np.float32)


@cache
def _skin() -> np.ndarray:
    return region([OVAL], GRID, 0.02, 0.02) * (1 - region([MOUTH.contour, *(eye.contour for eye in EYES)], GRID, 0.005))


def at_nodes(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (NODES, NODES), interpolation=cv2.INTER_AREA).reshape(NODES * NODES, -1)


class Unwrapper:
    def __init__(self, head: Head, pictures: Pictures) -> None:
        self._head, self._pictures = head, pictures
        self._moves = np.stack([at_nodes(each) for each in (outward(), *(spread(m, GRID) for m in head.modes))], -1)
        self._renderer, self._topology = select_renderer("cpu", torch.device("cpu")), grid_topology(GRID)

    def chart(self, index: int) -> Chart:
        head, (picture, picture_from_display) = self._head, self._pictures[index]
        pose, mesh = head.poses[index].astype(np.float32), head.geometry + spread(head.expression[index], GRID)
        picture_from_camera = (picture_from_display @ head.lens).astype(np.float32)
        points = project(picture_from_camera @ pose, mesh)
        (height, width), x, y = picture.shape, points[..., 0], points[..., 1]
        inside = (x > 1) & (y > 1) & (x < width - 1) & (y < height - 1)
        shown = self._shown(mesh, points, pose) * inside * _skin()
        detail, structure = _detail(sample(picture, cv2.resize(points[..., :2], (_SIZE, _SIZE))), shown)
        down, right = (at_nodes(step) * GRID / _SIZE for step in np.gradient(points[..., :2], axis=(0, 1)))
        texel_from_pixel = inverse(np.stack([right, down], -1))
        unsure = (head.doubt[index] * head.mobility * _TEXELS_PER_MM) ** 2 + _TEXEL_NOISE**2
        return Chart(
            index,
            detail,
            at_nodes(shown)[:, 0] > 0.6,
            texel_from_pixel @ _jacobian(picture_from_camera, pose, at_nodes(mesh), self._moves),
            _PIXEL_NOISE**2 * texel_from_pixel @ texel_from_pixel.swapaxes(1, 2) + unsure[:, None, None] * np.eye(2),
            structure,
        )

    def _shown(self, mesh: np.ndarray, points: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """(GRID, GRID) 1 where the surface faces the lens and the nose does not hide it."""
        towards = eye_position(pose) / np.linalg.norm(pose[:, 3])
        facing = normals_of(mesh) @ towards
        (left, right), (top, bottom) = (cv2.minMaxLoc(points[..., axis])[:2] for axis in (0, 1))
        scale = (_DEPTH_SIZE - 2) / max(right - left, bottom - top, 1)
        reduced = cv2.transform(
            points, np.array([[scale, 0, 0, 1 - scale * left], [0, scale, 0, 1 - scale * top], [0, 0, 1, 0]])
        )
        depth = self._renderer.depth(torch.from_numpy(reduced).view(1, -1, 3), self._topology, (_DEPTH_SIZE,) * 2)
        nearest = sample(cv2.erode(depth[0].numpy(), np.ones((3, 3))), reduced[..., :2], cv2.INTER_NEAREST)
        return smoothstep(0.2, 0.4, facing) * (points[..., 2] < nearest + 16)


def texture_chart(texture: np.ndarray, seen: np.ndarray) -> Chart:
    """A learned texture as a chart, which no unknown moves."""
    shown = smoothstep(0.8, 1, cv2.resize(seen, (GRID, GRID))) * _skin()
    detail, structure = _detail(255 * cv2.resize(texture, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA), shown)
    blur = np.tile(_TEXTURE_NOISE**2 * np.eye(2), (NODES * NODES, 1, 1))
    return Chart(-1, detail, at_nodes(shown)[:, 0] > 0.6, np.zeros((NODES * NODES, 2, SPEECH.stop)), blur, structure)


def _detail(texels: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A chart's detail and structure, from grey levels in UV space. Light divides out."""
    texels, weight = cv2.GaussianBlur(texels, (3, 3), 0.6) + 12, cv2.resize(shown, (_SIZE, _SIZE))
    ground = cv2.blur(texels * weight, (11, 11)) / (cv2.blur(weight, (11, 11)) + 1e-6)
    detail = cv2.convertScaleAbs(np.tanh(12 * (texels / (ground + 1e-3) - 1)) * weight, alpha=120, beta=128)
    dx, dy = (cv2.Sobel(detail, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    products = at_nodes(cv2.merge([dx * dx, dx * dy, dx * dy, dy * dy])).reshape(NODES, NODES, 4)
    return detail, cv2.GaussianBlur(products, (3, 3), 0.8).reshape(-1, 2, 2)


def _jacobian(picture_from_camera: np.ndarray, pose: np.ndarray, nodes: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(N, 2, 11) pixels for each unknown. The focal length moves the head with it, keeping its size in frame."""
    seen = move(pose, nodes)
    x, y, z = (seen / np.c_[seen[:, 2], seen[:, 2], np.ones(len(seen))]).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    from_camera = picture_from_camera[:2, :2] @ (np.array([[one, zero, -x], [zero, one, -y]]) / z).transpose(2, 0, 1)
    from_head = from_camera @ pose[:, :3]
    focal = from_camera[..., 2:] * (pose[2, 3] - z)[:, None, None]
    return np.concatenate([np.cross(nodes[:, None], from_head), from_camera, focal, from_head @ moves], -1)


def inverse(matrices: np.ndarray) -> np.ndarray:
    """Of (N, 2, 2) matrices; singular ones come out finite."""
    (a, b), (c, d) = matrices.transpose(1, 2, 0)
    determinant = a * d - b * c
    return (np.array([[d, -b], [-c, a]]) / np.where(np.abs(determinant) < 1e-9, 1e-9, determinant)).transpose(2, 0, 1)


def match(first: Chart, second: Chart, stride: int = 1, levels: int = 2) -> Match:
    """Lucas-Kanade flow at every `stride`th node that both charts show."""
    nodes = np.flatnonzero(first.visible & second.visible & (_DIAGONALS % stride == 0))
    if not len(nodes):
        return Match(nodes, np.zeros((0, 2)), np.zeros((0, 2, 2)), 0)
    starts = _STARTS[nodes]
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
    ends, found, error = cv2.calcOpticalFlowPyrLK(
        first.detail, second.detail, starts, None, winSize=(_WINDOW, _WINDOW), maxLevel=levels, criteria=criteria
    )
    good = found[:, 0] > 0  # the others' errors are not set
    kept = nodes[good]
    structure = (first.structure[kept] + second.structure[kept]) / 2 + 1e-3 * np.eye(2)
    # A window holds about 16 independent samples, each as noisy as what is left after the match.
    noise = (1.25 * error[good, 0] + 1) ** 2 / 16
    covariance = noise[:, None, None] * inverse(structure) + first.blur[kept] + second.blur[kept]
    flow = (ends - starts)[good] + (0 if first.owed is None else first.owed[kept])
    return Match(kept, flow, inverse(covariance), len(nodes))


def robust_precision(found: Match, misfit: np.ndarray, tolerance: float) -> np.ndarray:
    """(M, 2, 2) the precisions, lowered for nodes whose (M, 2) `misfit` is many times their expected error."""
    squares = np.einsum("ni,nij,nj->n", misfit, found.precision, misfit)
    return found.precision / (1 + squares / tolerance**2)[:, None, None] ** 1.5
