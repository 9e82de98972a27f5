"""Policies for meeting trouble. Each sets a model's retries, and the keys that end an attempt."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from math import ceil, floor, inf
from typing import Literal, NamedTuple

from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import Limits, ModelEntry, window_seconds
from vorq_lab.durations import HOUR
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.deployment import Model
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.scenario.backend import Timing
from vorq_lab.sim.backend import job_times

Policy = Literal[
    "kept",  # As the config says.
    "retrying",  # Quick retries, which all fit in the grace window.
    "quick",  # One attempt inside the grace window. A longer job is handed back.
    "hasty",  # One attempt, cut off where starting another job pays best. No breaker.
    "twice",  # Two attempts inside the grace window. A longer job is handed back.
    "roomy",  # One attempt, which no healthy job outlasts.
    "lasting",  # One attempt, as long as the SLA allows.
    "stubborn",  # Three such attempts. A hung job with a long SLA keeps its slot from a new one.
    "patient",  # Retries that outlast an incident, for jobs that are past their grace anyway.
]

TIMEOUT_IN_GRACE = FAIL_GRACE - 20  # Leaves time for the fail to reach the chain.
SILENCE = 60  # How long a stream may say nothing.
QUANTILES = 200
QUICK_BACKOFF, PATIENT_BACKOFF = 5, 60
READS_A_JOB = 10  # At which a finished job waits a twentieth of its time to be read.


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

    def stretched(self, times: float) -> "Times":
        return Times(*(seconds * times for seconds in astuple(self)))

    def overloaded(self, model: Model) -> "Times":
        """A burst alone drains, so a long job waits only for the work that came with it."""
        conditions = model.conditions
        if not conditions.burst.get(model.name) or model.name in conditions.demand:
            return self.stretched(model.overload)
        wait = (model.overload - 1) * self.mean
        return Times(*(seconds + wait for seconds in astuple(self)))


def times_of(model: Model, api: Api) -> Times | None:
    """Return the times of the slowest backend that a model reaches through `api`, if known."""
    entry = model.entry
    slas = [sla for sla in entry.sla_seconds if entry.api_for(sla) == api]
    found = [times_at(model, sla) for sla in slas or entry.sla_seconds]
    return max(filter(None, found), default=None)


def times_at(model: Model, sla: int) -> Times | None:
    backend = model.backend(sla)
    if not backend:
        return None
    timing = backend.timing(model.name)
    spread = job_times(timing)
    if timing.samples:
        slowest = 1.5 * max(timing.samples)
    else:
        slowest = 1.2 * spread.at(1) if timing.p95 else 3 * timing.mean
    idle = Times(timing.mean, spread.at(0.95), spread.at(0.99), slowest)
    return idle.stretched(model.slowed(sla))


class Cut(NamedTuple):
    """Where to give a job up, so that a slot settles most. Both are times on an idle backend."""

    after: float  # Infinite if every job is worth finishing.
    time_a_settle: float


def best_cut(timing: Timing) -> Cut:
    """With a long tail, a job that has run long has further to go than a new one.

    >>> best_cut(Timing(samples=[10, 10, 10, 1000]))
    Cut(after=10.0, time_a_settle=13.333333333333334)
    """
    spread = job_times(timing)
    times = [spread.at((i + 0.5) / QUANTILES) for i in range(QUANTILES)]
    cuts = [Cut(inf, timing.mean)]
    for settled, (after, spent) in enumerate(zip(times, accumulate(times), strict=True), 1):
        if settled < QUANTILES:
            cuts.append(Cut(after, (spent + after * (QUANTILES - settled)) / settled))
    return min(cuts, key=lambda cut: cut.time_a_settle)


def _hasty_timeout(model: Model) -> float:
    sla = model.entry.shortest_sla
    backend = model.backend(sla)
    if not backend:
        return inf
    # The curve is flat past its peak, and a slot also idles between jobs, so later is better.
    return 1.2 * best_cut(backend.timing(model.name)).after * model.slowed(sla)


def timeout_in_grace(conditions: Conditions) -> int:
    """Return the longest timeout after which a fail has time to land for free."""
    return min(TIMEOUT_IN_GRACE, 10 * floor((FAIL_GRACE - 2 * conditions.block_time) / 10))


def cut_off(entry: ModelEntry, sla: int) -> float:
    """Return how long the daemon waits for an attempt that never answers."""
    api = entry.api_for(sla)
    if api.polled:
        return api.gives_up_after(sla)
    return entry.limits.timeout_s or inf


def fails_in_a_hang_after(entry: ModelEntry) -> float:
    """Return how long a job's attempts and their backoff take, of those that anything ends."""
    waits = (cut_off(entry, sla) for sla in entry.sla_seconds)
    longest = max((wait for wait in waits if wait < inf), default=0)
    return (entry.limits.retries + 1) * longest + entry.limits.total_backoff


