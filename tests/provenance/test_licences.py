import re
import tomllib
from pathlib import Path

from faceswap3d.face.networks import _NETWORKS

ROOT = Path(__file__).parents[2]


def test_every_dependency_network_and_shipped_weight_is_listed():
    page, project = (
        (ROOT / "docs/licences.md").read_text(),
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"],
    )
    wanted = [
        *project["dependencies"],
        *(each for extra in project["optional-dependencies"].values() for each in extra),
    ]
    names = {re.match(r"[\w-]+", each)[0] for each in wanted} - {"faceswap3d"}
    package = ROOT / "faceswap3d"
    networks = {name.rpartition("/")[2] for name in _NETWORKS}
    weights = {path.relative_to(package).as_posix() for path in package.rglob("*.safetensors")}
    assert networks and weights
    assert [name for name in sorted(names | networks | weights) if f"`{name}`" not in page] == []
