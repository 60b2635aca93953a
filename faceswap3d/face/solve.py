"""From one person's landmarks, and the pictures of them, to their track."""

from collections.abc import Sequence

import cv2
import numpy as np

from faceswap3d.face.crops import in_frame, normalise
from faceswap3d.face.figure import figure_and_ground, find_person
from faceswap3d.face.likeness import Known
from faceswap3d.face.masks import MASK_SIZE
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.face.posing import Landmarks, find_neutral, lasting_expression, pose_clip, smooth_poses, stretches
from faceswap3d.face.profile import fit_profile
from faceswap3d.face.refine.bundle import raised
from faceswap3d.face.refine.charts import GRID, MODES, Head, at_nodes, texture_chart
from faceswap3d.face.refine.clip import Refinement
from faceswap3d.face.refine.pictures import Cut, Pictures
from faceswap3d.face.refine.priors import TURNED
from faceswap3d.face.spool import Spool
from faceswap3d.face.survey import Survey
from faceswap3d.geometry.camera import intrinsics, project, turn_from_lens
from faceswap3d.geometry.expression import speech_modes
from faceswap3d.geometry.surface import spread, surface
from faceswap3d.geometry.template import template
from faceswap3d.geometry.transforms import picture_from_square, scaling, smoothstep, transform
from faceswap3d.media import Footage, Frame
from faceswap3d.progress import Progress
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.track import GEOMETRY_SIZE, Track

CROP_MM = 205.0  # the side of a normalised crop, at the face
_CROP_CENTRE = np.array([0.0, 6.0, 8.0])
USUAL_FOCAL = 50 / 36  # of the frame's long side
_SIDEWAYS, _WIDE_TURN = 30.0, 60.0  # degrees
_REACH = 120  # frames beyond the last landmarks that a face may be followed
_OUTLINE_NOISE, _REFINED_NOISE = 0.6, 0.03  # mm


def solve_track(
    networks: FaceNetworks,
    footage: Footage,
    survey: Survey,
    faces: Sequence[int],
    focal: float | None,
    known: Known | None,
    frontal: Track | None,
    spool: Spool,
    progress: Progress,
) -> Track:
    """`focal` is in display pixels; without it, it is estimated as far as the head's turns allow.

    A shape is fitted to the clip if it turns far enough. Otherwise a `known` person is tracked with their learned
    shape and texture. A clip that shows only the side of a face starts from a more `frontal` track, if given.
    `spool` may hold pictures from the survey already.
    """
    landmarks, portrait = survey.landmarks(faces), survey.portrait(faces)
    lens = intrinsics(focal or USUAL_FOCAL * max(footage.display_size), footage.display_size)
    usual = known or frontal
    neutral = find_neutral(landmarks, lens, usual.neutral if usual else template())
    head, geometry = _first_guess(landmarks, lens, neutral, known)
    cuts = _cuts(footage, survey.numbers, landmarks)
    turned = landmarks.seen & (np.abs(turn_from_lens(head.poses)[:, 0]) > TURNED[0])

    def look_again(numbered: tuple[Frame, int]) -> None:
        frame, index = numbered
        if cuts[index] not in spool:
            spool[cuts[index]] = cuts[index].grey(frame)
        if turned[index]:
            _turn_to_outline(networks, frame, footage, head, index, neutral, landmarks)

    wanted = [index for index, cut in cuts.items() if turned[index] or cut not in spool]
    if wanted:
        frames = progress.each(f"read {footage.name}", footage.read(survey.numbers[wanted].tolist()), len(wanted))
        for _ in in_order(look_again, zip(frames, wanted, strict=True)):
            pass
    for stretch in stretches(turned, landmarks.cuts):
        head.poses[stretch] = smooth_poses(head.poses[stretch], _OUTLINE_NOISE)
    found, agreement = landmarks.seen, np.zeros(len(turned), np.float32)
    if not survey.is_album:  # photographs lie too far apart for flow
        refinement = Refinement(head, landmarks, Pictures(footage, cuts, spool), free_focal=focal is None)
        found, agreement = refinement.found, refinement.agreement
        for _ in progress.each(f"refine {footage.name}", refinement.fit_frames(), int(found.sum())):
            pass
        geometry = geometry + raised(refinement.heights, GEOMETRY_SIZE)
    for stretch in stretches(found, landmarks.cuts):
        head.poses[stretch] = smooth_poses(head.poses[stretch], _REFINED_NOISE)
    return Track(
        numbers=survey.numbers,
        confidence=np.maximum(landmarks.presence / 25, agreement).clip(0.01, 1) * found,
        camera_from_head=head.poses,
        expression=head.expression,
        crop_from_plate=np.linalg.inv([crop_square(lens, pose) for pose in head.poses]) @ footage.display_from_stored,
        plate_from_camera=np.linalg.inv(footage.display_from_stored) @ lens,
        neutral=neutral,
        geometry=geometry,
        markings=portrait.markings,
        shape=portrait.shape,
    )


