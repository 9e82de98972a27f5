"""Policies for meeting trouble. Each sets a model's retries, and the keys that end an attempt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, floor, inf
from typing import Literal

from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import Config, Limits, ModelEntry, window_seconds
from vorq_lab.durations import HOUR
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.sim.backend import job_times

Policy = Literal[
    "kept",  # As the config says.
    "retrying",  # Quick retries, which all fit in the grace window.
    "quick",  # One attempt inside the grace window. A longer job is handed back.
    "roomy",  # One attempt, which no healthy job outlasts.
    "lasting",  # One attempt, as long as the SLA allows.
    "patient",  # Retries that outlast an incident, for jobs that are held past their grace.
]

TIMEOUT_IN_GRACE = FAIL_GRACE - 20  # Leaves time for the fail to reach the chain.
SILENCE = 60  # How long a stream may say nothing.
QUICK_BACKOFF, PATIENT_BACKOFF = 5, 60


@dataclass(frozen=True, order=True)
class Times:
    """A model's job times on a backend that is as busy as it can sustain."""

    mean: float
    p95: float
    p99: float
    slowest: float  # No healthy job should reach this. An unmeasured tail gets wide room.

    @property
    def when_slowed(self) -> int:
        """A timeout that lets jobs finish through a threefold slowdown."""
        return _round_up(max(self.slowest, 3 * self.p99))


def times_of(entry: ModelEntry, api: Api, config: Config, conditions: Conditions) -> Times | None:
    """Return the times of the slowest backend that an entry reaches through `api`, if known."""
    slas = [sla for sla in entry.sla_seconds if entry.api_for(sla) == api]
    found = [times_at(entry, sla, config, conditions) for sla in slas or entry.sla_seconds]
    return max(filter(None, found), default=None)


def times_at(entry: ModelEntry, sla: int, config: Config, conditions: Conditions) -> Times | None:
    backend = conditions.backend(entry.model, sla)
    if not backend:
        return None
    timing = backend.timing(entry.model)
    spread = job_times(timing)
    if timing.samples:
        slowest = 1.5 * max(timing.samples)
    else:
        slowest = 1.2 * spread.at(0.9999) if timing.p95 else 3 * timing.mean
    idle = (timing.mean, spread.at(0.95), spread.at(0.99), slowest)
    slowed = conditions.slowed(config, entry, sla)
    return Times(*(seconds * slowed for seconds in idle))


def cut_off(entry: ModelEntry, sla: int) -> float:
    """Return how long the daemon waits for an attempt that never answers."""
    api = entry.api_for(sla)
    if api.polled:
        return api.gives_up_after(sla)
    return entry.limits.timeout_s or inf


def share_cut(entry: ModelEntry, sla: int, config: Config, conditions: Conditions) -> float:
    """Return the share of healthy jobs that take longer than their timeout."""
    backend = conditions.backend(entry.model, sla)
    if not backend or entry.api_for(sla).kind == "streamed":
        return 0
    idle_seconds = cut_off(entry, sla) / conditions.slowed(config, entry, sla)
    return job_times(backend.timing(entry.model)).share_above(idle_seconds)


def quick_reads(mean: float) -> int:
    """Return seconds between status reads at which a finished job waits a twentieth of its time."""
    return max(1, round(mean / 10))


def attempts_in(limits: Limits, seconds: float) -> int:
    """Return how many attempts one slot spends on an outage of this length.

    >>> attempts_in(Limits(retries=10, retry_backoff_s=60, retry_backoff_max_s=1800), 7200)
    8
    """
    waited, attempts = 0.0, 0
    while waited < seconds and attempts < 10_000:
        attempts += 1
        waited += limits.backoff((attempts - 1) % max(1, limits.retries) + 1)
    return attempts


def fails_fast(entry: ModelEntry, config: Config, conditions: Conditions) -> bool:
    """Whether its retries end too soon for a job that is held past its grace."""
    return entry.limits.total_backoff < min(HOUR, conditions.incident_range(config)[1])


