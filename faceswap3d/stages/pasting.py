"""From a frame to the crop that a 2D method swaps, and from the swapped crop to an element.

The tracker's mesh gives the mattes, so the crop's own edge never shows.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from faceswap3d.composite.drawing import draw
from faceswap3d.composite.halves import to_half
from faceswap3d.composite.painter import Painter, pixel_centres
from faceswap3d.face.crops import native_size, resize
from faceswap3d.face.solve import CROP_MM
from faceswap3d.geometry.landmarks import OVAL
from faceswap3d.geometry.scene import EditedScene
from faceswap3d.geometry.surface import spread
from faceswap3d.geometry.template import inner_face, plain_skin, region
from faceswap3d.geometry.transforms import sample, smoothstep, transform
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import decode_face
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.occlusion.sight import Sight, Viewer
from faceswap3d.store.take import Element
from faceswap3d.store.track import GEOMETRY_SIZE, Track

UV_SIZE = 192  # of the masks on the mesh
_BORDER = 0.04  # of the crop's side, over which a face that reaches it fades out


class Paster:
    def __init__(self, footage: Footage, track: Track, occluders: Occluders, painter: Painter) -> None:
        self._footage, self._track, self._painter = footage, track, painter
        self._viewer = Viewer(footage, track, occluders, native_size(track))
        self._masks = region([OVAL], UV_SIZE, -0.02, 0.05), plain_skin(UV_SIZE), inner_face(UV_SIZE)
        self._blank = np.ones((UV_SIZE, UV_SIZE, 3), np.float32)

    def look(self, frame: Frame) -> Sight:
        return self._viewer.see(frame)

    def element(
        self,
        look: Sight,
        swapped: np.ndarray,
        geometry: np.ndarray | None = None,
        kept: np.ndarray | None = None,
        strength: float = 1.0,
    ) -> Element:
        """`swapped` is encoded and of any size. It shows a face of `geometry`, or else of the target's own shape.

        `kept` and `strength` are as in an EditedScene.
        """
        track, index, size = self._track, look.index, GEOMETRY_SIZE if geometry is None else len(geometry)
        crop_from_plate, rest = track.crop_from_plate[index], resize(track.geometry, size)
        target, side = rest + spread(track.expression[index], size), look.pixels_per_mm * CROP_MM
        scene = EditedScene(
            camera_from_head=track.camera_from_head[index],
            plate_from_camera=track.plate_from_camera,
            crop_from_plate=crop_from_plate,
            pixels_per_mm=look.pixels_per_mm,
            geometry=target if geometry is None else geometry,
            rest=rest,
            target=target,
            texture=self._blank,
            light=self._blank,
            painted=self._masks[0],
            plain=self._masks[1],
            inner=self._masks[2],
            clear=look.clear,
            occlusion=look.occlusion,
            kept=kept,
            strength=strength,
        )
        element = draw(scene, self._footage, look.frame, self._painter)
        box = element.box
        centres = pixel_centres(element.matte.shape) + np.array(box[:2])
        places = transform(crop_from_plate, centres)
        if (reduction := len(swapped) / side) > 1.25:
            swapped = cv2.GaussianBlur(swapped, (0, 0), 0.4 * math.sqrt(reduction**2 - 1.25**2))
        # Resampled while encoded, where a glint cannot ring into a dark halo.
        face = decode_face(sample(swapped, places * len(swapped), cv2.INTER_CUBIC)) / look.exposure
        inside = smoothstep(0, _BORDER, np.minimum(*cv2.split(np.minimum(places, 1 - places))))
        matte, skin = (np.rint(plane * inside).astype(np.uint8) for plane in (element.matte, element.skin))
        return replace(element, face=to_half(face), matte=matte, skin=skin)
