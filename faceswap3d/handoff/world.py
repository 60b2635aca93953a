"""The space of every hand-off, which Nuke, USD and OBJ share: mm, x right, y up, and a camera that looks down -z."""

import numpy as np
import torch

from faceswap3d.geometry.camera import FILM_BACK_MM, move
from faceswap3d.media.canvas import Canvas
from faceswap3d.media.meshes import Camera, Mesh, Pose
from faceswap3d.render import grid_normals, grid_topology

_TURN = np.array([1.0, -1.0, -1.0])  # from our own y down and z forward


def mesh_of(size: int) -> Mesh:
    """For a size x size geometry image, whose pixels are the vertices in row-major order."""
    topology = grid_topology(size)
    return Mesh(topology.triangles.numpy(), topology.uv.numpy() * (1, -1) + (0, 1))


def pose_of(geometry: np.ndarray, camera_from_head: np.ndarray | None = None) -> Pose:
    """The camera stays at the origin, and the head moves."""
    points = (geometry * _TURN).astype(np.float32)
    normals = grid_normals(torch.from_numpy(points).permute(2, 0, 1)[None])[0].permute(1, 2, 0).numpy()
    matrix = np.eye(3, 4) if camera_from_head is None else _TURN[:, None] * camera_from_head * (*_TURN, 1)
    return Pose(points.reshape(-1, 3), normals.reshape(-1, 3), matrix)


def in_world(pose: Pose) -> Pose:
    matrix = pose.world_from_head
    return Pose(move(matrix, pose.points), pose.normals @ matrix[:, :3].T, np.eye(3, 4))


def camera_of(canvas: Canvas, plate_from_camera: np.ndarray) -> Camera:
    """Its gate is the canvas's display window."""
    lens, size = canvas.canvas_from_stored @ plate_from_camera, np.array(canvas.size)
    focal = FILM_BACK_MM * lens[0, 0] / size[0]
    pitch = focal / lens.diagonal()[:2]
    offset = (canvas.display_window[:2] + size / 2 - lens[:2, 2]) * pitch * _TURN[:2]
    return Camera(float(focal), (size * pitch).tolist(), offset.tolist(), canvas.size, float(canvas.pixel_aspect))
