"""A performer's crops, with masks that leave out hair, background and whatever passes in front."""

from collections.abc import Generator, Iterator

import cv2
import numpy as np

from faceswap3d.face.crops import in_frame, native_size, normalise, resize, stored_crop
from faceswap3d.face.figure import context_of, find_person
from faceswap3d.face.masks import MASK_SIZE, FaceMasker
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.face.spool import Spool
from faceswap3d.face.window import window_box
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.landmarks import NOSE, OVAL
from faceswap3d.geometry.transforms import scaling, warp
from faceswap3d.media import Footage, Frame
from faceswap3d.occlusion.appearance import sample_indices
from faceswap3d.occlusion.matte import Occluders, study
from faceswap3d.occlusion.network import MatteNetwork
from faceswap3d.progress import Progress
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.track import Track

_OUTLINE = [*OVAL, *NOSE]
_MARGIN = np.ones((3, 3), np.uint8)
_ALIKE_FRAMES, _ALIKE_PIXELS = 4, 1.5


def training_crops(
    networks: FaceNetworks,
    network: MatteNetwork,
    footage: Footage,
    track: Track,
    mattes: Iterator[Frame] | None,
    spool: Spool,
    progress: Progress,
) -> Generator[np.ndarray, None, None]:
    """(S, S, 5) uint8, for each frame that has the face. `mattes` are the user's own face masks, one for each.

    Masks need the whole clip's appearance, so the crops wait in `spool` and the footage is read only once.
    """
    indices, size = np.flatnonzero(track.found).tolist(), native_size(track)
    alike = _alike(track, indices)

    def cut(job: tuple[Frame, Frame | None]) -> None:
        frame, matte = job
        index = track.index(frame.number)
        crop_from_plate = track.crop_from_plate[index]
        crop, gain = normalise(frame, footage, crop_from_plate, size)
        spool[index, "picture"], spool[index, "small"] = cv2.convertScaleAbs(crop, alpha=255), resize(crop, MASK_SIZE)
        if alike[index] == index:
            spool[index, "person"] = find_person(networks, frame, footage, crop_from_plate, gain, MASK_SIZE)
        if matte is not None:
            face = warp(matte.matte(), np.linalg.inv(crop_from_plate) @ scaling(1 / size), size)
            spool[index, "matte"] = cv2.convertScaleAbs(face * in_frame(footage, crop_from_plate, size), alpha=255)

    squares = ((context_of if alike[i] == i else np.linalg.inv)(track.crop_from_plate[i]) for i in indices)
    boxes = dict(zip(track.numbers[indices].tolist(), (window_box(footage, each) for each in squares), strict=True))
    frames = progress.each(f"crop {footage.name}", footage.read_within(boxes), len(indices))
    for _ in in_order(cut, ((frame, next(mattes) if mattes else None) for frame in frames)):
        pass
    appearance = study(track, ((index, spool[index, "small"]) for index in sample_indices(track)), network)
    masker, occluders = FaceMasker(track, appearance.hair), Occluders(track, appearance, network)

    def masked(index: int) -> np.ndarray:
        picture, small = spool[index, "picture"], spool[index, "small"]
        masks = masker.training_masks(small, index, spool[alike[index], "person"])
        masks *= in_frame(footage, track.crop_from_plate[index], len(masks))[..., None]
        if mattes is None:
            masks *= 1 - cv2.dilate(occluders.matte(small, index), _MARGIN)[..., None]
            return stored_crop(picture, masks)
        crop, face = stored_crop(picture, masks), spool[index, "matte"]
        crop[..., 3], crop[..., 4] = face, cv2.multiply(crop[..., 4], 255 - face, scale=1 / 255)
        return crop

    yield from progress.each(f"mask {footage.name}", in_order(masked, indices), len(indices))


def _alike(track: Track, indices: list[int]) -> dict[int, int]:
    """For each frame, the one whose rough outline serves for it: a recent one, if the face lies as it did in that.

    Each frame's own colours then place the edge, within four pixels of it.
    """
    alike, key, held = {}, indices[0], np.zeros((len(_OUTLINE), 3))
    for index in indices:
        oval = project(track.crop_from_head(index, MASK_SIZE), (track.neutral + track.expression[index])[_OUTLINE])
        if (
            track.numbers[index] - track.numbers[key] >= _ALIKE_FRAMES
            or np.abs(oval - held)[:, :2].max() > _ALIKE_PIXELS
        ):
            key, held = index, oval
        alike[index] = key
    return alike
