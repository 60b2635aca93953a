"""Making a shot's edits to each frame's scene."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np

from faceswap3d.composite.decals import in_uv
from faceswap3d.composite.painter import Painter
from faceswap3d.edits.edit import Edit, digest_at
from faceswap3d.edits.hooks import Face, Hook, require_hooks
from faceswap3d.edits.kinds import MAX_EDITS, PLACES
from faceswap3d.edits.lighting import Environment, Light, Shading
from faceswap3d.edits.pictures import is_opaque, reduced
from faceswap3d.edits.placing import art_places
from faceswap3d.edits.shapes import scaled, shape_offsets
from faceswap3d.geometry.landmarks import EYES, MOUTH, OVAL
from faceswap3d.geometry.scene import UV_MM, Decal, EditedScene, Scene
from faceswap3d.geometry.surface import texel_centres
from faceswap3d.geometry.template import landmark_uv, region

Settings = dict[str, Any]

_BLACKEST = 0.02  # no ink is blacker, so the skin's shading shows in any
_TEXELS_PER_PIXEL = 2.0
_ONE_HOOK_AT_A_TIME = threading.Lock()  # frames are drawn on several threads, which an artist's code need not know


class Editor:
    """`asset` gives the array that an edit of some kind names. `hooks` are those that the caller named, by label."""

    def __init__(
        self,
        edits: Sequence[Edit],
        asset: Callable[[str, str], np.ndarray],
        hooks: Mapping[str, Hook],
        painter: Painter,
    ) -> None:
        self.edits, self._hooks, self._painter = list(edits), hooks, painter
        self._asset = cache(lambda kind, name: asset(kind, name).astype(np.float32))
        self._art = lru_cache(2 * MAX_EDITS)(lambda kind, name, side: reduced(self._asset(kind, name), side))
        self._environment = cache(lambda name: Environment.of(self._asset("env", name)))
        self._is_opaque = cache(lambda name: is_opaque(self._asset("tattoo", name)))

    def expression(self, frame: int) -> float:
        return next((values["amount"] for values in self._each("expression", frame)), 1.0)

    def strength(self, frame: int) -> float:
        return next((values["amount"] for values in self._each("strength", frame)), 1.0)

    def kept(self, size: int, frame: int) -> np.ndarray | None:
        """(size, size) in UV, where the plate's own eyes or mouth show through."""
        eyes, mouth = _kept_regions(size)
        return next((each["eyes"] * eyes + each["mouth"] * mouth for each in self._each("keep", frame)), None)

    def apply(self, decoded: Scene, frame: int) -> EditedScene:
        require_hooks(self.edits, self._hooks)
        scene = EditedScene(**vars(decoded))
        if not digest_at(self.edits, frame):
            return scene
        lights = [Light(colour=tuple(values.pop("colour")), **values) for values in self._each("light", frame)]
        tattoos = self._tattoos(scene, frame)
        geometry, mask = self._shaped(scene, frame), self._masked(scene, tattoos, frame)
        face = Face(
            scene.texture.copy(), geometry.copy(), mask.copy(), lights, frame, scene.rest, scene.camera_from_head
        )
        with _ONE_HOOK_AT_A_TIME:
            for edit in self.edits:
                face = self._hooks[edit.label](face) if edit.kind == "hook" else face
        strength = self.strength(frame)
        scene = replace(
            scene,
            geometry=face.geometry if strength == 1 else scene.target + strength * (face.geometry - scene.target),
            painted=cv2.resize(face.mask, scene.painted.shape, interpolation=cv2.INTER_AREA),
            decals=(*self._paintings(scene, frame), *tattoos),
            kept=self.kept(len(scene.painted), frame),
            reshaped=None if np.array_equal(face.geometry, scene.geometry) else face.geometry - scene.geometry,
            strength=strength,
        )
        scene = replace(scene, relight=self._relight(scene, face.lights, frame))
        if np.array_equal(face.texture, scene.texture):
            return scene
        return replace(scene, texture=face.texture, unedited=scene.texture)

    def _each(self, kind: str, frame: int) -> list[Settings]:
        return [values for edit in self.edits if edit.kind == kind and (values := edit.at(frame))]

    def _shaped(self, scene: Scene, frame: int) -> np.ndarray:
        geometry = scene.geometry
        for values in self._each("sculpt", frame):
            geometry = geometry + values["amount"] * cv2.resize(
                self._asset("sculpt", values["file"]), geometry.shape[:2]
            )
        for values in self._each("shape", frame):
            geometry = geometry + sum(values[name] * offsets for name, offsets in shape_offsets(scene.rest).items())
        for values in self._each("scale", frame):
            geometry = scaled(geometry, scene.rest, values["by"])
        return geometry.astype(np.float32)

    def _masked(self, scene: Scene, tattoos: Sequence[Decal], frame: int) -> np.ndarray:
        mask = scene.painted
        for tattoo in tattoos:  # ink does not fade with the edge of the new face
            ink = cv2.dilate(in_uv(tattoo, len(mask))[..., 3], np.ones((3, 3)))
            mask = np.maximum(mask, np.minimum(2 * ink, _inkable(len(mask))))
        for values in self._each("mask", frame):
            own = cv2.resize(self._asset("mask", values["file"]), mask.shape, interpolation=cv2.INTER_AREA)
            mask = mask + np.float32(values["amount"]) * (own.clip(0, 1) - mask)
        return mask

    def _filtered(self, kind: str, name: str, pixels: float) -> np.ndarray:
        """Art with no more texels than its size in the plate can show. Sizes go in steps, so that frames share them."""
        return self._art(kind, name, round(2 ** (math.ceil(4 * math.log2(max(4, _TEXELS_PER_PIXEL * pixels))) / 4)))

    def _paintings(self, scene: Scene, frame: int) -> list[Decal]:
        decals = []
        for values in self._each("texture", frame):
            art = self._filtered("texture", values["file"], UV_MM * scene.pixels_per_mm)
            places = texel_centres(len(scene.rest)).astype(np.float32)
            decals.append(Decal(art * values["opacity"], places, values["mode"] or "normal"))
        return [decal for decal in decals if decal.art.any()]

    def _tattoos(self, scene: Scene, frame: int) -> list[Decal]:
        decals = []
        for values in self._each("tattoo", frame):
            name, size, uv = values["file"], values["size"], values["uv"]
            sides = np.array(self._asset("tattoo", name).shape[1::-1])
            centre = (uv[0], 1 - uv[1]) if uv else landmark_uv()[PLACES[values["at"] or "forehead"]].tolist()
            places = art_places(scene.rest, centre, size * sides / sides.max(), values["rotate"])
            art = self._filtered("tattoo", name, size * scene.pixels_per_mm) * values["opacity"]
            art[..., :3] += _BLACKEST * (art[..., 3:] - art[..., :3])
            decals.append(Decal(art, places, values["mode"] or ("multiply" if self._is_opaque(name) else "normal")))
        return decals

    def _relight(self, scene: Scene, lights: Sequence[Light], frame: int) -> np.ndarray | None:
        environments = self._each("env", frame)
        if not (lights or environments):
            return None
        shading, gain = Shading(scene, self._painter), np.ones_like(scene.geometry)
        for values in environments:
            lit = shading.under(self._environment(values["file"]), values["rotate"]) * 2 ** values["exposure"]
            gain += values["amount"] * (lit - 1)
        gain += sum(shading.added(light) for light in lights)
        return gain.clip(0.01, 1e3) if np.abs(gain - 1).max() > 1e-3 else None


@cache
def _inkable(size: int) -> np.ndarray:
    return region([OVAL], size, 0.02, 0.02)


@cache
def _kept_regions(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The eyes come with their lashes, and the mouth ends on the wet line of the lips."""
    return region([eye.contour for eye in EYES], size, 0.016, 0.024), region([MOUTH.contour], size, 0.006, 0.016)
