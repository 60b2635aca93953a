"""What `train` asks of a method, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from faceswap3d.render import Renderer
from faceswap3d.store.model import Model
from faceswap3d.store.performer import Clip
from faceswap3d.store.stills import Crowd
from faceswap3d.training.loop import Trainee


@dataclass(frozen=True)
class Request:
    cast: Mapping[str, Sequence[Clip]]  # in order
    preset: str
    size: int | None  # of the crops in pixels, if the user chose it
    device: torch.device
    renderer: Renderer
    identity_model: Path | None = None  # these two are only for a method that says that it takes them
    crowd: Crowd | None = None
    mixed: bool = True  # False: float32 throughout, even where bfloat16 is faster


@dataclass(frozen=True)
class Reuse:
    model: Model
    what: str  # for the user, as in "the encoder and actor's face"


@dataclass(frozen=True)
class Run:
    """It is assembled with torch's generator seeded, and then either restored from a checkpoint or initialised."""

    network: torch.nn.Module  # the part of the trainee's module that the model stores
    design: dict[str, Any]  # JSON, from which the network can be built again; a change starts a new run
    trainee: Trainee
    fixed_error: Callable[[], float]  # on frames that never change
    # Gets earlier models of this method and preset that share a performer, newest first. It must report each one
    # that it takes anything from, since the new model is then bound by that one's consent records.
    initialise: Callable[[Sequence[Model]], Sequence[Reuse]]
