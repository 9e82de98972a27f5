"""Job time, throughput and losses from saved /metrics pages, where they can honestly be read.

vorqd's latency runs from the claim, so it includes every wait, and its last bucket is 10 s. A page
gives a mean and nothing more, and that mean is the job time only if no job waited.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, isfinite

from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import job_length, spoken
from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable, read_text
from vorq_lab.words import counted

Page = dict[tuple[str, str], float]  # By series, and by its model or reason.

MAX_PAGE_BYTES = 20_000_000

_JOBS, _SECONDS = "vorqd_backend_latency_seconds_count", "vorqd_backend_latency_seconds_sum"
_SETTLED, _BOOTED = ("vorqd_jobs_settled_total", ""), ("vorqd_jobs_settled_created", "")
_GRANT = ("vorqd_capacity_granted", "")
_FAILED = "vorqd_jobs_failed_total"
_SLIGHT = 0.05  # A bias of less than this share of the mean is let pass.
_UNLIKE = 0.25  # Two means that differ by more than this share are not of the same jobs.
# Read by hand, because prometheus-client cannot be imported by Python in a browser.
_SAMPLE = re.compile(r'(vorqd_\w+)(?:\{(?:model|reason)="((?:[^"\\]|\\.)*)"\})? +(\S+)(?: +\d+)?')


@dataclass
class Reading:
    """What happened between two pages, or since the boot that one page counts from."""

    settled: int
    failures: dict[str, int]  # By vorqd's label.
    grants: list[int]  # On each page.
    restarted: bool
    held: list[int]  # On each page.
    apart: float | None
    is_dated: bool  # Whether the pages say when the daemon started.
    job_times: dict[str, float] = field(default_factory=dict)  # Those that can be trusted.
    unusable: dict[str, str] = field(default_factory=dict)  # For each other model, why not.
    notes: list[str] = field(default_factory=list)


def read_page(path: Readable) -> Page:
    page: Page = {}
    for line in read_text(path, MAX_PAGE_BYTES).split("\n"):
        if sample := _SAMPLE.fullmatch(line.strip()):
            try:
                value = float(sample[3])
            except ValueError:
                continue
            if isfinite(value):
                page[sample[1], re.sub(r"\\(.)", r"\1", sample[2] or "")] = value
    if _SETTLED not in page:
        raise InputError(f"{path}: is not a /metrics page of vorqd, as curl would save it.")
    return page


def read_pages(paths: Sequence[Readable], config: Config, apart: float | None = None) -> Reading:
    if len(paths) > 2:
        raise InputError(f"{option('metrics')} takes one saved page, or two: earlier and later.")
    pages = [read_page(path) for path in paths]
    first, last = pages[0], pages[-1]
    booted = [page[_BOOTED] for page in pages if _BOOTED in page]
    is_dated = len(booted) == len(pages)
    growth: Page = Counter(last)  # type: ignore[assignment]
    if len(pages) == 2:
        for (series, label), value in first.items():
            if series.endswith(("_total", "_sum", "_count")):
                growth[series, label] -= value
    has_fallen = min(growth.values()) < 0
    restarted = booted[-1] > booted[0] if is_dated else has_fallen
    if restarted:
        growth = Counter(last)  # type: ignore[assignment]
    elif has_fallen or (is_dated and booted[-1] < booted[0]):
        raise InputError(
            f"{paths[1]}: was saved before {paths[0]}, or its counters are below that one's. "
            "Give the earlier page first."
        )
    reading = Reading(
        settled=int(growth[_SETTLED]),
        failures={why: int(n) for (name, why), n in growth.items() if name == _FAILED and n},
        grants=[int(page[_GRANT]) for page in pages if _GRANT in page],
        restarted=restarted,
        held=[_held(page) for page in pages],
        apart=apart,
        is_dated=is_dated,
    )
    for entry in config.entries.values():
        _read_job_time(reading, entry, config, growth)
        if not is_dated:
            _allow_for_unseen_restart(reading, entry.model, last)
    reading.notes += [*reading.unusable.values(), _throughput(reading)]
    return reading


def _read_job_time(reading: Reading, entry: ModelEntry, config: Config, growth: Page) -> None:
    model = entry.model
    jobs = int(growth[_JOBS, model])
    if not jobs:
        others = [name for series, name in growth if series == _JOBS and name not in config.entries]
        reading.unusable[model] = _no_job(model, others)
        return
    mean = growth[_SECONDS, model] / jobs
    said = f"{model}: the metrics give a mean of {mean:,.1f} s over {counted(jobs, 'job')}."
    if bias := _bias(reading, entry, config, growth):
        reading.unusable[model] = (
            f"{said} {bias} Time each request at the backend itself, with `vorq-lab measure` or "
            "a load tester."
        )
        return
    if entry.hold_budget:
        said += " This config lets jobs queue, so that mean may be high."
    if reading.failures:
        failed = counted(sum(reading.failures.values()), "failure")
        said += f" The pages also count {failed}, which that mean leaves out."
    reading.job_times[model] = mean
    reading.notes.append(said)


def _allow_for_unseen_restart(reading: Reading, model: str, last: Page) -> None:
    """A new daemon's counters may have passed the old one's. The difference then means nothing."""
    if model not in reading.job_times or not last.get((_JOBS, model)):
        return
    between, since_start = reading.job_times[model], last[_SECONDS, model] / last[_JOBS, model]
    if abs(between - since_start) > _UNLIKE * since_start:
        del reading.job_times[model]
        reading.notes.pop()
        reading.unusable[model] = (
            f"{model}: its jobs took {between:,.1f} s if vorqd ran on between the pages, and "
            f"{since_start:,.1f} s if it restarted. They have no `_created` series to say which. "
            f"Give the later page alone, or give {option('job_time')}."
        )


def _no_job(model: str, others: list[str]) -> str:
    if not others:
        return f"{model}: the metrics count no finished job, so they give no job time."
    return (
        f"{model}: the metrics have no job of this name. They name {', '.join(others)}. "
        "Are they from a daemon with another config?"
    )


def _bias(reading: Reading, entry: ModelEntry, config: Config, growth: Page) -> str | None:
    """Say why a model's mean is not its job time, if there is a sign of that."""
    limits, failures = entry.limits, reading.failures
    jobs, seconds = growth[_JOBS, entry.model], growth[_SECONDS, entry.model]
    mean = seconds / jobs
    waited = "That mean includes waiting, and cannot be taken for job time:"
    at_once = sum(each.limits.concurrency or inf for each in config.entries.values())
    if max(reading.held) > at_once:
        return f"{waited} the daemon held {max(reading.held)} jobs and could run {at_once:g}."
    expired = failures.get("deadline_wait", 0) + failures.get("sla_abandon", 0)
    if expired and limits.windows:
        return f"{waited} {counted(expired, 'job')} waited until the deadline."
    retries = int(growth["vorqd_backend_retries_total", entry.model])
    if retries * limits.backoff(1) > _SLIGHT * seconds:
        return f"{waited} {counted(retries, 'retry')} added their backoffs."
    exhausted = failures.get("backend_exhausted", 0)
    # A timeout far above the mean cuts off hung jobs, and not the slow end of healthy ones.
    clips = entry.api.kind == "plain" and (limits.timeout_s or inf) < 2 * mean
    if clips and exhausted > _SLIGHT * jobs:
        return (
            f"That is too low for the job time, because {counted(exhausted, 'job')} ran out of "
            "attempts under a `timeout_s` that is less than twice the mean."
        )
    reads = max(entry.read_intervals, default=0)
    if reads / 2 > _SLIGHT * mean:
        return f"{waited} a finished job waits up to {job_length(reads)} for its status to be read."
    return None


