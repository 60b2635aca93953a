"""What the landmarks say about each pose, as a Gaussian prior on a small change to it."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from faceswap3d.geometry.camera import rigid, turn_from_lens

TURNED = (52.0, 62.0)  # degrees of the landmarks' yaw, over which the outline comes to count


def nudged(pose: np.ndarray, change: np.ndarray) -> np.ndarray:
    """A (3, 4) pose turned about the head's axes by change[:3], and shifted along the camera's by change[3:6]."""
    return rigid(pose[:, :3] @ cv2.Rodrigues(change[:3])[0], pose[:, 3] + change[3:6])


def change_between(pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.r_[Rotation.from_matrix(pose[:, :3].T @ other[:, :3]).as_rotvec(), other[:, 3] - pose[:, 3]]


class PosePrior:
    def __init__(self, poses: np.ndarray, seen: np.ndarray) -> None:
        self.poses, self.seen = poses.copy(), seen
        self.turn = np.where(seen, np.linalg.norm(turn_from_lens(poses), axis=-1), np.inf)
        # Flow cannot see a move that all frames share, so the most frontal ones must hold the mesh in place.
        self._excess = np.minimum(self.turn - self.turn.min(), TURNED[1])

    def equations(self, index: int, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (6, 6) precision and its product with the change that the landmarks ask for."""
        if not self.seen[index]:
            return np.diag(1 / np.r_[[0.3] * 3, 30, 30, 0.1 * pose[2, 3]] ** 2), np.zeros(6)
        # The network's bias grows as the head turns, until outlines take over. Depth is as sure as the face's size.
        slack, depth = 1 + (self._excess[index] / 20) ** 2, np.linalg.norm(pose[:, 3])
        ray = pose[:, 3] / depth
        precision = np.diag(1 / np.r_[np.radians([2, 2, 1]), 0.7, 0.7, 0.7] ** 2)
        precision[3:, 3:] += np.outer(ray, ray) * ((0.01 * depth) ** -2 - 0.7**-2)
        wanted = change_between(pose, self.poses[index])
        precision /= slack**2
        precision /= 1 + wanted @ precision @ wanted / 30
        return precision, precision @ wanted
