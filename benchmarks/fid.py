"""Our FID arithmetic beside torchmetrics's, on the same features. It needs `pip install torchmetrics`."""

import time

import numpy as np
import torch
from commands import EXAMPLES
from torchmetrics.image.fid import FrechetInceptionDistance

from faceswap3d.backbones.inception import Inception
from faceswap3d.media import open_footage
from faceswap3d.media.encoding import encode
from faceswap3d.metrics.frechet import frechet_distance


class Given(torch.nn.Identity):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.num_features = count


def compare(label: str, first: np.ndarray, second: np.ndarray) -> None:
    started = time.process_time()
    ours = frechet_distance(first, second)
    middle = time.process_time()
    metric = FrechetInceptionDistance(Given(first.shape[1]))
    metric.update(torch.from_numpy(first), real=True)
    metric.update(torch.from_numpy(second), real=False)
    theirs = float(metric.compute())
    seconds = middle - started, time.process_time() - middle
    print(f"{label}: ours {ours:.4f} in {seconds[0]:.3f} CPU s, torchmetrics {theirs:.4f} in {seconds[1]:.3f} CPU s")


@torch.inference_mode()
def main() -> None:
    inception = Inception(None, torch.device("cpu"))

    def features(name: str) -> np.ndarray:
        frames = open_footage(EXAMPLES / name).read(range(0, 96, 6))
        images = (torch.from_numpy(encode(frame.linear())).permute(2, 0, 1)[None] for frame in frames)
        return torch.cat([inception(image) for image in images]).double().numpy()

    compare("16 frames of each example", features("actor.mp4"), features("shot.mp4"))
    random = np.random.default_rng(0)
    compare("2,000 random vectors of 256", *(random.normal(size=(2000, 256)) @ random.random((256, 256)) for _ in "ab"))


if __name__ == "__main__":
    main()