def _held(page: Page) -> int:
    failed = sum(count for (name, _), count in page.items() if name == _FAILED)
    return int(page.get(("vorqd_jobs_claimed_total", ""), 0) - page[_SETTLED] - failed)


def _throughput(reading: Reading) -> str:
    settled, flag = counted(reading.settled, "job"), option("apart")
    if reading.restarted and not reading.is_dated:
        return (
            "The second page's counters are lower, so vorqd may have restarted between the two. "
            f"That page alone is used: {settled} settled since the daemon started."
        )
    if reading.restarted:
        return (
            "vorqd restarted between the two pages, and its counters began again. The later page "
            f"alone is used: {settled} settled since the restart. Neither page shows what happened "
            "in the time before it, or which jobs were reclaimed while vorqd was down."
        )
    if len(reading.held) == 1:
        return f"To get throughput, give two pages and the time between them ({flag})."
    if not reading.apart:
        return (
            f"{settled} settled between the pages. A page holds no time of its own, so give "
            f"{flag} to get a rate."
        )
    return (
        f"{settled} settled between the pages, {spoken(reading.apart)} apart: "
        f"{reading.settled * 3600 / reading.apart:,.1f} an hour. That is what the backend sustains "
        "only if every slot was busy throughout, with jobs that settled."
    )
