"""All that is wrong with a config's file: one diagnostic for each mistake, at its line."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from vorq_lab.advice import file_rules
from vorq_lab.advice.cures import Treatment, cures, diagnose, key_of, still_found
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import Edit, edits_between, instruction
from vorq_lab.advice.file_rules import KeyLines
from vorq_lab.advice.page_rules import of_pages
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.metrics_pages import Reading
from vorq_lab.words import joined, sentence

IsSafe = Callable[[Deployment, Deployment], bool]  # Of a change, from the first to the second.

_NO_SAFE_EDIT = "No edit that was tried mends it safely. `vorq-lab size` weighs the choices."


class Prescription(NamedTuple):
    diagnostics: list[Diagnostic]  # Each with its edits.
    cured: Deployment  # With the edits of all the warnings.


class Review:
    """The rules see a misspelt key as its owner meant it, so that they do not report it again."""

    def __init__(
        self,
        file: ConfigFile,
        deployment: Deployment,
        pages: Reading | None = None,
        ignore: Collection[str] = (),
    ) -> None:
        self._deployment, self._ignore, self._lines = deployment, ignore, KeyLines(file)
        self._strays = [key for key in file_rules.stray_keys(file) if key.code not in ignore]
        self._of_file = [*file_rules.repeated_keys(file), *file_rules.health_paths(file)]
        self._of_pages = list(of_pages(pages, deployment)) if pages else []
        self._meant = deployment.with_config(file_rules.as_meant(file.config, self._strays))

    def diagnostics(self) -> list[Diagnostic]:
        """Return them with no cure, since only `prescribe` knows which are safe."""
        groups = _by_mistake(self._found(self._meant))
        return [replace(_as_one(group), cure="") for group in groups]

    def prescribe(self, is_safe: IsSafe) -> Prescription:
        """Give each mistake its edits. They are safe together, and any note's are on top."""
        for start in (self._meant, self._deployment):
            found = self._found(start)
            treatment = self._treat([each for each in found if each.warns], start, is_safe)
            if is_safe(self._deployment, treatment.cured):
                break
        cured = treatment.cured
        for note in (each for each in found if not each.warns):
            treatment = _with_note(treatment, note, is_safe)
        edits = edits_between(self._deployment.config, treatment.cured.config)
        owned = {key_of(each.model, each.key) for each in found if each.warns}
        diagnostics = []
        for group in _by_mistake(found):
            own = {key_of(each.model, each.key) for each in group}
            changed = {key for each in group for key in treatment.changed_for.get(id(each), ())}
            keys = own | (changed - owned) if group[0].warns else changed
            its = tuple(edit for edit in edits if key_of(edit.model, edit.name) in keys)
            if group[0].warns or its or not group[0].proposals:
                diagnostics.append(self._with_cure(_as_one(group), its, treatment.cured))
        return Prescription(diagnostics, cured)

    def _found(self, deployment: Deployment) -> list[Diagnostic]:
        strays = [key.diagnostic(deployment.config, self._lines) for key in self._strays]
        of_rules = [self._pointed(each) for each in diagnose(deployment)]
        found = [*strays, *self._of_file, *of_rules, *self._of_pages]
        return [each for each in found if each.code not in self._ignore]

    def _pointed(self, diagnostic: Diagnostic) -> Diagnostic:
        key = key_of(diagnostic.model, diagnostic.key)
        for stray in self._strays:
            if not stray.already_set and key_of(stray.model, stray.meant) == key:
                return replace(diagnostic, line=self._lines.at(stray.place))
        return replace(diagnostic, line=self._lines.of_key(key[0], diagnostic.key))

    def _treat(self, warnings: list[Diagnostic], start: Deployment, is_safe: IsSafe) -> Treatment:
        """If the cures are not safe together, keep each kind that is safe beside those before."""
        treatment = Treatment(start).with_cures_of(warnings)
        if is_safe(self._deployment, treatment.cured):
            return treatment
        treatment = Treatment(start)
        for code in dict.fromkeys(each.code for each in warnings):
            further = treatment.with_cures_of(each for each in warnings if each.code == code)
            if is_safe(self._deployment, further.cured):
                treatment = further
        return treatment

    def _with_cure(
        self, diagnostic: Diagnostic, edits: tuple[Edit, ...], cured: Deployment
    ) -> Diagnostic:
        models = {edit.model for edit in edits} - {None, diagnostic.model}
        name_models = bool(models) and len(cured.models) > 1
        if not diagnostic.proposals:
            said = {(edit.name, repr(edit.new)) for edit in diagnostic.edits}
            more = [edit for edit in edits if (edit.name, repr(edit.new)) not in said]
            if not (diagnostic.edits and more):
                return replace(diagnostic, edits=edits if diagnostic.edits else ())
            then = instruction(more, name_models=name_models)
            return replace(diagnostic, edits=edits, cure=f"{diagnostic.cure} Then {then}.")
        if still_found(diagnostic, cured) and diagnostic.warns:
            was_tried = cured.is_timed and any(cures(diagnostic, self._meant))
            return replace(diagnostic, cure=_NO_SAFE_EDIT if was_tried else diagnostic.cure)
        if not edits:
            return replace(diagnostic, cure="The other edits mend this too.")
        cure = sentence(instruction(edits, name_models=name_models))
        return replace(diagnostic, edits=edits, cure=f"{cure} {diagnostic.caveat}".strip())


def _with_note(treatment: Treatment, note: Diagnostic, is_safe: IsSafe) -> Treatment:
    """A note's edit may change no key that another has, and must be safe by itself."""
    further = treatment.with_cures_of([note])
    changed = further.changed_for.get(id(note))
    taken = {key for keys in treatment.changed_for.values() for key in keys}
    if changed and changed.isdisjoint(taken) and is_safe(treatment.cured, further.cured):
        return further
    return treatment


def _by_mistake(diagnostics: Iterable[Diagnostic]) -> Iterable[list[Diagnostic]]:
    """Warnings that point at one key are one mistake, even if several models share that key."""
    groups: dict[object, list[Diagnostic]] = {}
    for each in diagnostics:
        is_placed = each.warns and each.line and each.key
        mistake = (each.line, key_of(None, each.key)) if is_placed else id(each)
        groups.setdefault(mistake, []).append(each)
    return groups.values()


def _as_one(group: Sequence[Diagnostic]) -> Diagnostic:
    first = group[0]
    models = dict.fromkeys(each.model for each in group if each.code == first.code)
    others = [model for model in models if model and model != first.model]
    if not others:
        return first
    edits = tuple(edit for each in group for edit in each.edits)
    return replace(first, cost=f"{first.cost} The same holds for {joined(others)}.", edits=edits)