def crop_square(lens: np.ndarray, camera_from_head: np.ndarray) -> np.ndarray:
    """The normalisation of paper 3.1, reversed: display pixels from the unit square that holds the face upright."""
    centre, below = project(lens @ camera_from_head, np.stack([_CROP_CENTRE, _CROP_CENTRE + np.array([0, 10, 0])]))
    down = below - centre
    return picture_from_square(centre[:2], CROP_MM * lens[0, 0] / centre[2], np.arctan2(-down[0], down[1]))


def _first_guess(
    landmarks: Landmarks, lens: np.ndarray, neutral: np.ndarray, known: Known | None
) -> tuple[Head, np.ndarray]:
    """Landmarks' poses and expressions, carried evenly across the frames that have none, and a fine surface."""
    poses, expression = pose_clip(landmarks, lens, neutral)
    seen = np.flatnonzero(landmarks.seen)
    unseen = np.flatnonzero(~landmarks.seen)
    for index, place in zip(unseen, np.interp(unseen, seen, np.arange(len(seen))), strict=True):
        before, after, share = seen[int(place)], seen[int(np.ceil(place))], place % 1
        expression[index] = (1 - share) * expression[before] + share * expression[after]
    angles = turn_from_lens(poses)
    yaw, turn = angles[:, 0], np.linalg.norm(angles, axis=-1)
    doubt = np.where(landmarks.seen, 0.25 + 0.5 * smoothstep(20, 60, turn), 1)
    usual = expression[seen[:: 1 + len(seen) // 400]].std(0)
    mobility = np.linalg.norm(at_nodes(spread(usual[:, :2], GRID)), axis=1)
    frontal = expression[seen[np.argsort(turn[seen], kind="stable")[: min(400, (len(seen) + 1) // 2)]]]
    if known and (turn[seen].min() > _SIDEWAYS or np.ptp(yaw[seen]) < _WIDE_TURN):
        lasting = lasting_expression(neutral, known.neutral, poses[seen])
        geometry = cv2.resize(known.geometry, (GEOMETRY_SIZE,) * 2) + spread(lasting, GEOMETRY_SIZE)
        learned = texture_chart(known.texture, known.seen)
    else:
        geometry, learned = surface(neutral, GEOMETRY_SIZE), None
    return Head(
        lens,
        cv2.resize(geometry, (GRID, GRID)),
        poses,
        expression,
        doubt,
        mobility,
        speech_modes(frontal, MODES),
        learned,
    ), geometry


def _turn_to_outline(
    networks: FaceNetworks,
    frame: Frame,
    footage: Footage,
    head: Head,
    index: int,
    neutral: np.ndarray,
    landmarks: Landmarks,
) -> None:
    crop_from_display = np.linalg.inv(crop_square(head.lens, head.poses[index]))
    crop_from_plate, pixels = crop_from_display @ footage.display_from_stored, scaling(MASK_SIZE) @ crop_from_display
    crop, gain = normalise(frame, footage, crop_from_plate, MASK_SIZE)
    ground = figure_and_ground(crop, find_person(networks, frame, footage, crop_from_plate, gain, MASK_SIZE))[1]
    head.poses[index] = fit_profile(
        head.poses[index],
        pixels @ head.lens,
        head.geometry + spread(head.expression[index], GRID),
        neutral + head.expression[index],
        transform(pixels, landmarks.points[index, :, :2]),
        ground * in_frame(footage, crop_from_plate, MASK_SIZE),
    )


def _cuts(footage: Footage, numbers: np.ndarray, landmarks: Landmarks) -> dict[int, Cut]:
    """Where to look in each frame, by its index."""
    cuts, everywhere = {}, landmarks.seen
    for shot in stretches(np.ones_like(everywhere), landmarks.cuts):
        seen = shot.start + np.flatnonzero(everywhere[shot])
        places = np.interp(np.arange(shot.start, shot.stop), seen, np.arange(len(seen))) if len(seen) else ()
        for index, place in enumerate(places, shot.start):
            nearest = seen[round(place)]
            if abs(index - nearest) <= _REACH:
                cuts[index] = Cut.around(footage, int(numbers[index]), landmarks.points[nearest], index != nearest)
    return cuts
