"""Job time and throughput from saved /metrics pages, where they can honestly be read.

vorqd's latency runs from the claim, so it includes every wait, and its last bucket is 10 s. A page
gives a mean and nothing more, and that mean is the job time only if no job waited.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import spoken
from vorq_lab.errors import InputError
from vorq_lab.files import read_text
from vorq_lab.words import counted

Page = Counter[tuple[str, str]]  # By series, and by its model or reason.

LATENCY = "vorqd_backend_latency_seconds"
MISLEADING = "That mean includes waiting, and cannot be taken for job time"
_SETTLED = ("vorqd_jobs_settled_total", "")
_FAILED = "vorqd_jobs_failed_total"
_SLIGHT = 0.05  # A bias of less than this share of the mean is let pass.
_INSTEAD = (
    "Time each request at the backend itself, and give those times as a CSV with --job-time. "
    "Or save pages while no job waits: no hold budget, no retries."
)


@dataclass(frozen=True)
class Reading:
    job_times: dict[str, float]  # Only for the models whose mean can be trusted.
    notes: list[str]


def read_pages(paths: Sequence[str | Path], config: Config, apart: float | None) -> Reading:
    if len(paths) > 2:
        raise InputError("--metrics takes one saved page, or two: the earlier and the later.")
    pages = [_page(path) for path in paths]
    growth = pages[-1].copy()
    if len(pages) == 2:
        growth.subtract(pages[0])
        if any(count < 0 for count in growth.values()):
            raise InputError(
                f"{paths[1]}: its counters are below those of {paths[0]}. Give the earlier page "
                "first. If vorqd restarted between them, give the later one alone."
            )
    job_times, notes = {}, []
    for model, entry in config.entries.items():
        if not (jobs := growth[f"{LATENCY}_count", model]):
            notes.append(f"{model}: the metrics count no finished job, so they give no job time.")
            continue
        mean = growth[f"{LATENCY}_sum", model] / jobs
        said = f"{model}: the metrics give a mean of {mean:,.1f} s over {counted(jobs, 'job')}."
        if signs := _signs_of_waiting(pages, growth, config, entry, mean):
            notes.append(f"{said} {MISLEADING}: {'; '.join(signs)}. {_INSTEAD}")
            continue
        job_times[model] = mean
        caveat = " This config lets jobs queue, so it may be high." * bool(entry.hold_budget)
        notes.append(f"{said} They show no waiting, so it is taken for the job time.{caveat}")
    notes.append("No percentile is read from these pages: their last bucket is 10 s.")
    return Reading(job_times, [*notes, _throughput(growth[_SETTLED], len(pages), apart)])


def _page(path: str | Path) -> Page:
    page: Page = Counter()
    lines = (line.strip() for line in read_text(path).splitlines())
    ours = "\n".join(line for line in lines if line.startswith("vorqd_"))
    try:
        for family in text_string_to_metric_families(ours):
            for name, labels, value, *_ in family.samples:
                if name.endswith(("_total", "_sum", "_count")) and isfinite(value):
                    key = (name, labels.get("model") or labels.get("reason", ""))
                    page[key] += value if name.endswith("_sum") else int(value)  # type: ignore[assignment]
    except (ValueError, IndexError):
        page.clear()  # The parser's message would quote the file.
    if _SETTLED not in page:
        raise InputError(f"{path}: is not a /metrics page of vorqd, as curl would save it.")
    return page


def _signs_of_waiting(
    pages: list[Page], growth: Page, config: Config, entry: ModelEntry, mean: float
) -> list[str]:
    signs = []
    at_once = sum(each.limits.concurrency or inf for each in config.entries.values())
    if (held := max(map(_held, pages))) > at_once:
        signs.append(f"the daemon held {held} jobs and could run {at_once:g}")
    if expired := growth[_FAILED, "deadline_wait"] + growth[_FAILED, "sla_abandon"]:
        signs.append(f"{counted(expired, 'job')} waited until the deadline")
    if (cut_off := growth[_FAILED, "backend_exhausted"]) > _SLIGHT * growth[_SETTLED]:
        signs.append(f"{cut_off} ran out of attempts or of time, and are not in the mean")
    retries = growth["vorqd_backend_retries_total", entry.model]
    if retries * entry.limits.backoff(1) > _SLIGHT * mean * growth[f"{LATENCY}_count", entry.model]:
        signs.append(f"{counted(retries, 'retry')} added their backoffs")
    return signs


def _held(page: Page) -> int:
    failed = sum(count for (name, _), count in page.items() if name == _FAILED)
    return page["vorqd_jobs_claimed_total", ""] - page[_SETTLED] - failed


def _throughput(settled: int, pages: int, apart: float | None) -> str:
    if pages == 1:
        return "Throughput takes two pages, and the time between them (--apart)."
    said = f"{counted(settled, 'job')} settled between the pages"
    if not apart:
        return f"{said}. A page holds no time of its own: add --apart to get a rate."
    return (
        f"{said}, {spoken(apart)} apart: {settled * 3600 / apart:,.1f} an hour. That is what the "
        "backend sustains only if every slot was busy throughout, with jobs that settled."
    )
