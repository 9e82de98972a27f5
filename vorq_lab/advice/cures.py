"""Runs the rules on a config, and finds cures that work together."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from vorq_lab.advice import daemon_rules, load_rules
from vorq_lab.advice.attempt_rules import AttemptRules
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import PROVIDER_KEYS, accepted, edits_between
from vorq_lab.advice.plans import without_holding
from vorq_lab.daemon.config import Config
from vorq_lab.inputs.deployment import Deployment

MOST_STEPS = 3  # A cure, and the cures of the warnings that it would bring.


def diagnose(deployment: Deployment, only: Collection[str] | None = None) -> list[Diagnostic]:
    """Run the rules. With `only`, the rules about one model are run for those models alone."""
    found = list(daemon_rules.of_daemon(deployment))
    for name, model in deployment.models.items():
        if only is None or name in only:
            found += AttemptRules(model).diagnostics()
            found += load_rules.of_windows(model)
    found += load_rules.of_backends(deployment)
    found += daemon_rules.of_slots(deployment)
    return found


def warnings_of(deployment: Deployment, only: Collection[str] | None = None) -> list[Diagnostic]:
    return [each for each in diagnose(deployment, only) if each.warns]


def worsened(before: Iterable[Diagnostic], after: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return those that are new, or worse than they were."""
    sizes: dict[object, float] = {}
    for each in before:
        sizes[each.subject] = max(each.size, sizes.get(each.subject, each.size))
    return [each for each in after if each.subject not in sizes or each.size > sizes[each.subject]]


def cures(diagnostic: Diagnostic, deployment: Deployment) -> Iterator[Deployment]:
    """Yield each proposal that removes the diagnostic, with all it needs to bring no warning."""
    for proposal in diagnostic.proposals() if diagnostic.proposals else ():
        cured = _without_side_effects(proposal, deployment, MOST_STEPS)
        if cured and cured.config != deployment.config and not still_found(diagnostic, cured):
            yield cured


def still_found(diagnostic: Diagnostic, deployment: Deployment) -> Diagnostic | None:
    found = diagnose(deployment, {diagnostic.model or ""})
    return next((each for each in found if each.subject == diagnostic.subject), None)


def _without_side_effects(proposal: Config, current: Deployment, steps: int) -> Deployment | None:
    config = _holding_as_before(proposal, current)
    if not config:
        return None
    changed = current.with_config(config)
    touched = _touched(current, changed)
    brought = worsened(warnings_of(current, touched), warnings_of(changed, touched))
    if not brought:
        return changed
    if steps == 1 or not brought[0].proposals:
        return None
    further = (each for each in brought[0].proposals() if each != config)
    mended = (_without_side_effects(each, current, steps - 1) for each in further)
    return next(filter(None, mended), None)


def _touched(old: Deployment, new: Deployment) -> set[str] | None:
    """Return the models on whose rules a change can bear, or None for all."""
    changed = {edit.model for edit in edits_between(old.config, new.config)}
    if None in changed:
        return None
    loaded = (name for name, load in new.loads.items() if load != old.loads[name])
    sharers = {model.name for name in loaded for model in new.sharers[name]}
    return {name for name in new.models if name in changed or name in sharers}


def _holding_as_before(proposal: Config, current: Deployment) -> Config | None:
    """A held job needs long retries and any other short ones, so no cure starts or ends holding."""
    for name, model in current.with_config(proposal).models.items():
        was = current.models[name]
        if model.queues and not was.queues:
            requesting = replace(proposal, stated_capacity=proposal.capacity)
            proposal = requesting.with_entry(without_holding(model).entry)
        elif was.holds_on_purpose and not model.queues:
            return None
    return accepted(proposal)


def holds_no_more(old: Deployment, new: Deployment) -> bool:
    """What is safe to offer with no job time, when nothing can be played."""
    reputation = old.conditions.reputation
    now = min(new.held, new.grant_at(reputation)) <= min(old.held, old.grant_at(reputation))
    return now and all(
        model.held <= old.models[name].held and model.running <= old.models[name].running
        for name, model in new.models.items()
    )


Key = tuple[str | None, str]  # A model, or None for the provider, and the name of one of its keys.


def key_of(model: str | None, name: str) -> Key:
    """All the windows of a model count as one key."""
    if name in PROVIDER_KEYS:
        return None, name
    return model, "rate_limit" if name.startswith("rate_limit") else name


@dataclass(frozen=True)
class Treatment:
    """Cures that were applied one after another, so that no two set a key to different values."""

    cured: Deployment
    changed_for: dict[int, set[Key]] = field(default_factory=dict)  # By each diagnostic's id.

    def with_cures_of(self, diagnostics: Iterable[Diagnostic]) -> Self:
        current, changed_for = self.cured, dict(self.changed_for)
        for diagnostic in diagnostics:
            left = still_found(diagnostic, current) if diagnostic.proposals else None
            cured = next(cures(left, current), None) if left else None
            if cured:
                edits = edits_between(current.config, cured.config)
                changed_for[id(diagnostic)] = {key_of(edit.model, edit.name) for edit in edits}
                current = cured
        return replace(self, cured=current, changed_for=changed_for)
