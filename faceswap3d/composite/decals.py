"""Art on the skin. It is drawn straight from its own texels, so it never passes through the face's small texture."""

from functools import cache

import cv2
import numpy as np

from faceswap3d.composite.painter import Painter, window_of
from faceswap3d.geometry.landmarks import EYES, MOUTH
from faceswap3d.geometry.scene import Decal, EditedScene
from faceswap3d.geometry.template import region
from faceswap3d.geometry.transforms import sample
from faceswap3d.media.tints import LUMINANCE

_SKIN_REFLECTANCE = 0.35
_SKIN_SIZE = 512


def with_decals(face: np.ndarray, scene: EditedScene, points: np.ndarray, painter: Painter, samples: int) -> np.ndarray:
    """(H, W, 3) `face`, drawn at `points` and not premultiplied, with the scene's decals."""
    inked, size = face.copy(), (len(face), face.shape[1])
    for decal in scene.decals:
        if not (under := _under(decal)).any():
            continue
        (part, inside), (art, places) = window_of(points, size, under), _bordered(decal)
        layer = painter.paint_straight(inside, art, face[part].shape[:2], samples, places / art.shape[1::-1])
        layer *= painter.paint_straight(inside, _skin()[..., None], face[part].shape[:2], samples)
        _ink(inked[part], face[part], scene, layer, decal.mode)
    return inked


def flat_texture(scene: EditedScene, size: int = 1024) -> np.ndarray:
    """The scene's texture with its decals and added light, for other renderers. With decals it is `size` square."""
    texture = scene.texture
    if scene.decals:
        size = max(size, len(texture))
        skin = cv2.resize(_skin(), (size, size))[..., None]
        bare = cv2.resize(texture, (size, size), interpolation=cv2.INTER_CUBIC)
        texture = bare.copy()
        for decal in scene.decals:
            _ink(texture, bare, scene, in_uv(decal, size) * skin, decal.mode)
    return texture if scene.relight is None else texture * cv2.resize(scene.relight, texture.shape[:2])


def in_uv(decal: Decal, size: int) -> np.ndarray:
    """(size, size, 4) its art, laid out as the texture is."""
    art, places = _bordered(decal)
    return sample(art, cv2.resize(places, (size, size)))


def _bordered(decal: Decal) -> tuple[np.ndarray, np.ndarray]:
    """The art in a clear border, since a texture repeats its edge, and the decal's places in its pixels."""
    return np.pad(decal.art, ((1, 1), (1, 1), (0, 0))), decal.places * np.array(decal.art.shape[1::-1], np.float32) + 1


def _under(decal: Decal) -> np.ndarray:
    """(G, G) the corners of every cell of the mesh that the art, with its border, may touch."""
    border, near = 1 / min(decal.art.shape[:2]), np.ones((3, 3))
    inside = (cv2.dilate(decal.places, near) > -border) & (cv2.erode(decal.places, near) < 1 + border)
    return inside[..., 0] & inside[..., 1]


def _ink(face: np.ndarray, bare: np.ndarray, scene: EditedScene, layer: np.ndarray, mode: str) -> None:
    """In place. White paint is `bare` skin's own brightness, with its creases and shadows, in the light's colour."""
    tint, where = np.array(cv2.mean(scene.light)[:3], np.float32), layer[..., 3] > 0
    white = (bare[where] @ LUMINANCE).clip(1e-9)[:, None] * (tint / (tint @ LUMINANCE) / _SKIN_REFLECTANCE)
    alpha, under = layer[where, 3:], face[where]
    face[where] = under + alpha * (_blended(mode, under, layer[where, :3] / alpha, white) - under)


def _blended(mode: str, under: np.ndarray, art: np.ndarray, white: np.ndarray) -> np.ndarray:
    if mode == "multiply":
        return under * art
    if mode == "screen":
        return under + art * (white - under).clip(0)
    if mode == "overlay":  # on display values, as in a paint program, so that its mid grey changes nothing
        a, b = ((values.clip(0, 1) ** (1 / 2.2)) for values in (under / white, art))
        return np.where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)) ** 2.2 * white
    return art * white


@cache
def _skin() -> np.ndarray:
    """Nothing is painted on the eyeballs, or inside the mouth."""
    return 1 - region([opening.contour for opening in (*EYES, MOUTH)], _SKIN_SIZE, 0.001, 0.006)