def hang_costs(model: Model) -> bool:
    """Whether a job that meets a hang can fail only after its grace window."""
    entry = model.entry
    endless = any(cut_off(entry, sla) == inf for sla in model.slas)
    return model.queues or endless or model.conditions.fail_is_late(fails_in_a_hang_after(entry))


def share_cut(model: Model, sla: int) -> float:
    """Return the share of healthy jobs that take longer than their timeout."""
    backend = model.backend(sla)
    if not backend or model.entry.api_for(sla).kind == "streamed":
        return 0
    idle_seconds = cut_off(model.entry, sla) / model.slowed(sla)
    return job_times(backend.timing(model.name)).share_above(idle_seconds)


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


def fails_fast(model: Model) -> bool:
    """Whether its retries end too soon for a job that is held past its grace."""
    return model.limits.total_backoff < min(HOUR, model.deployment.incident_range[1])


def with_policy(policy: Policy, model: Model, *, overloads: bool = False) -> Model:
    """Unless the config `overloads` its backend on purpose, that load is a fault of its own."""
    entry, grace = model.entry, timeout_in_grace(model.conditions)
    apis = [entry.api, *entry.sla_apis.values()]
    stretch = model.overload if overloads else 1
    times = {api: times_of(model, api) for api in apis}
    if overloads:
        times = {api: job and job.overloaded(model) for api, job in times.items()}
    if any(api.kind == "openai-batch" for api in apis):  # A batch sent again is billed again.
        limits = replace(entry.limits, retries=0)
    elif policy == "patient":
        limits = _patient(model)
    else:
        limits = _retries(policy, entry.limits, times, grace)
    if policy == "hasty":  # Each job that is cut off would count as a fault.
        limits = replace(limits, trip_after=0)
        grace = _round_up(min(grace, stretch * _hasty_timeout(model)))
    in_grace = (grace - limits.total_backoff) / (limits.retries + 1)
    in_sla = entry.shortest_sla - model.config.safety_margin_s - 60

    def wait(api: Api, own: float | None) -> float:
        job = times[api]
        if api.kind == "streamed":
            return own if own and (own <= SILENCE or policy == "kept") else SILENCE
        if job is None:  # With no job time, nothing says that a much shorter timeout is safe.
            return own if own and not grace < own <= FAIL_GRACE else grace
        return _wait(policy, job, own, in_grace, in_sla)

    def timed(api: Api, sla: int) -> Api:
        if api.kind != "polled":
            return api
        seconds = wait(api, api.poll_timeout_s)
        lasts = api.gives_up_after(sla)
        if seconds == api.poll_timeout_s and (lasts <= in_grace or seconds > in_grace):
            return api
        # The daemon gives up at the first read after this.
        return replace(api, poll_timeout_s=max(1, floor(seconds - api.interval(sla))))

    timeouts = [wait(api, limits.timeout_s) for api in apis if not api.polled]
    limits = replace(limits, timeout_s=max(timeouts, default=limits.timeout_s))
    return model.with_entry(_each_api(replace(entry, limits=limits), timed))


