import pytest
from training.puppets import NAMES, add_puppets

from faceswap3d.store.performer import Performer
from faceswap3d.store.project import Project


@pytest.fixture(scope="session")
def puppets(tmp_path_factory):
    """Each one's clips."""
    project = Project.at(tmp_path_factory.mktemp("puppets"))
    add_puppets(project, frames=8, size=128)
    return {name: Performer.load(project, name).open_clips(project) for name in NAMES}
