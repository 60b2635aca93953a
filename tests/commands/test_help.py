import subprocess
import sys
from importlib.metadata import version

from command import run

from faceswap3d.cli.app import COMMANDS


def test_help_lists_each_command_and_groups_its_flags():
    assert all(f"\n  {command.__name__} " in run("--help").stdout for command in COMMANDS)
    page = run("swap --help").stdout
    assert page.index("--source") < page.index("Blending:") < page.index("--feather") < page.index("Output:")
    assert run("--version").stdout == f"faceswap3d {version('faceswap3d')}\n"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "faceswap3d", "job", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded and not loaded & {"numpy", "torch", "cv2", "rich"}
