"""One training step of CrossSwap. The recogniser and the U-nets learn first, then the generator and its critic."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from faceswap3d.composite.painter import Painter
from faceswap3d.crossswap import losses
from faceswap3d.crossswap.discriminator import Discriminator
from faceswap3d.crossswap.identity import CastRecogniser, embed, reframed
from faceswap3d.crossswap.lessons import Lesson, Lessons, batched
from faceswap3d.crossswap.network import CrossSwap
from faceswap3d.crossswap.presets import Preset
from faceswap3d.crossswap.stills import Still
from faceswap3d.face.networks import LANDMARK_SIZE, FaceNetworks
from faceswap3d.media.encoding import decode
from faceswap3d.training.precision import bfloat16, has_bfloat16
from faceswap3d.training.tensors import planes

_PORTRAITS = 16  # in each of the recogniser's batches
_BACKBONE_RATE = 5e-5
_LANDMARK_MARGIN = 1.25  # the landmark network expects that much more round a face than a crop has
_FIXED_PAIRS = 4
_VALIDATION_PAIRS = 16
_PREVIEW_PAIRS = 6


class CrossTrainee:
    """A `CastRecogniser` is trained on `people`. Any other recogniser is left as it is, and out of checkpoints.

    The first `cast` people may be sources, so previews show only them.
    """

    def __init__(
        self,
        network: CrossSwap,
        recogniser: nn.Module,
        people: Sequence[Sequence[Still]],
        preset: Preset,
        landmarks: FaceNetworks,
        painter: Painter,
        cast: int,
        mixed: bool = True,
    ) -> None:
        self._network, self._recogniser, self._preset, self._landmarks = network, recogniser, preset, landmarks
        self._lessons, self._device = Lessons(people, network.design, painter), network.generator.head.weight.device
        self._mixed = mixed and has_bfloat16(self._device)
        self._shown = Lessons([people[k] for k in range(cast)], network.design, painter)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(len(people))
            self._critic = Discriminator(preset.critic_widths, preset.critic_scales)
            self._centres = nn.Embedding(len(people), network.design.embedding_size)
        parts: dict[str, nn.Module] = {"network": network, "critic": self._critic}
        if isinstance(recogniser, CastRecogniser):
            parts |= {"recogniser": recogniser, "centres": self._centres}
        self.module: nn.Module = nn.ModuleDict(parts)
        self.module.register_buffer("warm", torch.zeros(()))  # a checkpoint must remember it
        self.module.to(self._device)

    def initialise(self, cache: Path | None = None, warm: bool = False) -> None:
        """`warm`: the networks hold an earlier model's weights, so the generator learns from the first step."""
        self.module.get_buffer("warm").fill_(warm)
        if isinstance(self._recogniser, CastRecogniser) and not warm:
            self._recogniser.start(cache)

    def parameter_groups(self) -> list[dict[str, object]]:
        rate = self._preset.rate
        groups: list[dict[str, object]] = [
            {"params": list(self._network.parameters()), "lr": rate, "betas": (0.5, 0.99), "eps": 1e-8},
            {"params": list(self._critic.parameters()), "lr": rate / 2, "betas": (0.0, 0.99), "eps": 1e-8},
        ]
        if isinstance(own := self._recogniser, CastRecogniser):
            groups += [
                {"params": [*own.head.parameters(), self._centres.weight], "lr": 1e-3},
                {"params": [p for p in own.backbone.parameters() if p.requires_grad], "lr": _BACKBONE_RATE},
            ]
        return groups

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        preset = self._preset
        weights = asdict(preset.weights) | {"discriminator": 1.0, "arcface": 1.0}
        batch = self._batch(rng)
        terms, warm = {}, self.module.get_buffer("warm")
        if done < preset.pretraining and isinstance(self._recogniser, CastRecogniser):
            terms["arcface"] = self._arcface(rng)
        if done < preset.pretraining and preset.pretrain_unets:
            terms["unet"] = self._unet_loss(batch, *self._attributes(batch))
        if not terms or warm:  # once it has begun, the generator must follow any change in what feeds it
            warm.fill_(1)
            terms |= self._swap_losses(batch, done >= preset.landmarks_from)
        return {name: weight * terms.get(name, batch.source.new_zeros(())) for name, weight in weights.items()}

    def fixed_error(self) -> float:
        """Of the same few training pairs."""
        return self._error(_FIXED_PAIRS, held_out=False)

    def validate(self) -> float | None:
        return self._error(_VALIDATION_PAIRS, held_out=True)

    @torch.no_grad()
    def preview(self) -> np.ndarray:
        """Rows of references, targets, what the source's U-net sees, and swaps."""
        rng = np.random.default_rng(0)
        batch = batched([self._shown.crossed(rng) for _ in range(_PREVIEW_PAIRS)], self._device)
        rows = (batch.reference, batch.real, batch.source, self._swap(batch, *self._attributes(batch))[0])
        sheet = torch.cat([torch.cat(list(row[:, :3]), 2) for row in rows], 1)
        return decode(sheet.permute(1, 2, 0).cpu().numpy()).clip(0)

    def _batch(self, rng: np.random.Generator) -> Lesson[Tensor]:
        preset, lessons = self._preset, self._lessons
        crossed = [lessons.crossed(rng) for _ in range(preset.crossed)]
        matched = [lessons.matched(rng, rng.random() < preset.disguised) for _ in range(preset.matched)]
        return batched(crossed + matched, self._device)

    @torch.no_grad()
    def _error(self, count: int, held_out: bool) -> float:
        rng, errors = np.random.default_rng(0), []
        for _ in range(count):
            pair = batched([self._lessons.matched(rng, disguised=True, held_out=held_out)], self._device)
            errors.append(float(self._reconstruction(self._swap(pair, *self._attributes(pair))[0], pair, 0)))
        return float(np.mean(errors))

    def _swap_losses(self, batch: Lesson[Tensor], with_landmarks: bool) -> dict[str, Tensor]:
        crossed, frozen = self._preset.crossed, self._preset.pretrain_unets
        with torch.set_grad_enabled(torch.is_grad_enabled() and not frozen):
            source, target = self._attributes(batch)
        swap, generated, embeddings = self._swap(batch, source, target)
        terms = {
            "attribute": losses.attribute(generated, target[1:]),
            "reconstruction": self._reconstruction(swap, batch, crossed),
            **self._adversarial(swap, batch.real[:, :3]),
            **self._identity(swap[:crossed], batch, embeddings),
        }
        if not frozen:
            terms["unet"] = self._unet_loss(batch, source, target)
        if with_landmarks:
            found = self._find_landmarks(swap[:crossed])
            terms["landmark"] = losses.landmark(found, self._find_landmarks(batch.target[:crossed]))
            terms["shape"] = losses.shape(found, batch.landmarks[:crossed])
        return terms

    def _attributes(self, batch: Lesson[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        with self._fast():
            return self._network.source_unet(batch.source), self._network.target_unet(batch.target)

    def _swap(
        self, batch: Lesson[Tensor], source: list[Tensor], target: list[Tensor]
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        """The pictures, the generator's features, and the sources' embeddings."""
        embeddings = self._embed(batch.reference, batch.reference_grid)
        with self._fast():
            output, features = self._network.generate(source, target, embeddings, batch.coefficients)
        return self._network.picture(output, batch.source, batch.target), features, embeddings

    def _reconstruction(self, swap: Tensor, batch: Lesson[Tensor], first: int) -> Tensor:
        """Of the pairs from `first` on, which are matched."""
        real, landmarks = batch.real[first:], batch.landmarks[first:]
        return losses.reconstruction(swap[first:], real[:, :3], losses.emphasis(real[:, 3:], landmarks))

    def _unet_loss(self, batch: Lesson[Tensor], source: list[Tensor], target: list[Tensor]) -> Tensor:
        with self._fast():
            rebuilt = self._network.source_unet.reconstruct(source), self._network.target_unet.reconstruct(target)
        return losses.unet(rebuilt[0], batch.source) + losses.unet(rebuilt[1], batch.target)

    def _adversarial(self, swap: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Both sides' losses, each of which moves only its own side, so that one backward pass serves."""
        with self._fast():
            with _held(self._critic):
                fooled = self._critic(swap)
            judged = self._critic(real), self._critic(swap.detach())
        return {"adversarial": losses.adversarial(fooled), "discriminator": losses.discriminator(*judged)}

    def _identity(self, swap: Tensor, batch: Lesson[Tensor], sources: Tensor) -> dict[str, Tensor]:
        count = len(swap)
        swapped = self._embed(swap, batch.swap_grid[:count])
        others = torch.cat([self._embed(batch.real[:count], batch.real_grid[:count]), sources[count:]])
        strangers = batch.people[:count, :1] != batch.people[:, 1]
        return {
            "identity": losses.identity(swapped, sources[:count]),
            "contrastive": losses.contrastive(swapped, sources[:count], others, strangers),
        }

    def _embed(self, pictures: Tensor, grids: Tensor) -> Tensor:
        with _held(self._recogniser), self._fast(isinstance(self._recogniser, CastRecogniser)):
            return embed(self._recogniser, pictures, grids)

    def _arcface(self, rng: np.random.Generator) -> Tensor:
        crops, grids, people = zip(*(self._lessons.portrait(rng) for _ in range(_PORTRAITS)), strict=True)
        with self._fast():
            embeddings = embed(self._recogniser.train(), planes(crops, self._device), self._tensor(grids))
        self._recogniser.eval()
        return losses.arcface(embeddings, self._centres.weight, self._tensor(people))

    def _find_landmarks(self, pictures: Tensor) -> Tensor:
        wider = _LANDMARK_MARGIN * torch.eye(2, 3, device=self._device).expand(len(pictures), 2, 3)
        found = self._landmarks.landmarks_with_gradients(reframed(pictures, wider, LANDMARK_SIZE).permute(0, 2, 3, 1))
        return 0.5 + _LANDMARK_MARGIN * (found[..., :2] - 0.5)

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.from_numpy(np.array(values)).to(self._device)

    def _fast(self, allowed: bool = True) -> AbstractContextManager[object]:
        return bfloat16(self._device, allowed and self._mixed)


@contextmanager
def _held(module: nn.Module) -> Iterator[None]:
    """Gradients pass through what runs inside to its inputs, and leave its weights alone."""
    learning = [parameter for parameter in module.parameters() if parameter.requires_grad]
    module.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in learning:
            parameter.requires_grad_(True)
