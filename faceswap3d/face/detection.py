"""Searching a frame for faces."""

import numpy as np

from faceswap3d.face.networks import DETECTOR_SIZE, FaceNetworks
from faceswap3d.face.window import Window
from faceswap3d.geometry.transforms import picture_from_square, transform
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import encode
from faceswap3d.media.tints import LUMINANCE
from faceswap3d.render.repeatable import in_order

_MIN_LOGIT = 0.0  # lenient: the landmark network has the last word
_BOX_GROWTH = 1.5  # MediaPipe's, from a detection to the landmark network's crop
_SMALLEST_TILE = 320  # display pixels; the detector sees faces down to a sixteenth of its tile
_MAX_SQUARES = 48


def quick_views(footage: Footage) -> list[np.ndarray]:
    """The whole frame, as one square. Views map the unit square to display pixels."""
    size = np.array(footage.display_size)
    return [picture_from_square(size / 2, size.max(), 0)]


def thorough_views(footage: Footage, turned: bool) -> list[np.ndarray]:
    """Overlapping tiles for small faces, a wide view for close-ups and, if `turned`, the frame on its side."""
    size = np.array(footage.display_size)
    views = [*quick_views(footage), picture_from_square(size / 2, 2 * size.max(), 0)]
    for side in (size.max() / 2, size.max() / 4):
        if side >= _SMALLEST_TILE:
            counts = np.ceil(np.maximum(size - side, 0) / (0.85 * side)).astype(int) + 1
            xs, ys = (np.linspace(min(side, s) / 2, s - min(side, s) / 2, n) for s, n in zip(size, counts, strict=True))
            views += [picture_from_square(np.array([x, y]), side, 0) for x in xs for y in ys]
    if turned:
        views += [picture_from_square(size / 2, size.max(), quarter * np.pi / 2) for quarter in (1, 2, 3)]
    return views


def detect_faces(networks: FaceNetworks, frame: Frame, footage: Footage, views: list[np.ndarray]) -> list[np.ndarray]:
    """A square round each face, as a map from the unit square to display pixels.

    Earlier views come first. A face that views see at different angles or sizes has a square for each.
    """
    plate_from_display = np.linalg.inv(footage.display_from_stored)

    def search(view: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        window = Window.around(frame, footage, plate_from_display @ view, DETECTOR_SIZE)
        crop = window.crop(plate_from_display @ view, DETECTOR_SIZE)
        dim, bright = np.percentile(crop[::4, ::4] @ LUMINANCE, (50, 97))
        gain = np.float32(max(min(1, 0.5 / max(dim, 1e-5)), 0.4 / max(bright, 1e-4)))
        return networks.detect(encode(crop * gain)[None])

    logits, sides, points = map(np.concatenate, zip(*in_order(search, views), strict=True))
    squares: list[np.ndarray] = []
    hits = np.argwhere(logits > _MIN_LOGIT)
    for view, anchor in hits[np.lexsort((-logits[tuple(hits.T)], hits[:, 0]))]:
        centre, left_eye, right_eye = transform(views[view], points[view, anchor])
        side = sides[view, anchor] * side_of(views[view]) * _BOX_GROWTH
        square = picture_from_square(centre, side, np.arctan2(*(right_eye - left_eye)[::-1]))
        if side > 16 and not any(np.abs(square - other).max() < 0.3 * side for other in squares):
            squares.append(square)
    return squares[:_MAX_SQUARES]


def side_of(square: np.ndarray) -> float:
    return float(np.hypot(*square[:2, 0]))


def centre_of(square: np.ndarray) -> np.ndarray:
    return square[:2] @ (0.5, 0.5, 1)


def overlap(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two squares hold the same face."""
    return bool(np.linalg.norm(centre_of(a) - centre_of(b)) < 0.25 * max(side_of(a), side_of(b)))
