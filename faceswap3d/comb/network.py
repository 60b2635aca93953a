"""The shared encoder, and each performer's decoders and static face (paper 3.2)."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from faceswap3d.comb.layers import Decoder, Encoder, Pyramid
from faceswap3d.comb.openings import Eye, Mouth, Patch
from faceswap3d.comb.presets import WHOLE_CROP_SIZE, Architecture
from faceswap3d.face.likeness import MARKINGS_SIZE, Known, Portrait
from faceswap3d.geometry.expression import EYE_CONTROLS, MOUTH_CONTROLS, basic_moves
from faceswap3d.geometry.landmarks import COUNT, EYES, IRISES, MOUTH, NOSE
from faceswap3d.geometry.surface import spread, texel_centres
from faceswap3d.geometry.template import landmark_uv, plain_skin, region
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.render.repeatable import one_thread
from faceswap3d.training.tensors import resized, resized_onto

_TEXTURE_GAIN = 0.5
_PUPILS, _JAW = 4, 1
_WIDE = 3.0  # of the control for the lips' gap, whose unit is 4 mm
_LIPS_SHADE = 0.15  # in log
_MOST_MISSED = 3.0  # mm


@dataclass(frozen=True)
class Performance:
    """What the tracker says that a batch of faces are doing."""

    controls: Tensor  # (B, 14)
    deltas: Tensor  # (B, 3, G, G) mm
    openness: Tensor  # (B, 2) of each eye: 0 is shut and 1 neutral
    pupils: Tensor  # (B, 2, 2) x and y of each iris in head space
    view: Tensor  # (B, 2) x and y of the direction to the lens
    jaw: Tensor | float = 0.0  # (B,) mm that the lower teeth lie below their usual place, which no landmark shows


@dataclass(frozen=True)
class Decoded:
    """A batch of faces. The texture is kept as terms that add up to its logarithm, so that light is one more."""

    geometry: Tensor  # (B, 3, G, G) mm in head space
    deltas: Tensor  # (B, 3, G, G) the geometry decoder's own output
    trust: Tensor  # (1, 1, G, G) where the texture is plain skin that the footage showed
    static: Tensor  # (1, 3, T, T)
    dynamic: Tensor  # (B, 3, t, t), t <= T
    patches: list[Patch]  # of the eyes and mouth
    free: Tensor  # the texture decoder's own output, which nothing holds in check where the footage seldom shows it

    def texture(self, light: Tensor) -> Tensor:
        """(B, 3, T, T) encoded, in broad primaries, under a (B, 3, G, G) log gain."""
        total = resized_onto(resized_onto(light, self.dynamic), self.static).permute(0, 2, 3, 1)
        if self.patches:
            texels, terms, _ = zip(*self.patches, strict=True)
            total = total.flatten(1, 2).index_add(1, torch.cat(texels), torch.cat(terms, 1)).view_as(total)
        return total.exp().permute(0, 3, 1, 2)


class Face(nn.Module):
    """One performer: a tooth of the comb."""

    def __init__(self, design: Architecture, crop_size: int) -> None:
        super().__init__()
        self.design, self.crop_size, self.texture_size = design, crop_size, design.texture_size(crop_size)
        self.neutral: Tensor
        self.seen: Tensor
        self.plain: Tensor
        self.limits: Tensor
        self.markings: Tensor
        self.shape: Tensor
        self.inside: Tensor
        self.register_buffer("neutral", torch.zeros(COUNT, 3))
        self.register_buffer("seen", torch.ones(1, 1, design.geometry_size, design.geometry_size))
        self.register_buffer("limits", torch.zeros(2, EYE_CONTROLS + MOUTH_CONTROLS))  # of the controls in training
        self.register_buffer("plain", torch.from_numpy(plain_skin(design.geometry_size)), persistent=False)
        for name, value in vars(Portrait()).items():
            self.register_buffer(name, torch.from_numpy(value))
        self.static_texture = Pyramid(3, self.texture_size, (1.2, 0.6, 0.4))
        self.static_geometry = Pyramid(3, design.geometry_size, (1.0, 2.0, 3.0, 4.0))
        halved = len(design.texture_widths)
        self.texture_decoder = Decoder(_reach(design, design.dynamic_size >> halved), design.texture_widths, 3)
        halved = len(design.geometry_widths) + design.tracked
        self.geometry_decoder = Decoder(_reach(design, design.geometry_size >> halved), design.geometry_widths, 3)
        if design.tracked:
            self.eyes = nn.ModuleList(Eye(eye.contour, self.texture_size) for eye in EYES)
            self.mouth = Mouth(self.texture_size, MOUTH_CONTROLS + design.code_size, design.mouth_widths)
            inside = torch.from_numpy(region([MOUTH.contour], design.dynamic_size, 0, 0.01))
            rows = inside.any(1).nonzero()
            self._mouth_rows = [int(rows[0]), int(rows[-1]) + 1]
            self.register_buffer("inside", inside[slice(*self._mouth_rows)], persistent=False)

    @property
    def portrait(self) -> Portrait:
        return Portrait(self.markings.cpu().numpy(), self.shape.cpu().numpy())

    @torch.no_grad()
    def start_openings(self) -> None:
        """From the static texture and geometry. Teeth start as the eyes' whites would look behind the lips."""
        skin, whites = self.static_texture.start, []
        for eye, iris in zip(self.eyes, IRISES, strict=True):
            assert isinstance(eye, Eye)
            eye.start_from(skin, self.static_geometry.start, self.neutral[None, iris[0], :2])
            whites.append(eye.white(skin))
        self.mouth.start_from(skin, torch.maximum(*whites) - _LIPS_SHADE)

    @torch.no_grad()
    def resting_geometry(self) -> np.ndarray:
        """(G, G, 3) the learned shape with no expression."""
        code = self.neutral.new_zeros(1, len(self.geometry_decoder.reach))
        return (self.static_geometry() + self._deltas(code))[0].permute(1, 2, 0).cpu().numpy()

    @torch.no_grad()
    @one_thread()
    def known(self, key: str) -> Known:
        brightness = self.static_texture()[0].exp().mean(0)
        neutral, texture, seen = (value.cpu().numpy() for value in (self.neutral, brightness, self.seen[0, 0]))
        return Known(key, self.portrait, neutral, self.resting_geometry(), texture, seen)

    def _deltas(self, code: Tensor) -> Tensor:
        """Without the tracker's deltas to add to, the decoder must span whole expressions."""
        return resized(self.geometry_decoder(code), self.design.geometry_size) * (1 if self.design.tracked else 10)

    def forward(
        self, code: Tensor, performance: Performance, skin: Tensor | None = None, whites: float = 0.0
    ) -> Decoded:
        """`skin` stands in for the static texture, and `whites` is a log gain on the eyes and teeth."""
        design = self.design
        if design.tracked:
            # The mesh follows any expression, but the decoders cannot be trusted beyond what they have seen.
            code = torch.cat([performance.controls.clamp(*self.limits), code.tanh()], 1)
        deltas = self._deltas(code)
        geometry = self.static_geometry() + (deltas + performance.deltas if design.tracked else deltas)
        skin = self.static_texture() if skin is None else skin
        free = self.texture_decoder(code)
        dynamic, patches = _TEXTURE_GAIN * free, []
        if design.tracked:
            for k, eye in enumerate(self.eyes):
                patches.append(eye(skin, geometry, performance.pupils[:, k], performance.openness[:, k], whites))
            lips = self.neutral[None, MOUTH.upper[5], :2]
            unseen = (performance.controls - self.limits[1])[:, EYE_CONTROLS, None, None, None].clamp(0, 1)
            speech, jaw, view = code[:, EYE_CONTROLS:], performance.jaw, performance.view
            patches.append(self.mouth(skin, geometry, lips, speech, jaw, view, unseen, whites))
            # In the mouth the decoder may only shade, or it would paint teeth. In a wide one its shading would stretch.
            wide = (performance.controls[:, EYE_CONTROLS, None, None, None] - _WIDE).clamp(0, 1).maximum(unseen)
            above, mouth, below = dynamic.tensor_split(self._mouth_rows, 2)
            shade = mouth.mean(1, keepdim=True).clamp_max(0) * (1 - wide)
            dynamic = torch.cat([above, mouth.lerp(shade, self.inside), below], 2)
        return Decoded(geometry, deltas, self.seen * self.plain, skin, dynamic, patches, free)


