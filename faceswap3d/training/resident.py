"""Training data that is prepared once and then stays on the device, as far as there is room."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from faceswap3d.training.tensors import uploaded

_HOST_BYTES = 2**30
_GPU_SHARE = 0.5  # of its free memory; a step needs the rest


def room_on(device: torch.device) -> int:
    """The bytes that one run's data may take."""
    return int(_GPU_SHARE * torch.cuda.mem_get_info(device)[0]) if device.type == "cuda" else _HOST_BYTES


class Resident:
    """`count` rows of named tensors, of which `make` gives a batch when they are first wanted.

    Rows beyond `room` bytes are made again each time, in one of `batch` spare slots.
    """

    def __init__(
        self, make: Callable[[list[int]], Mapping[str, Tensor]], count: int, batch: int, room: int, device: torch.device
    ) -> None:
        self._make, self._device, example = make, device, make([0])
        each = sum(value.nbytes for value in example.values())
        self._kept = min(count, room // each)
        self.bytes = self._kept * each
        self._held = np.full(self._kept + batch, -1)  # the row in each slot
        self._columns = {
            name: value.new_empty(len(self._held), *value.shape[1:], device=device) for name, value in example.items()
        }

    def place(self, rows: np.ndarray) -> np.ndarray:
        """The slots that hold these rows until the next call."""
        slots = np.where(rows < self._kept, rows, self._kept + np.arange(len(rows)))
        if (missing := self._held[slots] != rows).any():
            for name, values in self._make(rows[missing].tolist()).items():
                for slot, value in zip(slots[missing].tolist(), uploaded(values, self._device), strict=True):
                    self._columns[name][slot] = value
            self._held[slots] = rows
        return slots

    def at(self, slots: Tensor) -> dict[str, Tensor]:
        return {name: column.index_select(0, slots) for name, column in self._columns.items()}
