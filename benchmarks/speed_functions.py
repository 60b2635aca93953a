"""The Python function behind each step of speed_commands.py."""

from collections.abc import Callable

from speed_commands import EDITS, STEPS, Job

from faceswap3d.edits.changes import Changes
from faceswap3d.edits.spelling import parse_edit
from faceswap3d.stages.blend import BlendSettings, blend
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.deliver import OutputSettings
from faceswap3d.stages.edit import EditSettings, edit
from faceswap3d.stages.export import export
from faceswap3d.stages.forget import forget
from faceswap3d.stages.job import JobSettings, job
from faceswap3d.stages.performers import prep_performer
from faceswap3d.stages.report import report
from faceswap3d.stages.report_footage import FootageStudy
from faceswap3d.stages.report_model import report_model
from faceswap3d.stages.report_shot import report_shot
from faceswap3d.stages.shots import prep_for_swap
from faceswap3d.stages.swap import SwapSettings, swap
from faceswap3d.stages.train import TrainSettings, train
from faceswap3d.stages.verify import verify
from faceswap3d.stages.weights import weights
from faceswap3d.stages.workspace import Workspace


def functions(work: Job) -> dict[str, Callable[[], object]]:
    workspace, plate, folder = Workspace(work.project), work.plate, work.folder
    project = workspace.project
    edits = Changes(tuple(parse_edit(*each) for each in EDITS.items()))

    def to(key: str, **settings: object) -> BlendSettings:
        return BlendSettings(OutputSettings(work.output(key)), **settings)

    def training(method: str) -> None:
        train(workspace, ["actor", "double"], TrainSettings(steps=STEPS[method], restart=True, method=method))

    def on_performer() -> None:
        FootageStudy(project, "actor").write(folder / "actor.html", *report(project, "actor").performers)

    return {
        "prep": lambda: prep_for_swap(workspace, plate),
        "swap": lambda: swap(workspace, plate, SwapSettings(blend=to("swap"))),
        "verify": lambda: verify([work.output("swap")], project=project),
        "blend": lambda: blend(workspace, plate, to("blend", feather=2)),
        "layers": lambda: blend(workspace, plate, to("layers", layers=True)),
        "report_shot": lambda: report_shot(workspace, plate, page=True),
        "usd": lambda: export(workspace, plate, folder / "face.usdc"),
        "nuke": lambda: export(workspace, plate, folder / "comp.nk"),
        "edit": lambda: edit(workspace, plate, EditSettings(edits, blend=to("edit"))),
        "job": lambda: job(workspace, [plate], folder / "job.sh", JobSettings("slurm")),
        "prep_occluded": lambda: prep_for_swap(workspace, work.occluded),
        "swap_occluded": lambda: swap(workspace, work.occluded, SwapSettings(blend=to("occluded"))),
        "weights": weights,
        "prep_performer": lambda: prep_performer(workspace, [plate], "third", "GRID"),
        "train": lambda: training("comb"),
        "train_crossswap": lambda: training("crossswap"),
        "temp": lambda: swap(workspace, plate, SwapSettings(Casting(method="crossswap"), to("temp"))),
        "report": lambda: report(project),
        "report_performer": on_performer,
        "report_model": lambda: report_model(workspace, "actor+double.draft", page=True),
        "obj": lambda: export(workspace, "actor", folder / "actor.obj"),
        "forget": lambda: forget(project, "actor"),
    }
