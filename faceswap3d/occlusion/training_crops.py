"""A performer's crops, with masks that leave out hair, background and whatever passes in front."""

from collections.abc import Generator, Iterator

import cv2
import numpy as np

from faceswap3d.face.crops import Cutting, cut_out, in_frame, native_size, stored_crop
from faceswap3d.face.masks import FaceMasker
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.face.spool import Spool
from faceswap3d.geometry.transforms import scaling, warp
from faceswap3d.media import Footage, Frame
from faceswap3d.occlusion.appearance import sample_indices
from faceswap3d.occlusion.matte import Occluders, study
from faceswap3d.occlusion.network import MatteNetwork
from faceswap3d.progress import Progress
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.track import Track

_MARGIN = np.ones((3, 3), np.uint8)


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

    def cut(job: tuple[Frame, Frame | None]) -> None:
        frame, matte = job
        index = track.index(frame.number)
        crop_from_plate = track.crop_from_plate[index]
        for name, part in cut_out(networks, frame, footage, crop_from_plate, size)._asdict().items():
            spool[index, name] = part
        if matte is not None:
            face = warp(matte.matte(), np.linalg.inv(crop_from_plate) @ scaling(1 / size), size)
            spool[index, "matte"] = cv2.convertScaleAbs(face * in_frame(footage, crop_from_plate, size), alpha=255)

    frames = progress.each(f"crop {footage.name}", footage.read(track.numbers[indices].tolist()), len(indices))
    for _ in in_order(cut, ((frame, next(mattes) if mattes else None) for frame in frames)):
        pass
    appearance = study(track, ((index, spool[index, "small"]) for index in sample_indices(track)), network)
    masker, occluders = FaceMasker(track, appearance.hair), Occluders(track, appearance, network)

    def masked(index: int) -> np.ndarray:
        cutting = Cutting(*(spool[index, name] for name in Cutting._fields))
        masks = masker.training_masks(cutting.small, index, cutting.figure, cutting.ground)
        masks *= in_frame(footage, track.crop_from_plate[index], len(masks))[..., None]
        if mattes is None:
            masks *= 1 - cv2.dilate(occluders.matte(cutting.small, index), _MARGIN)[..., None]
            return stored_crop(cutting.picture, masks)
        crop, face = stored_crop(cutting.picture, masks), spool[index, "matte"]
        crop[..., 3], crop[..., 4] = face, cv2.multiply(crop[..., 4], 255 - face, scale=1 / 255)
        return crop

    yield from progress.each(f"mask {footage.name}", in_order(masked, indices), len(indices))
