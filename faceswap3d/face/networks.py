"""MediaPipe's detector, landmark and person networks. Each takes encoded crops, (B, S, S, 3) in 0..1."""

from pathlib import Path

import numpy as np
import torch

from faceswap3d.face.tflite_file import read_tflite
from faceswap3d.face.tflite_graph import Graph
from faceswap3d.face.weights import read_network
from faceswap3d.geometry.landmarks import COUNT, EYES, IRISES
from faceswap3d.render.repeatable import one_thread

DETECTOR_SIZE = 192
LANDMARK_SIZE = 192
PERSON_SIZE = 256
_ANCHOR_STRIDE = 4
_NETWORKS = (
    "face_detection/face_detection_full_range_sparse",
    "face_landmark/face_landmark_with_attention",
    "selfie_segmentation/selfie_segmentation",
)


class FaceNetworks:
    def __init__(self, wheel: Path, device: torch.device) -> None:
        self._device = device
        detector, mesh, person = (read_tflite(read_network(wheel, name)) for name in _NETWORKS)
        self._detector, self._mesh, self._person = (Graph(each, device) for each in (detector, mesh, person))
        # Each attention head refines the very landmarks that place its window.
        windows = [node.options["subset_idxs"] for node in mesh.nodes if node.name == "Landmarks2TransformMatrix"]
        self._refined = dict(zip(("lips", "left_eye", "right_eye"), windows, strict=True))
        self._refined |= {"left_iris": IRISES[0], "right_iris": IRISES[1]}

    def detect(self, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each anchor: a logit (B, A), the box's side (B, A), and its centre and two eyes (B, A, 3, 2), in 0..1."""
        outputs = self._run(self._detector, crops * 2 - 1)
        boxes = outputs["Identity"].reshape(len(crops), -1, 8, 2)
        steps = np.arange(_ANCHOR_STRIDE / 2, DETECTOR_SIZE, _ANCHOR_STRIDE)
        anchors = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 1, 2)
        points = boxes[:, :, [0, 2, 3]] + anchors
        return outputs["Identity_1"], boxes[:, :, 1].max(-1) / DETECTOR_SIZE, points / DETECTOR_SIZE

    def landmarks(self, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Landmarks (B, 478, 3) in units of the crop's side, z away from the camera, and presence logits (B,)."""
        outputs = self._run(self._mesh, crops)
        points = self._points({name: torch.from_numpy(value).double() for name, value in outputs.items()})
        return points.numpy(), outputs["conv_faceflag"][:, 0]

    def landmarks_with_gradients(self, crops: torch.Tensor) -> torch.Tensor:
        return self._points(self._mesh(crops))

    def _points(self, outputs: dict[str, torch.Tensor]) -> torch.Tensor:
        mesh = outputs["output_mesh_identity"].unflatten(1, (-1, 3))
        points = torch.nn.functional.pad(mesh, (0, 0, 0, COUNT - mesh.shape[1]))
        for name, indices in self._refined.items():
            points[:, indices, :2] = outputs[f"output_{name}"].unflatten(1, (-1, 2))
        for eye, iris in zip(EYES, IRISES, strict=True):
            points[:, iris, 2] = points[:, eye.contour, 2].mean(1, keepdim=True)
        return points / LANDMARK_SIZE

    def person(self, crops: np.ndarray) -> np.ndarray:
        """The chance (B, S, S) that a pixel shows a person and not the background."""
        return self._run(self._person, crops)["activation_10"].reshape(crops.shape[:3])

    @torch.inference_mode()
    @one_thread()
    def _run(self, graph: Graph, crops: np.ndarray) -> dict[str, np.ndarray]:
        images = torch.from_numpy(crops).to(self._device, torch.float32)
        return {name: output.cpu().numpy() for name, output in graph(images).items()}