def with_quick_reads(model: Model, reads_a_job: int = READS_A_JOB) -> Model:
    """Read a polled job's status soon after it is done."""

    def quickened(api: Api, sla: int) -> Api:
        times = times_of(model, api) if api.polled else None
        interval = max(1, round(times.mean / reads_a_job)) if times else inf
        if api.interval(sla) <= 1.5 * interval:
            return api
        if api.interval_s:
            return replace(api, interval_s=interval)
        return replace(api, max_polls=ceil(sla / interval))

    return model.with_entry(_each_api(model.entry, quickened))


def _each_api(entry: ModelEntry, changed: Callable[[Api, int], Api]) -> ModelEntry:
    unpatched = set(entry.sla_seconds) - set(map(window_seconds, entry.sla_apis))
    return replace(
        entry,
        api=changed(entry.api, max(unpatched)) if unpatched else entry.api,
        sla_apis={
            sla: changed(api, window_seconds(sla) or 0) for sla, api in entry.sla_apis.items()
        },
    )


def _wait(policy: Policy, job: Times, own: float | None, in_grace: float, in_sla: float) -> float:
    if policy == "patient":
        return max(own or 0, _patient_wait(job, in_sla))
    if own and policy == "kept" and own >= job.p99:
        return own
    if own and job.slowest <= own <= in_grace:
        return own
    # To serve a job that outlasts its SLA costs a penalty, even on a normal day.
    hands_back = policy in ("quick", "twice") and (job.mean <= in_grace or job.slowest > in_sla)
    if job.slowest <= in_grace or hands_back or policy == "hasty":
        return 10 * floor(in_grace / 10)
    return _round_up(max(job.slowest, in_sla if policy in ("lasting", "stubborn") else 0))


def _patient_wait(job: Times, in_sla: float) -> float:
    """A job that is only slowed should not spend its retries, but a hung one must get a retry."""
    if job.when_slowed > in_sla > 2 * job.slowest:
        return _round_up(in_sla / 2)
    return job.when_slowed


def _round_up(seconds: float) -> int:
    return 10 * ceil(seconds / 10)


def _retries(policy: Policy, limits: Limits, times: dict[Api, Times | None], grace: int) -> Limits:
    if policy == "kept":
        return limits
    if policy == "twice":
        return replace(limits, retries=1, retry_backoff_s=QUICK_BACKOFF)
    if policy == "stubborn":
        return replace(limits, retries=2, retry_backoff_s=QUICK_BACKOFF)
    attempts = min(_attempts_in(grace - 3 * QUICK_BACKOFF, api, job) for api, job in times.items())
    if policy == "retrying" and attempts > 1:
        return replace(limits, retries=min(2, attempts - 1), retry_backoff_s=QUICK_BACKOFF)
    return replace(limits, retries=0)


def _attempts_in(seconds: float, api: Api, job: Times | None) -> int:
    if job is None:
        return 1
    if api.kind == "streamed":
        return int((seconds - job.p99) // SILENCE)
    return int(seconds // (job.slowest + 10))


def _patient(model: Model) -> Limits:
    """Outlast twice the longest incident, and a vendor's quota that a restart has overspent.

    Each attempt counts against the windows, so the waits are long and the attempts few.
    """
    limits, incident = model.limits, model.deployment.incident_range[1]
    quotas = (length for each in model.backends.values() for length in each.quota_windows)
    lasts = max(2 * incident, min(max(quotas, default=0), model.entry.shortest_sla))
    first = max(limits.retry_backoff_s, PATIENT_BACKOFF)
    in_minutes = ceil(max(incident / 4, lasts / 24) / 60)
    longest = max(limits.retry_backoff_max_s, first, 60 * in_minutes)
    limits = replace(limits, retry_backoff_s=first, retry_backoff_max_s=longest)
    while limits.total_backoff < lasts:
        limits = replace(limits, retries=limits.retries + 1)
    return limits