def with_policy(policy: Policy, model: str, config: Config, conditions: Conditions) -> Config:
    entry = config.entries[model]
    apis = [entry.api, *entry.sla_apis.values()]
    times = {api: times_of(entry, api, config, conditions) for api in apis}
    if any(api.kind == "openai-batch" for api in apis):  # A batch sent again is billed again.
        limits = replace(entry.limits, retries=0)
    elif policy == "patient":
        limits = _patient(entry, config, conditions)
    else:
        limits = _retries(policy, entry.limits, times)
    in_grace = (TIMEOUT_IN_GRACE - limits.total_backoff) / (limits.retries + 1)
    in_sla = entry.shortest_sla - config.safety_margin_s - 60

    def wait(api: Api, own: float | None) -> float:
        if api.kind == "streamed":
            return own if own and (own <= SILENCE or policy == "kept") else SILENCE
        return _wait(policy, times[api], own, in_grace, in_sla)

    def timed(api: Api, sla: int) -> Api:
        seconds = wait(api, api.poll_timeout_s)
        if api.kind != "polled" or seconds == api.poll_timeout_s:
            return api
        # The daemon gives up at the first read after this.
        return replace(api, poll_timeout_s=max(1, floor(seconds - api.interval(sla))))

    timeouts = [wait(api, limits.timeout_s) for api in apis if not api.polled]
    limits = replace(limits, timeout_s=max(timeouts, default=limits.timeout_s))
    return config.with_entry(_each_api(replace(entry, limits=limits), timed))


def with_quick_reads(model: str, config: Config, conditions: Conditions) -> Config:
    """Read a polled job's status soon after it is done."""
    entry = config.entries[model]

    def quickened(api: Api, sla: int) -> Api:
        times = times_of(entry, api, config, conditions)
        if not (api.polled and times) or api.interval(sla) <= 1.5 * quick_reads(times.mean):
            return api
        if api.interval_s:
            return replace(api, interval_s=quick_reads(times.mean))
        return replace(api, max_polls=ceil(sla / quick_reads(times.mean)))

    return config.with_entry(_each_api(entry, quickened))


def _each_api(entry: ModelEntry, changed: Callable[[Api, int], Api]) -> ModelEntry:
    unpatched = set(entry.sla_seconds) - set(map(window_seconds, entry.sla_apis))
    return replace(
        entry,
        api=changed(entry.api, max(unpatched)) if unpatched else entry.api,
        sla_apis={
            sla: changed(api, window_seconds(sla) or 0) for sla, api in entry.sla_apis.items()
        },
    )


def _wait(
    policy: Policy, job: Times | None, own: float | None, in_grace: float, in_sla: float
) -> float:
    if job is None:  # With no job time, nothing says that a shorter timeout is safe.
        return own or TIMEOUT_IN_GRACE
    if policy == "patient":  # A job that is only slowed should not spend its retries.
        return max(own or 0, job.when_slowed)
    if own and policy == "kept" and own >= job.p99:
        return own
    if own and job.slowest <= own <= in_grace:
        return own
    if job.slowest <= in_grace or (policy == "quick" and job.mean <= in_grace):
        return 10 * floor(in_grace / 10)
    return _round_up(max(job.slowest, in_sla if policy == "lasting" else 0))


def _round_up(seconds: float) -> int:
    return 10 * ceil(seconds / 10)


def _retries(policy: Policy, limits: Limits, times: dict[Api, Times | None]) -> Limits:
    if policy == "kept":
        return limits
    attempts = min(_attempts_in_grace(api, job) for api, job in times.items())
    if policy == "retrying" and attempts > 1:
        return replace(limits, retries=min(2, attempts - 1), retry_backoff_s=QUICK_BACKOFF)
    return replace(limits, retries=0)


def _attempts_in_grace(api: Api, job: Times | None) -> int:
    grace = TIMEOUT_IN_GRACE - 3 * QUICK_BACKOFF
    if job is None:
        return 1
    if api.kind == "streamed":
        return int((grace - job.p99) // SILENCE)
    return int(grace // (job.slowest + 10))


def _patient(entry: ModelEntry, config: Config, conditions: Conditions) -> Limits:
    """Outlast twice the longest incident, and a vendor's quota that a restart has overspent.

    Each attempt counts against the windows, so the waits are long and the attempts few.
    """
    limits, incident = entry.limits, conditions.incident_range(config)[1]
    backends = conditions.backends_for(entry).values()
    refill = max((length for each in backends for length in each.quota_windows), default=0)
    lasts = max(2 * incident, min(refill, entry.shortest_sla))
    first = max(limits.retry_backoff_s, PATIENT_BACKOFF)
    in_minutes = ceil(max(incident / 4, lasts / 24) / 60)
    longest = max(limits.retry_backoff_max_s, first, 60 * in_minutes)
    limits = replace(limits, retry_backoff_s=first, retry_backoff_max_s=longest)
    while limits.total_backoff < lasts:
        limits = replace(limits, retries=limits.retries + 1)
    return limits
