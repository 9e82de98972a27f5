"""Runs the rules on a config, and gives each finding a cure that works."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from vorq_lab.advice import load_rules
from vorq_lab.advice.attempt_rules import AttemptRules
from vorq_lab.advice.edits import Edit, accepted, edits_between, instruction
from vorq_lab.advice.finding import Finding
from vorq_lab.advice.plans import without_holding
from vorq_lab.daemon.config import DEFAULT_POLL_INTERVAL_S, DEFAULT_SAFETY_MARGIN_S, Config
from vorq_lab.durations import exact
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import LIVE_AFTER_POLL
from vorq_lab.words import sentence

MOST_STEPS = 3  # A cure, and the cures of the warnings that it would bring.


def findings(config: Config, conditions: Conditions) -> list[Finding]:
    return [cured(finding, config, conditions) for finding in _found(config, conditions)]


def warnings_of(config: Config, conditions: Conditions) -> list[Finding]:
    """Return the warnings, without the work of finding their cures."""
    return [finding for finding in _found(config, conditions) if finding.warns]


def worsened(before: Iterable[Finding], after: Iterable[Finding]) -> list[Finding]:
    """Return the warnings that are new, or worse than they were."""
    sizes: dict[object, float] = {}
    for finding in before:
        sizes[finding.subject] = max(finding.size, sizes.get(finding.subject, finding.size))
    return [each for each in after if each.subject not in sizes or each.size > sizes[each.subject]]


def cured(finding: Finding, config: Config, conditions: Conditions) -> Finding:
    """Return the finding with the edits that remove it, and that bring no new warning."""
    edits = next(iter(cures(finding, config, conditions)), None)
    if not edits:
        return finding
    others = {edit.model for edit in edits} - {None, finding.model}
    said = sentence(instruction(edits, name_models=bool(others) and len(config.entries) > 1))
    return replace(finding, edits=edits, cure=f"{said} {finding.caveat}".strip())


def cures(finding: Finding, config: Config, conditions: Conditions) -> list[tuple[Edit, ...]]:
    """Return each cure that works. Those that leave the fewest warnings come first."""
    before = warnings_of(config, conditions) if finding.mended else []
    ranked: list[tuple[int, int, int, tuple[Edit, ...]]] = []
    for proposal in finding.mended:
        mended = _harmless(proposal, config, before, conditions, MOST_STEPS)
        if not mended:
            continue
        left = list(_found(mended, conditions))
        if finding.subject not in {each.subject for each in left}:
            edits = edits_between(config, mended)
            ranked.append((sum(each.warns for each in left), len(edits), len(ranked), edits))
    return [edits for *_, edits in sorted(ranked)]


def _harmless(
    proposal: Config, current: Config, before: list[Finding], conditions: Conditions, steps: int
) -> Config | None:
    """Return the proposal with whatever more it needs to bring no new warning."""
    config = _holding_as_before(proposal, current, conditions)
    if not config:
        return None
    brought = worsened(before, warnings_of(config, conditions))
    if not brought:
        return config
    further = [each for each in brought[0].mended if each != config] if steps > 1 else []
    harmless = (_harmless(each, current, before, conditions, steps - 1) for each in further)
    return next(filter(None, harmless), None)


def _holding_as_before(proposal: Config, current: Config, conditions: Conditions) -> Config | None:
    """The rules turn round for a model that holds, so no cure starts or ends that in passing."""
    for model, was in current.entries.items():
        queues = proposal.queues(proposal.entries[model])
        if queues and not current.queues(was):
            proposal = without_holding(model, replace(proposal, stated_capacity=proposal.capacity))
        elif conditions.holds_on_purpose(current, was) and not queues:
            return None
    return accepted(proposal)


def _found(config: Config, conditions: Conditions) -> Iterator[Finding]:
    yield from _of_daemon(config)
    for entry in config.entries.values():
        yield from AttemptRules(entry, config, conditions).findings()
        yield from load_rules.of_windows(entry, config, conditions)
    yield from load_rules.of_backends(config, conditions)
    yield from load_rules.of_pool(config, conditions)
    yield from load_rules.of_request(config, conditions)


def _of_daemon(config: Config) -> Iterator[Finding]:
    for model, times in Counter(entry.model for entry in config.models).items():
        if times > 1:
            yield Finding(
                "listed-twice",
                f"{model} is listed {'twice' if times == 2 else f'{times} times'}.",
                "Only the last entry's limits apply, yet each counts towards an unset `capacity`.",
                "Merge them into one entry, with all its SLAs under `slas`.",
                model=model,
            )
    if config.poll_interval_s > LIVE_AFTER_POLL:
        yield Finding(
            "poll-interval",
            f"`poll_interval_s` is {config.poll_interval_s:g}.",
            f"The coordinator counts you as live for only {LIVE_AFTER_POLL} s after a poll, so you "
            "lose designated work, and a freed slot stays empty until the next poll.",
            f"Set it to {DEFAULT_POLL_INTERVAL_S:g}, or leave it out.",
            mended=[replace(config, poll_interval_s=DEFAULT_POLL_INTERVAL_S)],
        )
    for entry in config.models:
        if entry.shortest_sla <= config.safety_margin_s:
            yield Finding(
                "margin",
                f"{entry.model}: the {exact(entry.shortest_sla)} SLA is within `safety_margin_s`, "
                f"which is {config.safety_margin_s:g}.",
                "Each job is past its deadline when it is claimed, so none can settle.",
                "Lower `safety_margin_s`, or drop that SLA.",
                model=entry.model,
                mended=[replace(config, safety_margin_s=DEFAULT_SAFETY_MARGIN_S)],
            )
