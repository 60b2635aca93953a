"""The consent that a source must have before a model learns or renders their face."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from faceswap3d.errors import UsageError
from faceswap3d.provenance.clearance import clear, production_of
from faceswap3d.provenance.consent import Consent, same
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model, find_model, list_models
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import USUAL_METHOD, locked


def record_consent(workspace: Workspace, name: str, consent: str) -> Performer:
    """Give, renew or withdraw a performer's consent, with a reference or the path of a TOML record."""
    project = workspace.project
    # A mistyped name must not look like a withdrawal that took effect.
    if not any(name in model.consent for model in list_models(project)):
        Performer.load(project, name)
    given = accept_consent(workspace, name, consent)
    with locked(project.performer(name)):
        performer = Performer.find(project, name) or Performer(name)
        performer = with_consent(performer, given)
        performer.save(project)
    return performer


def accept_consent(workspace: Workspace, name: str, consent: str | None) -> Performer:
    """A performer with no clips yet, and with what `--consent` names. A record that stops jobs is still kept."""
    project = workspace.project
    if consent is None:
        return Performer(name)
    record, path = Consent.given(consent)
    production = record.production and production_of(project, workspace.studio, but=name)
    if production and not same(production, record.production or "") and not record.withdrawn:
        raise UsageError(
            f"the consent record {path} is for the production {record.production!r}, not {production!r}: "
            "give this production's record, or name the production with --production"
        )
    if reason := record.objection(datetime.now(UTC)):
        workspace.progress.note(f"{name}'s consent {reason}: nothing will be trained or rendered with their face")
    return Performer(name, record.text, consent_file=project.relative(path) if path else None)


def require_consent(workspace: Workspace, consent: str | None) -> None:
    """Stop before any work if what `--consent` names would stop the training."""
    record, studio = Consent.given(consent or "")[0], workspace.studio
    production = record.production and production_of(workspace.project, studio)
    if reason := record.objection(datetime.now(UTC), production, studio.use):
        raise UsageError(f"the consent {consent} {reason}")


def with_consent(performer: Performer, given: Performer) -> Performer:
    return replace(performer, consent=given.consent, consent_file=given.consent_file) if given.consent else performer


def consent_to_train(workspace: Workspace, cast: Sequence[Performer]) -> dict[str, str | None]:
    """Check the cast, and give the records to bind into their model."""
    if bare := next((each.name for each in cast if not each.clips), None):
        raise UsageError(f"{bare} has no footage in this project: add some with `faceswap3d prep FOOTAGE --as {bare}`")
    clear(workspace.project, workspace.studio, cast[0].name, {each.name: None for each in cast[1:]})
    return {each.name: each.consent for each in cast}


def may_inherit(workspace: Workspace, model: Model, names: Sequence[str]) -> bool:
    """Whether all whom an earlier model has learned, apart from the new cast, still let it be built on."""
    try:
        consent_to_inherit(workspace, names[0], {k: text for k, text in model.consent.items() if k not in names})
    except UsageError as error:
        workspace.progress.note(f"nothing is reused from {model.folder.name}, as {error}")
        return False
    return True


def consent_to_inherit(workspace: Workspace, source: str, copies: Mapping[str, str | None]) -> dict[str, str | None]:
    """Check those whom a model has learned only through earlier models, and give the records to bind into it."""
    records = _renewed(workspace, copies)
    clear(workspace.project, workspace.studio, source, records, remedy="`faceswap3d train --restart` does without them")
    return records


def rebind_consent(
    workspace: Workspace, names: Sequence[str], preset: str = "draft", method: str = USUAL_METHOD
) -> Model:
    """Put the project's current records into a trained model. It needs no footage, and changes no weight."""
    project = workspace.project
    folder = find_model(project, project.model(names, preset, method).name, None).folder
    with locked(folder, wait=False):
        model = Model.open(folder)
        clear(project, workspace.studio, names[0], {name: None for name in model.consent if name != names[0]})
        model = replace(model, consent=_renewed(workspace, model.consent))
        model.save(model.weights())
    return model


def consent_to_render(workspace: Workspace, model: Model, source: str) -> Consent:
    """Check the model's copies and the project's records, for everyone whom the model has learned."""
    method = [] if model.method == USUAL_METHOD else ["--method", model.method]
    command = shlex.join(["faceswap3d", "train", *model.names, *method, "--preset", model.preset, "--rebind"])
    remedy = f"`{command}` binds the project's current records"
    # A source whose face comes from their own still needs only the project's record.
    bound = {name: text for name, text in model.consent.items() if text or name != source or not model.any_source}
    return clear(workspace.project, workspace.studio, source, bound, f"the model {model.folder.name}", remedy)


def _renewed(workspace: Workspace, copies: Mapping[str, str | None]) -> dict[str, str | None]:
    project = workspace.project
    given = {name: Performer.load(project, name).consent for name in copies if Performer.exists(project, name)}
    return {name: given.get(name) or copy for name, copy in copies.items()}
