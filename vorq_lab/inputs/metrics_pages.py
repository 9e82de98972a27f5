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
from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable, read_text
from vorq_lab.inputs.remark import Remark

Page = dict[tuple[str, str], float]  # By series, and by its model or reason.

MAX_PAGE_BYTES = 20_000_000

_JOBS, _SECONDS = "vorqd_backend_latency_seconds_count", "vorqd_backend_latency_seconds_sum"
_SETTLED, _BOOTED = ("vorqd_jobs_settled_total", ""), ("vorqd_jobs_settled_created", "")
_GRANT = ("vorqd_capacity_granted", "")
_FAILED = "vorqd_jobs_failed_total"
_SLIGHT = 0.05  # A bias of less than this share of the mean is let pass.
# Read by hand, because prometheus-client cannot be imported by Python in a browser.
_SAMPLE = re.compile(r'(vorqd_\w+)(?:\{(?:model|reason)="((?:[^"\\]|\\.)*)"\})? +(\S+)(?: +\d+)?')


@dataclass
class Reading:
    """What happened between two pages, or since the boot that one page counts from."""

    settled: int
    failures: dict[str, int]  # By vorqd's label.
    grants: list[int]  # On each page.
    restarted: bool
    job_times: dict[str, float] = field(default_factory=dict)  # Those that can be trusted.
    unusable: dict[str, Remark] = field(default_factory=dict)  # For each other model, why not.
    remarks: list[Remark] = field(default_factory=list)


def read_page(path: Readable) -> Page:
    page: Page = {}
    for line in read_text(path, MAX_PAGE_BYTES).splitlines():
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
    restarted = last.get(_BOOTED, 0) > first.get(_BOOTED, 0)
    growth: Page = Counter(last)  # type: ignore[assignment]
    if len(pages) == 2 and not restarted:
        for key in filter(lambda key: key[0].endswith(("_total", "_sum", "_count")), first):
            growth[key] -= first[key]
        if min(growth.values()) < 0 or last.get(_BOOTED, 0) < first.get(_BOOTED, 0):
            raise InputError(
                f"{paths[1]}: was saved before {paths[0]}, or its counters are below that one's. "
                "Give the earlier page first."
            )
    reading = Reading(
        settled=int(growth[_SETTLED]),
        failures={why: int(n) for (name, why), n in growth.items() if name == _FAILED and n},
        grants=[int(page[_GRANT]) for page in pages if _GRANT in page],
        restarted=restarted,
    )
    for entry in config.entries.values():
        _read_job_time(reading, entry, config, pages, growth)
    reading.remarks += [*reading.unusable.values(), _throughput(reading, len(pages), apart)]
    return reading


def _read_job_time(
    reading: Reading, entry: ModelEntry, config: Config, pages: list[Page], growth: Page
) -> None:
    model, limits, failures = entry.model, entry.limits, reading.failures
    if not (jobs := int(growth[_JOBS, model])):
        others = [name for series, name in growth if series == _JOBS and name not in config.entries]
        kind = "metrics-other-models" if others else "metrics-no-job"
        reading.unusable[model] = Remark(kind, model=model, others=others)
        return
    mean = growth[_SECONDS, model] / jobs
    facts = {"model": model, "mean": mean, "jobs": jobs}
    at_once = sum(each.limits.concurrency or inf for each in config.entries.values())
    expired = failures.get("deadline_wait", 0) + failures.get("sla_abandon", 0)
    exhausted = failures.get("backend_exhausted", 0)
    retries = int(growth["vorqd_backend_retries_total", model])
    reads = max(
        (api.interval(s) for s in entry.sla_seconds if (api := entry.api_for(s)).polled), default=0
    )
    # A timeout far above the mean cuts off hung jobs, and not the slow end of healthy ones.
    clips = entry.api.kind == "plain" and (limits.timeout_s or inf) < 2 * mean
    if (held := max(map(_held, pages))) > at_once:
        reading.unusable[model] = Remark("metrics-queued", **facts, held=held, at_once=at_once)
    elif expired and (entry.hold_budget or limits.windows):
        reading.unusable[model] = Remark("metrics-expired", **facts, expired=expired)
    elif retries * limits.backoff(1) > _SLIGHT * mean * jobs:
        reading.unusable[model] = Remark("metrics-retried", **facts, retries=retries)
    elif clips and exhausted > _SLIGHT * jobs:
        reading.unusable[model] = Remark("metrics-clipped", **facts, exhausted=exhausted)
    elif reads / 2 > _SLIGHT * mean:
        reading.unusable[model] = Remark("metrics-polled", **facts, reads=reads)
    else:
        reading.job_times[model] = mean
        reading.remarks.append(Remark("metrics-mean", **facts))
        if entry.hold_budget:
            reading.remarks.append(Remark("metrics-may-queue", model=model))
        if failures:
            reading.remarks.append(Remark("metrics-not-in-mean", failed=sum(failures.values())))


def _held(page: Page) -> int:
    failed = sum(count for (name, _), count in page.items() if name == _FAILED)
    return int(page.get(("vorqd_jobs_claimed_total", ""), 0) - page[_SETTLED] - failed)


def _throughput(reading: Reading, pages: int, apart: float | None) -> Remark:
    if reading.restarted:
        return Remark("metrics-restart", settled=reading.settled)
    if pages == 1 or not apart:
        return Remark(
            "metrics-one-page" if pages == 1 else "metrics-no-rate", settled=reading.settled
        )
    rate = reading.settled * 3600 / apart
    return Remark("metrics-rate", settled=reading.settled, apart=apart, rate=rate)
