"""What vorqd's loader accepts without a word, though it will cost its owner.

A finding is a `Remark` whose kind is its public code.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from math import ceil, inf

from vorq_lab.advice.stray_keys import repeated_keys, stray_keys
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.metrics_pages import Reading
from vorq_lab.inputs.remark import Remark
from vorq_lab.rules import FAIL_GRACE, LIVE_AFTER_POLL
from vorq_lab.sim.backend import job_times

WARNINGS = (
    *("misspelt", "misplaced", "repeated-key", "listed-twice", "poll-interval", "backoff"),
    *("attempts", "no-timeout", "batch-retries", "short-timeout", "slow-reads", "longer-than-sla"),
    *("holding", "budget", "too-many", "quota", "margin"),
)
# True of the config and worth knowing, but no key mends them. They do not fail `--strict`.
NOTES = ("restart-forgets", "polled-hang", "long-jobs", "failures", "lost-grant")

CLIPPED = 0.95  # A timeout is too short if fewer than this share of jobs finish within it.
READS_MAY_COST = 0.25  # Of a job's time.
RESTART_MATTERS_FROM = 600  # A shorter window has mostly drained by the time vorqd is back.


def findings(file: ConfigFile, conditions: Conditions, pages: Reading | None) -> list[Remark]:
    found = [*stray_keys(file.document), *repeated_keys(file), *of_limits(file.config, conditions)]
    if pages and pages.failures:
        found.append(Remark("failures", failures=pages.failures, settled=pages.settled))
    if pages and pages.grants:
        full = min(file.config.capacity, conditions.ceiling)
        before, after = pages.grants[0], pages.grants[-1]
        if after < max(before, full):
            found.append(Remark("lost-grant", before=before, after=after, full=full))
    return found


def of_limits(config: Config, conditions: Conditions) -> Iterator[Remark]:
    for model, times in Counter(entry.model for entry in config.models).items():
        if times > 1:
            yield Remark("listed-twice", model=model, times=times)
    if config.poll_interval_s > LIVE_AFTER_POLL:
        yield Remark("poll-interval", interval=config.poll_interval_s)
    for entry in config.entries.values():
        yield from _retrying(entry)
        yield from _against_the_job(entry, config, conditions)
        yield from _holding(entry, config, conditions)
    yield from _crowding(config, conditions)
    for entry in config.models:
        if entry.shortest_sla <= config.safety_margin_s:
            margin = config.safety_margin_s
            yield Remark("margin", model=entry.model, sla=entry.shortest_sla, margin=margin)


def cut_off(entry: ModelEntry, sla: int) -> float:
    """Return how long the daemon waits for an attempt that never answers."""
    api = entry.api_for(sla)
    return api.gives_up_after(sla) if api.polled else entry.limits.timeout_s or inf


def quick_reads(mean: float) -> int:
    """Return seconds between status reads at which a finished job waits a twentieth of its time."""
    return max(1, round(mean / 10))


def _retrying(entry: ModelEntry) -> Iterator[Remark]:
    model, limits = entry.model, entry.limits
    apis = {sla: entry.api_for(sla) for sla in entry.sla_seconds}
    waits = {sla: cut_off(entry, sla) for sla in apis}
    longest = max((wait for wait in waits.values() if wait < inf), default=0)
    total = (limits.retries + 1) * longest + limits.total_backoff
    if limits.total_backoff > FAIL_GRACE:
        waited = accumulate(map(limits.backoff, range(1, min(limits.retries, 10_000) + 1)))
        fit = sum(sofar < FAIL_GRACE for sofar in waited)
        yield Remark(
            "backoff", model=model, retries=limits.retries, total=limits.total_backoff, fit=fit
        )
    elif limits.retries and total > FAIL_GRACE:
        yield Remark(
            "attempts", model=model, attempts=limits.retries + 1, each=longest, total=total
        )
    for kind in dict.fromkeys(apis[sla].kind for sla, wait in waits.items() if wait == inf):
        if kind.startswith("openai"):
            yield Remark("polled-hang", model=model, preset=kind)
        else:
            yield Remark("no-timeout", model=model, key=_timeout_key(kind))
    if limits.retries and any(api.kind == "openai-batch" for api in apis.values()):
        yield Remark("batch-retries", model=model, retries=limits.retries)
    length, count = max(limits.windows.items(), default=(0, 0))
    if length >= RESTART_MATTERS_FROM:
        yield Remark("restart-forgets", model=model, window=length, count=count)


def _timeout_key(kind: str) -> str:
    return "response.poll.timeout_s" if kind == "polled" else "timeout_s"


def _against_the_job(entry: ModelEntry, config: Config, conditions: Conditions) -> Iterator[Remark]:
    said = set()
    for sla in sorted(entry.sla_seconds):
        for remark in _at_one_sla(entry, sla, config, conditions):
            if remark.kind not in said:
                said.add(remark.kind)
                yield remark


def _at_one_sla(
    entry: ModelEntry, sla: int, config: Config, conditions: Conditions
) -> Iterator[Remark]:
    model, api = entry.model, entry.api_for(sla)
    if not (backend := conditions.backend(model, sla)):
        return
    # Crowding has a warning of its own, so jobs are timed at a load that the backend sustains.
    load = conditions.load(config, conditions.backend_name(model, sla) or "")
    mean = backend.mean_for(model, min(load, backend.slots or load))
    slow = job_times(backend).at(CLIPPED) * mean / backend.mean
    if mean >= sla - config.safety_margin_s > 0:
        yield Remark("longer-than-sla", model=model, mean=mean, sla=sla)
    elif mean > FAIL_GRACE:
        yield Remark("long-jobs", model=model, mean=mean)
    if api.kind != "streamed" and (wait := cut_off(entry, sla)) < slow:
        key = _timeout_key(api.kind)
        yield Remark("short-timeout", model=model, key=key, timeout=wait, mean=mean, slow=slow)
    interval = api.interval(sla)
    if api.polled and interval > max(2, 2 * READS_MAY_COST * mean):
        advised = quick_reads(mean)
        key, value = (
            ("interval_s", advised) if api.interval_s else ("max_polls", ceil(sla / advised))
        )
        yield Remark("slow-reads", model=model, interval=interval, mean=mean, key=key, value=value)


def _holding(entry: ModelEntry, config: Config, conditions: Conditions) -> Iterator[Remark]:
    if not (budget := entry.hold_budget):
        return
    model, sla, concurrency = entry.model, entry.shortest_sla, entry.limits.concurrency
    if (held := min(budget, config.capacity)) > (concurrency or 0):
        yield Remark("holding", model=model, sla=sla, held=held, runs=concurrency or held)
    if backend := conditions.backend(model, sla):
        at_once = min(concurrency or held, backend.slots or held)
        mean = backend.mean_for(model, at_once)
        can = int(at_once * max(0, sla - config.safety_margin_s) / mean)
        if budget > can:
            facts = {"budget": budget, "can": can, "at_once": at_once, "mean": mean}
            allowance = min(config.capacity, conditions.ceiling)
            yield Remark("budget", model=model, sla=sla, allowance=allowance, **facts)


def _crowding(config: Config, conditions: Conditions) -> Iterator[Remark]:
    for name, backend in conditions.backends.items():
        sharers, load = conditions.sharers(config, name), conditions.load(config, name)
        models = [entry.model for entry in sharers]
        if load > (backend.slots or inf):
            mean = backend.mean_for(models[0], load)
            yield Remark("too-many", models=models, load=load, slots=backend.slots, mean=mean)
        for length, quota in backend.quota_windows.items():
            starts = sum(_most_starts(entry, length, config, conditions) for entry in sharers)
            if starts > quota:
                yield Remark("quota", models=models, window=length, quota=quota, starts=starts)


def _most_starts(entry: ModelEntry, length: int, config: Config, conditions: Conditions) -> int:
    known = all(conditions.backend(entry.model, sla) for sla in conditions.slas(entry))
    rounds = ceil(length / conditions.slot_time(config, entry)) if known else 1
    allowed = (n * ceil(length / own) for own, n in entry.limits.windows.items() if own)
    return min([conditions.running(config, entry) * rounds, *allowed])