class Comb(nn.Module):
    def __init__(self, design: Architecture, names: list[str]) -> None:
        super().__init__()
        self.design, self.names = design, names
        channels, size = (2, MARKINGS_SIZE) if design.tracked else (3, WHOLE_CROP_SIZE)
        moves = np.stack([spread(move, design.geometry_size) for move in basic_moves()])
        self.moves: Tensor
        self.register_buffer("moves", torch.from_numpy(moves), persistent=False)
        self.corrections = (_PUPILS + _JAW + len(moves)) * design.tracked
        self.encoder = Encoder(channels, size, design.encoder_widths, design.code_size + self.corrections)
        self.teeth = nn.ModuleList(Face(design, size) for _, size in zip(names, design.crop_sizes, strict=True))
        for part in self.modules():
            if isinstance(part, nn.Conv2d | nn.ParameterList | Pyramid):
                part.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The code, and what the picture says the tracker has missed. That is in mm, so it suits every face."""
        code, missed = self.encoder(inputs).tensor_split([self.design.code_size], 1)
        return code, _MOST_MISSED * (missed * 0.5 / _MOST_MISSED).tanh()

    def corrected(self, performance: Performance, by: Tensor) -> Performance:
        """With (B, `corrections`) changes to the pupils, the jaw, and each of the face's basic moves."""
        if not self.design.tracked:
            return performance
        pupils, jaw, moves = by.tensor_split([_PUPILS, _PUPILS + _JAW], 1)
        return replace(
            performance,
            deltas=performance.deltas + torch.tensordot(moves, self.moves, 1).permute(0, 3, 1, 2),
            pupils=performance.pupils + pupils.view(-1, 2, 2) / 2,
            jaw=2 * jaw[:, 0],
        )

    def face(self, name: str) -> Face:
        face = self.teeth[self.names.index(name)]
        assert isinstance(face, Face)
        return face


def _reach(design: Architecture, size: int) -> Tensor:
    everywhere = np.ones((design.code_size, size, size))
    if not design.tracked:
        return torch.from_numpy(everywhere).float()
    v, uv = texel_centres(size)[..., 1], landmark_uv()
    lower = smoothstep(uv[EYES[0].lower[4], 1], uv[NOSE[5], 1], v)
    return torch.from_numpy(np.stack([*[1 - lower] * EYE_CONTROLS, *[lower] * MOUTH_CONTROLS, *everywhere])).float()
