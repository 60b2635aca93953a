"""A trial of a rasteriser on the machine in hand, so that a faulty one cannot spoil hours of training unseen."""

import torch

from faceswap3d.errors import ResourceError
from faceswap3d.render.fragments import interpolate
from faceswap3d.render.renderer import Renderer
from faceswap3d.render.topology import Topology, grid_topology

_SIZE = (24, 40)
_SHEETS = ((2, 3, 26, 15), (14, 9, 38, 21))  # left, top, right and bottom
_DEPTHS = ((1.0, 2.0), (4.0, 3.0))  # of each sheet, in each of two pictures


def require_true(renderer: Renderer, device: torch.device) -> None:
    """Each pixel of two overlapping sheets must see its own centre on the nearer one."""
    sheet, depths = grid_topology(7), torch.tensor(_DEPTHS)
    mesh = Topology(torch.cat([sheet.triangles, sheet.triangles + len(sheet.uv)]), sheet.uv.repeat(2, 1)).to(device)
    first, last = torch.tensor(_SHEETS).float()[:, None].split(2, 2)
    places = first + (last - first) * (sheet.uv - sheet.uv.min()) / (sheet.uv.max() - sheet.uv.min())
    points = torch.cat([places.expand(2, -1, -1, -1), depths[..., None, None].expand(-1, -1, len(sheet.uv), 1)], 3)
    points = points.flatten(1, 2).to(device)
    found = interpolate(renderer.rasterize(points, mesh, _SIZE), mesh, points).cpu()

    centres = torch.stack(torch.meshgrid(torch.arange(_SIZE[1]), torch.arange(_SIZE[0]), indexing="xy")) + 0.5
    inside = ((centres > first.mT[..., None]) & (centres < last.mT[..., None])).all(1)
    nearest = torch.where(inside, depths[..., None, None], torch.inf).amin(1, keepdim=True)
    expected = torch.where(nearest.isfinite(), torch.cat([centres.expand(2, -1, -1, -1), nearest], 1), 0)
    if not torch.allclose(found, expected, atol=0.01):
        raise ResourceError(
            f"the {renderer.name} renderer draws a test scene wrongly on {device}: try another --renderer"
        )
