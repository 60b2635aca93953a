"""One person's photographs as one track: quickly, as a data set has millions, and without those that teach badly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceswap3d.face.crops import in_frame, native_size, normalise, resize, stored_crop
from faceswap3d.face.figure import find_person
from faceswap3d.face.likeness import Portrait
from faceswap3d.face.masks import MASK_SIZE, FaceMasker
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.face.posing import Landmarks, find_neutral, pose_clip
from faceswap3d.face.solve import USUAL_FOCAL, crop_square
from faceswap3d.face.survey import Survey
from faceswap3d.face.window import Window, exposure_of
from faceswap3d.geometry.camera import intrinsics
from faceswap3d.geometry.surface import surface
from faceswap3d.geometry.template import template
from faceswap3d.geometry.transforms import scaling
from faceswap3d.media import Footage
from faceswap3d.media.encoding import encode
from faceswap3d.media.tints import LUMINANCE
from faceswap3d.store.track import GEOMETRY_SIZE, Track

NO_FACE, MANY_FACES, BLURRED = "with no face", "with several faces", "blurred or too small"
_LENS = intrinsics(1000.0, (0, 0))  # every picture is scaled and shifted to share it
_JUDGED_SIZE = 96
_LEAST_SHARPNESS = 1.65  # about a Gaussian blur of a hundredth of the face's height


@dataclass(frozen=True)
class Photograph:
    points: np.ndarray  # (478, 3) landmarks, as `_LENS` sees them
    presence: float
    lens_from_plate: np.ndarray


def examine(networks: FaceNetworks, picture: Footage) -> tuple[Photograph, Portrait] | str:
    """A still's one sharp face, or why it is left out."""
    frame = picture.first_frame(picture.numbers)
    people = Survey.of(networks, picture, picture.numbers, [frame], 1).people
    if len(people) != 1:
        return MANY_FACES if people else NO_FACE
    points, plate_from_display = people[0].points[0], np.linalg.inv(picture.display_from_stored)
    low, high = points[:, :2].min(0), points[:, :2].max(0)
    square = plate_from_display @ scaling(0.8 * (high - low).max(), *((low + high) / 2 - 0.4 * (high - low).max()))
    face = Window.around(frame, picture, square, 2 * _JUDGED_SIZE).crop(square, 2 * _JUDGED_SIZE, cv2.INTER_CUBIC)
    if sharpness(resize(encode(face * exposure_of(face)), _JUDGED_SIZE)) < _LEAST_SHARPNESS:
        return BLURRED
    own = intrinsics(USUAL_FOCAL * max(picture.display_size), picture.display_size)
    lens_from_display = _LENS @ np.linalg.inv(own)
    seen = (points * lens_from_display[0, 0] + (*lens_from_display[:2, 2], 0)).astype(np.float32)
    photograph = Photograph(seen, float(people[0].presence[0]), lens_from_display @ picture.display_from_stored)
    return photograph, people[0].portrait


def sharpness(face: np.ndarray) -> float:
    """How much more an encoded face's strongest edges curve than a blurred copy's, in its most blurred direction.

    A ratio does not depend on contrast, and grain averages out along the edges.
    """
    fine = face @ LUMINANCE
    coarse, ratios = cv2.GaussianBlur(fine, (0, 0), 1.5), []
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        sharp, soft = (
            (np.roll(each, step, (0, 1)) + np.roll(each, np.negative(step), (0, 1)) - 2 * each)[3:-3, 3:-3]
            for each in (fine, coarse)
        )
        strong = np.abs(soft) >= np.percentile(np.abs(soft), 95)
        ratios.append(sharp[strong] @ soft[strong] / (soft[strong] @ soft[strong] + 1e-12))
    return float(min(ratios))


def album_track(photographs: Sequence[Photograph], portrait: Portrait) -> Track:
    """Its plate is what `_LENS` sees, so it suits only the crops that `album_crop` makes."""
    count = len(photographs)
    presence = np.array([each.presence for each in photographs], np.float32)
    landmarks = Landmarks(np.stack([each.points for each in photographs]), presence, np.arange(1, count))
    neutral = find_neutral(landmarks, _LENS, template())
    poses, expression = pose_clip(landmarks, _LENS, neutral)
    return Track(
        numbers=np.arange(count),
        confidence=(presence / 25).clip(0.01, 1),
        camera_from_head=poses,
        expression=expression,
        crop_from_plate=np.linalg.inv([crop_square(_LENS, pose) for pose in poses]),
        plate_from_camera=_LENS,
        neutral=neutral,
        geometry=surface(neutral, GEOMETRY_SIZE),
        markings=portrait.markings,
        shape=portrait.shape,
    )


def album_crop(
    networks: FaceNetworks, picture: Footage, photograph: Photograph, track: Track, index: int, size: int
) -> np.ndarray:
    """(size, size, 5) as a performer's."""
    one = slice(index, index + 1)
    alone = replace(
        track,
        numbers=np.array(picture.numbers),
        confidence=track.confidence[one],
        camera_from_head=track.camera_from_head[one],
        expression=track.expression[one],
        crop_from_plate=track.crop_from_plate[one] @ photograph.lens_from_plate,
        plate_from_camera=np.linalg.inv(photograph.lens_from_plate) @ _LENS,
    )
    frame, crop_from_plate = picture.first_frame(picture.numbers), alone.crop_from_plate[0]
    crop, gain = normalise(frame, picture, crop_from_plate, native_size(alone))
    person = find_person(networks, frame, picture, crop_from_plate, gain, MASK_SIZE)
    masks = FaceMasker(alone).training_masks(resize(crop, MASK_SIZE), 0, person)
    masks *= in_frame(picture, crop_from_plate, MASK_SIZE)[..., None]
    return stored_crop(cv2.convertScaleAbs(resize(crop, size), alpha=255), masks)
