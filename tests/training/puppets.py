"""Performers who need no footage and no tracker: the generic face, painted, moved and drawn with known tracks."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from faceswap3d.composite.painter import Painter
from faceswap3d.face.crops import resize
from faceswap3d.face.likeness import Portrait
from faceswap3d.face.solve import crop_square
from faceswap3d.geometry.camera import intrinsics, project, rigid
from faceswap3d.geometry.expression import basic_moves
from faceswap3d.geometry.surface import spread, surface
from faceswap3d.geometry.template import plain_skin, template
from faceswap3d.render import select_renderer
from faceswap3d.store.crops import write_crops
from faceswap3d.store.performer import Performer
from faceswap3d.store.track import GEOMETRY_SIZE, Track

NAMES = ("actor", "double")


def add_puppets(project, frames, size):
    """Each has one clip, of `frames` crops that are `size` pixels square."""
    for seed, name in enumerate(NAMES):
        rng, performer = np.random.default_rng(seed), Performer(name, "synthetic", {"puppet": "puppet"})
        track, (track_file, crops_file) = _track(rng, frames), performer.clip_files(project, "puppet")
        write_crops(crops_file, frames, size, _crops(rng, track, size))
        track.save(track_file, {})
        performer.save(project)


def _track(rng, frames):
    neutral, lens = (template() * rng.uniform(0.95, 1.05, 3)).astype(np.float32), intrinsics(2000, (1920, 1080))
    turns = Rotation.from_euler("yx", rng.uniform(-1, 1, (frames, 2)) * (35, 10), degrees=True)
    poses = rigid(turns.as_matrix(), np.tile([0, 0, 800.0], (frames, 1)))
    return Track(
        numbers=np.arange(frames),
        confidence=np.ones(frames, np.float32),
        camera_from_head=poses,
        expression=np.tensordot(rng.random((frames, len(basic_moves()))), basic_moves(), 1).astype(np.float32),
        crop_from_plate=np.linalg.inv([crop_square(lens, pose) for pose in poses]),
        plate_from_camera=lens,
        neutral=neutral,
        geometry=surface(neutral, GEOMETRY_SIZE),
        **vars(Portrait()),
    )


def _crops(rng, track, size):
    """It also fills in the track's portrait."""
    cpu = torch.device("cpu")
    painter = Painter(select_renderer("cpu", cpu), cpu)
    freckles = 0.8 + 0.2 * resize(rng.random((48, 48, 3), np.float32), 256)
    skin = freckles * (0.4 + 0.6 * plain_skin(256)[..., None]) * rng.uniform(0.5, 0.8, 3)
    for index, expression in enumerate(track.expression):
        crop_from_head = track.crop_from_head(index, size)
        points = project(crop_from_head, track.geometry + spread(expression, GEOMETRY_SIZE))
        colour, face = np.dsplit(painter.paint(points, skin * rng.uniform(0.8, 1.1), (size, size)), [3])
        crop = colour + 0.2 * (1 - face)
        landmarks = project(crop_from_head, track.neutral + expression)
        for name, value in vars(Portrait.of_view(crop, landmarks[:, :2], landmarks)).items():
            getattr(track, name)[:] += value
        yield (255 * np.dstack([crop, face, 1 - face]).clip(0, 1)).round().astype(np.uint8)
