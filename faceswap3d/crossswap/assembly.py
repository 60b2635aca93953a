"""Assembling a run of CrossSwap: its networks, the people that it learns from and its starting weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from faceswap3d.composite.painter import Painter
from faceswap3d.crossswap.identity import CastRecogniser
from faceswap3d.crossswap.licensed import MAX_BYTES, LicensedRecogniser
from faceswap3d.crossswap.model import Networks, fits_scales
from faceswap3d.crossswap.network import CrossSwap
from faceswap3d.crossswap.presets import PRESETS, Design
from faceswap3d.crossswap.stills import Still, stills_of
from faceswap3d.crossswap.trainee import CrossTrainee
from faceswap3d.errors import InputError, UsageError
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.media.footage import reading
from faceswap3d.store.model import Model
from faceswap3d.store.records import digest
from faceswap3d.training.method import Request, Reuse, Run

_OPEN_PEOPLE = 8  # of a crowd; a pair of faces draws on three


class People(Sequence[Sequence[Still]]):
    """The cast, then any crowd, whose people are read from disk as they are drawn."""

    def __init__(self, request: Request) -> None:
        self._cast, crowd = [stills_of(clips) for clips in request.cast.values()], request.crowd or ()
        self._count = len(self._cast) + len(crowd)
        self._of_crowd = lru_cache(_OPEN_PEOPLE)(lambda index: stills_of([crowd[index]]))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._cast[index] if index < len(self._cast) else self._of_crowd(index - len(self._cast))


def assemble(request: Request, landmarks: FaceNetworks, cache: Path | None) -> Run:
    networks = _networks(request)
    networks.network.to(request.device)
    preset = replace(PRESETS[request.preset], design=networks.network.design)
    painter = Painter(request.renderer, request.device)
    people, cast = People(request), len(request.cast)
    trainee = CrossTrainee(
        networks.network, networks.recogniser, people, preset, landmarks, painter, cast, request.mixed
    )

    def initialise(earlier: Sequence[Model]) -> list[Reuse]:
        model = next((each for each in earlier if digest(each.design) == digest(networks.design)), None)
        if model:
            try:
                networks.load(model.weights())
            except RuntimeError as error:
                raise InputError(f"{model.path} does not fit its manifest: do without it by --restart") from error
        trainee.initialise(cache, warm=model is not None)
        return [Reuse(model, "the networks")] if model else []

    return Run(networks.stored(), networks.design, trainee, trainee.fixed_error, initialise)


def _networks(request: Request) -> Networks:
    design, path = _design(request), request.identity_model
    if path is None:
        return Networks(CrossSwap(design), CastRecogniser(design))
    with reading(path):
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError(f"--identity-model {path} must be an ONNX file of less than 2 GiB")
        onnx = path.read_bytes()
    recogniser = LicensedRecogniser(onnx, str(path), request.device)
    return Networks(CrossSwap(replace(design, embedding_size=recogniser.size)), recogniser, onnx)


def _design(request: Request) -> Design:
    design = PRESETS[request.preset].design
    if not fits_scales(sized := replace(design, image_size=request.size or design.image_size)):
        least = max(128, 2 ** (len(design.widths) + 1))
        raise UsageError(f"crossswap's {request.preset} takes a --size that is a power of two, from {least} up")
    return sized
