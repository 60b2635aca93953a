"""`faceswap3d weights`."""

from faceswap3d.cli.flags.machine import Cache, Config


def weights(cache: Cache = None, config: Config = None) -> None:
    """Download the pretrained networks ahead of time, and print the folder that holds them."""
    from faceswap3d.stages import weights as stage

    print(stage.weights(cache))
