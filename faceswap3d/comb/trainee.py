"""One training step of the comb: each performer's frames, encoded, decoded as themselves and rendered back."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.comb import losses
from faceswap3d.comb.dataset import Dataset
from faceswap3d.comb.layers import Pyramid
from faceswap3d.comb.light import light_of, unwrap, vertices
from faceswap3d.comb.network import Comb, Decoded, Face
from faceswap3d.comb.nudges import Nudges
from faceswap3d.comb.presets import Preset, delta_weights
from faceswap3d.comb.samples import Views
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.landmarks import EYES, LIPS
from faceswap3d.geometry.template import region
from faceswap3d.media.encoding import decode
from faceswap3d.media.tints import narrow
from faceswap3d.render import Renderer, grid_topology
from faceswap3d.render.shading import facing
from faceswap3d.training.abreast import Part, mean_of
from faceswap3d.training.tensors import planes, resized, uploaded

_LIPS_SLACK = 1.0  # mm
_START_FRAMES = 48
_CODE_NOISE = 0.3
_SKIN_RESTRAINT = 5.0  # the skin fills more of the picture than an eye or the mouth
_PREVIEW_FRAMES = 4
_PREVIEW_SIZE = 224


class CombTrainee:
    def __init__(self, comb: Comb, datasets: Sequence[Dataset], preset: Preset, renderer: Renderer) -> None:
        size, device = comb.design.geometry_size, comb.moves.device
        self._nudges = torch.nn.ModuleList(Nudges(len(dataset), comb.corrections) for dataset in datasets).to(device)
        self.module: torch.nn.Module = torch.nn.ModuleDict({"comb": comb, "nudges": self._nudges})
        self._comb, self._preset, self._renderer = comb, preset, renderer
        self._cast = [(comb.face(name), dataset) for name, dataset in zip(comb.names, datasets, strict=True)]
        self._topology = grid_topology(size).to(device)
        features = torch.from_numpy(region([LIPS.contour, *(eye.contour for eye in EYES)], size, 0.01, 0.02)).ravel()
        self._feature_vertices, self._features = features.nonzero()[:, 0].to(device), features[features > 0].to(device)

    @torch.no_grad()
    def initialise(self) -> None:
        """Start each performer from their tracked neutral shape, and the mean of their unwrapped frames."""
        for face, dataset in self._cast:
            device, size = face.neutral.device, face.texture_size
            face.static_geometry.start.copy_(planes([dataset.geometry], device))
            for name, value in (
                vars(dataset.portrait) | {"neutral": dataset.neutral, "limits": dataset.limits}
            ).items():
                face.get_buffer(name).copy_(torch.from_numpy(value))
            sums = torch.zeros(5, size, size, device=device)
            for index in _spaced(dataset.training, _START_FRAMES):
                views, _ = dataset.batch([index])
                geometry = face.static_geometry.start + dataset.performance([index], dataset.neutral).deltas
                seen, bare = unwrap((views.images, views.face), views.crop_from_head, resized(geometry, size))
                front = resized(facing(views.camera_from_head, geometry), size) ** 2
                sums += (torch.cat([seen * bare, bare, torch.ones_like(front)], 1) * front)[0]
            share = sums[3] / (sums[4] + 1e-3 * sums[4].max())
            mean = (sums[:3] / sums[3].clamp_min(1e-8)).permute(1, 2, 0).cpu().numpy()
            known = (4 * share).clamp_max(1).cpu().numpy()
            face.static_texture.start.copy_(planes([np.log(fill_in(mean, known).clip(0.02))], device))
            face.seen.copy_(F.adaptive_avg_pool2d(share[None, None], face.design.geometry_size))
            if face.design.tracked:
                face.start_openings()

    def parameter_groups(self) -> list[dict[str, object]]:
        static = {p for module in self._comb.modules() if isinstance(module, Pyramid) for p in module.parameters()}
        return [
            {"params": [p for p in self._comb.parameters() if p in static], "lr": 2e-3, "eps": 1e-7},
            {"params": [p for p in self._comb.parameters() if p not in static], "lr": self._preset.rate},
            {"params": list(self._nudges.parameters()), "lr": 1e-2},
        ]

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        return self.losses_of(*self.draw(rng, done))

    def draw(self, rng: np.random.Generator, done: float) -> tuple[Tensor, ...]:
        """The host's part of a step: each performer's frames, their slots and noise, and the weights that change."""
        design, batch, frames, slots, noise = self._comb.design, self._preset.batch, [], [], []
        for _, dataset in self._cast:
            frames.append(dataset.draw(rng, batch))
            slots.append(dataset.place(frames[-1]))
            # Noise and a price on the code keep it to what the tracker cannot say.
            noise.append(rng.standard_normal((batch, design.code_size)) * _CODE_NOISE * design.tracked)
        reals = (np.array(each, np.float32) for each in (noise, delta_weights(self._preset.weights, done)))
        return tuple(uploaded(each, self._comb.moves.device) for each in (np.array(frames), np.array(slots), *reals))

    def losses_of(self, *drawn: Tensor) -> dict[str, Tensor]:
        """The device's part. A GPU replays it as a graph, so it reads no value and makes no tensor from the host's."""
        return mean_of([part() for part in self.parts(*drawn)])  # equation 8

    def parts(self, *drawn: Tensor) -> list[Part]:
        *each_performer, weights = drawn
        return [partial(self._losses, k, *own, *weights) for k, own in enumerate(zip(*each_performer, strict=True))]

    def _losses(
        self, performer: int, chosen: Tensor, slots: Tensor, noise: Tensor, zero: Tensor, tracked: Tensor
    ) -> dict[str, Tensor]:
        weights, design = self._preset.weights, self._comb.design
        (face, dataset), nudges = self._cast[performer], self._nudges[performer]
        views, background, performance = dataset.at(slots)
        tracked_shape = face.static_geometry.start + performance.deltas
        code, missed = self._comb.encode(views.inputs)
        if design.tracked:
            views, nudge, nudged = nudges(views, chosen)
            performance = self._comb.corrected(performance, missed + nudge)
        corrected_shape = face.static_geometry.start + performance.deltas
        decoded = face(code + noise, performance)
        rendered = self._render(decoded, views)
        mismatch = losses.mismatch(rendered, views.images, views.face, background)
        astray = decoded.deltas if design.tracked else decoded.deltas - performance.deltas
        step = {
            "reconstruction": weights.reconstruction * mismatch.dssim,
            "silhouette": weights.silhouette * mismatch.silhouette,
            "laplacian": weights.laplacian * losses.laplacian(decoded.geometry, corrected_shape),
            "delta_zero": zero * losses.delta_distance(decoded.deltas),
            "delta_tracked": tracked * losses.delta_distance(astray),
        }
        if design.tracked:
            step["colour"] = weights.colour * mismatch.colour
            step["features"] = weights.features * self._features_error(rendered, decoded.geometry, views)
            # Until the teeth are learned, a shut mouth looks less wrong than an open one.
            step["lips"] = weights.lips * losses.beyond(
                face.mouth.parting(decoded.geometry - tracked_shape), _LIPS_SLACK
            )
            step["code"] = weights.code * code.square().sum(1).mean()
            step["pose"] = weights.pose * (nudged + missed.square().sum(1).mean())
            insides = sum(losses.restraint(change) for patch in decoded.patches for change in patch.free)
            step["restraint"] = weights.restraint * (_SKIN_RESTRAINT * losses.restraint(decoded.free) + insides)
        return step

    def _features_error(self, rendered: Tensor, geometry: Tensor, views: Views) -> Tensor:
        """In UV space, where a barely parted mouth or eye counts for as much as a wide one."""
        points = geometry.detach().flatten(2).index_select(2, self._feature_vertices)[:, :, None]
        seen, wanted, bare = unwrap((rendered, views.images, views.face), views.crop_from_head.detach(), points)
        return losses.colour(seen[:, :3], wanted, bare * self._features)

    @torch.no_grad()
    def fixed_error(self) -> float:
        """Of one training batch, always the same."""
        return float(self.losses(np.random.default_rng(0), 0.0)["reconstruction"])

    def validate(self) -> float | None:
        errors = []
        for face, dataset in self._cast:
            for start in range(0, len(dataset.held_out), 4):
                views, decoded = self._perform(face, dataset, dataset.held_out[start : start + 4])
                rendered = self._render(decoded, views)
                errors.append(float(losses.mismatch(rendered, views.images, views.face, 1 - views.face).dssim))
        return float(np.mean(errors)) if errors else None

    def preview(self) -> np.ndarray:
        """For each performer, rows of frames, reconstructions, the learned shape, and the next performer's face."""
        rows = []
        for k, (face, dataset) in enumerate(self._cast):
            chosen = np.resize(
                _spaced(dataset.held_out if len(dataset.held_out) > 8 else dataset.training, _PREVIEW_FRAMES),
                _PREVIEW_FRAMES,
            )
            views, own = self._perform(face, dataset, chosen)
            swapped = self._perform(self._cast[(k + 1) % len(self._cast)][0], dataset, chosen)[1]
            clay = 0.1 + 0.7 * facing(views.camera_from_head, own.geometry).expand(-1, 3, -1, -1)
            shown = [self._render(own, views), self._draw(own.geometry, clay, views), self._render(swapped, views)]
            for images in (views.images, *(each[:, :3] for each in shown)):
                rows.append(torch.cat(list(resized(images, _PREVIEW_SIZE)), 2))
        columns = [torch.cat(rows[k : k + 4], 1) for k in range(0, len(rows), 4)]
        return decode(narrow(torch.cat(columns, 2).permute(1, 2, 0).cpu().numpy())).clip(0)

    def _perform(self, face: Face, dataset: Dataset, chosen: np.ndarray) -> tuple[Views, Decoded]:
        views = dataset.batch(chosen)[0]
        code, missed = self._comb.encode(views.inputs)
        return views, face(code, self._comb.corrected(dataset.performance(chosen, face.neutral.cpu().numpy()), missed))

    def _render(self, decoded: Decoded, views: Views) -> Tensor:
        return self._draw(
            decoded.geometry, decoded.texture(light_of(self._comb.design, decoded, views, decoded.geometry)), views
        )

    def _draw(self, geometry: Tensor, texture: Tensor, views: Views) -> Tensor:
        points = vertices(views.crop_from_head, geometry)
        return self._renderer.render(points, self._topology, texture, (views.images.shape[2], views.images.shape[3]))


def _spaced(indices: np.ndarray, count: int) -> np.ndarray:
    return indices[np.unique(np.linspace(0, len(indices) - 1, count).astype(int))]
