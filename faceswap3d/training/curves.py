"""A run's losses, as a table and as a picture."""

import csv
import io
from pathlib import Path

import cv2
import numpy as np

from faceswap3d.files import write_bytes
from faceswap3d.media import write_picture

_PANEL = (150, 480)
_MARGIN = 24


def write_curves(folder: Path, history: list[dict[str, float]]) -> None:
    history = [dict.fromkeys(history[-1], 0.0) | row for row in history]  # a resumed run may have a new term
    table = io.StringIO()
    writer = csv.DictWriter(table, list(history[-1]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(history)
    write_bytes(folder / "losses.csv", table.getvalue().encode())
    steps = np.array([row["step"] for row in history])
    names = [name for name in history[-1] if name not in ("step", "seconds")]
    panels = [_panel(name, steps, np.array([row[name] for row in history])) for name in names]
    write_picture(folder / "losses.png", (np.vstack(panels) / np.float32(255)) ** 2.2)


def _panel(name: str, steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    height, width = _PANEL
    panel = np.full((height, width, 3), 255, np.uint8)
    x = np.interp(steps, (0, steps[-1]), (_MARGIN, width - _MARGIN))
    y = np.interp(values, (0, max(values.max(), 1e-12)), (height - 8, _MARGIN + 4))
    cv2.rectangle(panel, (_MARGIN, _MARGIN + 4), (width - _MARGIN, height - 8), (200, 200, 200))
    cv2.polylines(panel, [np.c_[x, y].round().astype(np.int32)], False, (20, 90, 200), 2, cv2.LINE_AA)
    caption = f"{name}: {values[-1]:.4g} at step {steps[-1]} (axis 0 to {values.max():.3g})"
    cv2.putText(panel, caption, (_MARGIN, _MARGIN - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return panel
