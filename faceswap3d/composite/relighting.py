"""Carrying added light past the new face, over the plate's own forehead, ears and neck, so that it leaves no edge."""

import cv2
import numpy as np

from faceswap3d.composite.painter import pixel_centres
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.scene import Scene
from faceswap3d.geometry.transforms import sample, smoothstep
from faceswap3d.media import Box, Frame
from faceswap3d.media.tints import broaden

SPILL_MM = 55.0  # how far beyond the mesh the light reaches
_CELL_MM = 1.5
_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_GENTLE = 0.035  # the change of log colour in a millimetre that is still shading, and not an edge
# Spheres in head space, as x, y, z and radius, that stand for the skull, the ears and the neck.
_HEAD = np.array([(0, -45, 70, 82), (-72, -5, 85, 30), (72, -5, 85, 30), *((0, y, 88, 60) for y in (30, 60, 90, 120))])


def spilled(
    gain: np.ndarray, scene: Scene, mattes: dict[str, np.ndarray], shift: np.ndarray, frame: Frame, box: Box
) -> np.ndarray:
    """(H, W, 3) over `box`: the mesh's `gain` on the face, and its continuation on the skin around it."""
    size = gain.shape[1::-1]
    cells = [max(4, min(side, round(side / scene.pixels_per_mm / _CELL_MM))) for side in size]
    cell_mm = size[0] / cells[0] / scene.pixels_per_mm

    def small(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, cells, interpolation=cv2.INTER_AREA)

    coverage, skin = small(mattes["coverage"]), small(mattes["skin"] * (1 - mattes["occlusion"]))
    scale = np.divide(cells, size)
    places = pixel_centres(coverage.shape) + cv2.resize(shift, cells) * scale
    bent = broaden(sample(small(frame.linear(box)), places)).clip(0)
    logs = np.log(bent + np.float32(0.05 * np.average(bent.mean(-1), weights=skin + 1e-9) + 1e-9))
    on_head = np.maximum(cv2.erode(coverage, np.ones((7, 7))), _on_head(scene, places / scale + (box.x0, box.y0)))
    joined = _joined(logs, cv2.erode(skin, np.ones((7, 7))) > 0.5, cell_mm)
    distance = cv2.distanceTransform((coverage < 0.5).astype(np.uint8), cv2.DIST_L2, 5).clip(0, 1e4) * cell_mm
    share = cv2.GaussianBlur(_skin_key(logs, skin) * joined * on_head, (0, 0), 0.7)
    share *= smoothstep(SPILL_MM - 2 * cell_mm, 0, distance)
    # The mesh's last few millimetres turn away too steeply to speak for what lies beyond.
    firm = smoothstep(0.6, 1, cv2.GaussianBlur(coverage, (0, 0), 4 / cell_mm))
    beyond = cv2.GaussianBlur(fill_in(small(gain), firm * coverage), (0, 0), 2 / cell_mm)
    around = cv2.resize(1 + share[..., None] * (beyond - 1), size)
    return around + cv2.cvtColor(mattes["matte"], cv2.COLOR_GRAY2RGB) * (gain - around)


def _on_head(scene: Scene, pixels: np.ndarray) -> np.ndarray:
    """(H, W) near 1 at those (H, W, 2) pixels of the plate where a head or neck could be."""
    centres = project(scene.plate_from_head, _HEAD[:, :3].astype(float))
    rays_from_pixels = np.linalg.inv(scene.plate_from_camera[:2, :2])
    x, y = cv2.split(cv2.transform(pixels.astype(np.float32), rays_from_pixels))
    spheres = np.c_[centres[:, :2] @ rays_from_pixels.T, centres[:, 2], _HEAD[:, 3]].tolist()
    return smoothstep(4, -10, np.min([cv2.magnitude(x - a, y - b) * z - radius for a, b, z, radius in spheres], 0))


def _skin_key(logs: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """(H, W) near 1 where the plate has the tint of the known `skin` nearest to it, and is not far darker."""
    difference = logs - fill_in(logs, skin**2)
    brightness = difference.mean(-1)
    tint = np.linalg.norm(difference - brightness[..., None], axis=-1)
    return smoothstep(0.3, 0.1, tint) * smoothstep(-2.0, -1.0, brightness)


def _joined(logs: np.ndarray, seeds: np.ndarray, cell_mm: float) -> np.ndarray:
    """(H, W) near 1 where a path from `seeds` crosses no edge.

    Light may end where the plate already has an edge, which keeps it off a wall that has the colour of skin.
    """
    smooth = cv2.GaussianBlur(logs, (0, 0), 0.6)
    slope = np.sqrt(sum((along**2).mean(-1) for along in np.gradient(smooth, axis=(0, 1))))
    toll = np.maximum(slope - _GENTLE * cell_mm, 0).astype(np.float32)
    paid = np.where(seeds, np.float32(0), np.float32(9))
    for _ in range(round(2 * SPILL_MM / cell_mm)):
        paid = np.minimum(paid, cv2.erode(paid, _NEIGHBOURS) + toll)
    # A crease with lit skin on both sides is lit too.
    return cv2.morphologyEx(smoothstep(0.6, 0.1, paid), cv2.MORPH_CLOSE, np.ones((7, 7)))
