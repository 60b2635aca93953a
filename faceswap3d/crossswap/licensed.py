"""A studio's own recognition network, from an ONNX file."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from faceswap3d.crossswap.onnx_graph import OnnxGraph
from faceswap3d.errors import InputError, first_line

MAX_BYTES = 2**31 - 1  # of one ONNX file
_USUAL_SIDE, _MAX_SIDE, _MAX_EMBEDDING = 112, 512, 4096


class LicensedRecogniser(nn.Module):
    """Aligned (B, 3, S, S) RGB faces in -1..1 to (B, `size`). It has no parameters, so is neither trained nor saved.

    As in InsightFace, a network that begins by scaling its input is given 0..255.
    """

    def __init__(self, contents: bytes, name: str, device: torch.device) -> None:
        super().__init__()
        try:
            self._graph = OnnxGraph(contents, device)
            self._batch, *axes = shape = self._graph.input_shape
            self._interleaved = len(axes) == 3 and axes[2] == 3
            sides = axes[:2] if self._interleaved else axes[1:]
            if len(axes) != 3 or 3 not in axes[::2] or self._batch > 1 or max(sides) > _MAX_SIDE:
                raise ValueError(f"its input is {shape}, but must be RGB faces of up to {_MAX_SIDE} pixels")
            self._sides = [side if side > 0 else _USUAL_SIDE for side in sides]
            self.size = self._probe(device)
        except (ValueError, TypeError, RuntimeError, LookupError, AttributeError) as error:
            raise InputError(f"cannot use {name} as an identity model: {first_line(error)}") from error

    def forward(self, faces: Tensor) -> Tensor:
        if list(faces.shape[2:]) != self._sides:
            faces = F.interpolate(faces, self._sides, mode="bilinear", antialias=True)
        faces = (faces + 1) * 127.5 if self._graph.scales_its_input else faces
        faces = faces.permute(0, 2, 3, 1) if self._interleaved else faces
        return torch.cat([self._graph(part).flatten(1) for part in faces.split(1 if self._batch == 1 else len(faces))])

    def _probe(self, device: torch.device) -> int:
        """Run it both ways on two made-up faces, so that it fails now and not in training."""
        faces = torch.rand(2, 3, *self._sides, generator=torch.Generator().manual_seed(0)).to(device) * 2 - 1
        with torch.enable_grad():
            embeddings = self(faces.requires_grad_())
            if len(embeddings) != 2 or not 2 <= embeddings.shape[1] <= _MAX_EMBEDDING:
                raise ValueError(f"it must give from 2 to {_MAX_EMBEDDING} numbers for each face")
            (gradient,) = torch.autograd.grad(embeddings[:, 0].sum(), faces)
        if not (embeddings.isfinite().all() and gradient.isfinite().all()):
            raise ValueError("its output is not finite")
        return embeddings.shape[1]
