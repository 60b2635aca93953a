"""Learn people from their photographs alone, and draw each learned outline on the profile photographs.

python benchmarks/stills.py FOLDER FOLDER... --project WORK [--minutes 3]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from commands import faceswap3d

from faceswap3d.comb.dataset import Dataset
from faceswap3d.comb.model import load_comb
from faceswap3d.comb.presets import PRESETS
from faceswap3d.comb.trainee import CombTrainee
from faceswap3d.composite.painter import Painter
from faceswap3d.face.crops import resize
from faceswap3d.face.solve import CROP_MM
from faceswap3d.geometry.camera import project, turn_from_lens
from faceswap3d.media import write_picture
from faceswap3d.media.encoding import decode
from faceswap3d.media.tints import narrow
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import find_model
from faceswap3d.store.performer import Performer
from faceswap3d.training.checkpoint import last_checkpoint
from faceswap3d.training.loop import make_optimiser

SIZE = 384
ROWS = slice(SIZE * 38 // 100, SIZE * 80 // 100)  # from the bridge of the nose to the chin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--project", type=Path, required=True, help="gets outlines.png")
    parser.add_argument("--minutes", type=float, default=3)
    given = parser.parse_args()
    for folder in given.folders:
        faceswap3d("prep", folder, "--as", folder.name, "--consent", "measurement", "--project", given.project)
    faceswap3d("train", *(f.name for f in given.folders), "--minutes", given.minutes, "--project", given.project)
    workspace = Workspace(given.project, device="cpu")
    model = find_model(workspace.project, None, None)
    comb, painter = load_comb(model, workspace.device), Painter(workspace.renderer, workspace.device)
    clips = [Performer.load(workspace.project, name).open_clips(workspace.project) for name in model.names]
    datasets = [
        Dataset(each, comb.design, size, workspace.device)
        for each, size in zip(clips, comb.design.crop_sizes, strict=True)
    ]
    # The checkpoint has each photograph's pose, as training refined it.
    trainee = CombTrainee(comb, datasets, PRESETS[model.preset], workspace.renderer)
    last_checkpoint(model.folder, print).restore(trainee.module, make_optimiser(trainee))
    sheet = np.zeros((len(datasets), SIZE, 4, SIZE, 3), np.float32)
    for row, name, dataset, nudges in zip(sheet, model.names, datasets, trainee.module["nudges"], strict=True):
        chosen = np.arange(len(dataset))
        views, ground = dataset.batch(chosen)
        with torch.no_grad():
            (views, nudge, _), (code, missed) = nudges(views, torch.from_numpy(chosen)), comb.encode(views.inputs)
            performance = comb.corrected(dataset.performance(chosen, dataset.neutral), missed + nudge)
            meshes = comb.face(name)(code, performance).geometry.permute(0, 2, 3, 1)
        yaws, gaps = turn_from_lens(views.camera_from_head.numpy())[:, 0], []
        for column, k in enumerate(np.flatnonzero(np.abs(yaws) > 60)[:4]):
            points = project(views.crop_from_head[k].numpy(), meshes[k].numpy()) * (*[SIZE / dataset.size] * 2, 1)
            mesh = painter.paint(points, np.ones((1, 1, 1)), (SIZE, SIZE))[..., 0] > 0.5
            figure = resize(ground[k, 0].numpy(), SIZE) < 0.5
            ours, true = (mask[ROWS, :: -int(np.sign(yaws[k]))].argmax(1) for mask in (mesh, figure))
            gaps.append(np.abs(ours - true).mean() * CROP_MM / SIZE)
            row[:, column] = resize(narrow(views.images[k].permute(1, 2, 0).numpy()), SIZE)
            row[:, column][mesh & (cv2.erode(mesh.astype(np.uint8), None) == 0)] = (0, 0.9, 0.9)
        print(f"{name}: {len(dataset)} photographs; mean mm from each profile's outline: {np.round(gaps, 1)}")
    write_picture(given.project / "outlines.png", decode(sheet.reshape(-1, 4 * SIZE, 3)))


if __name__ == "__main__":
    main()
