"""How a model meets trouble: its retries, and the keys that end an attempt."""

from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Literal, get_args

from vorq_lab.advice.findings import quick_reads
from vorq_lab.advice.what_if import TIMEOUT_IN_GRACE
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import Config, Limits, ModelEntry, window_seconds
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.sim.backend import job_times

# As its config says; with retries inside the grace window; with one attempt inside it; with one
# that no healthy job outlasts; or with one as long as the SLA allows.
Patience = Literal["kept", "retrying", "quick", "roomy", "lasting"]
PATIENCES: tuple[Patience, ...] = get_args(Patience)

SILENCE = 60  # How long a stream may say nothing.
QUICK_BACKOFF = 5


@dataclass(frozen=True, order=True)
class Times:
    """A model's job times under full load."""

    mean: float
    p99: float
    slowest: float  # No healthy job should reach this. An unmeasured tail gets wide room.


def times_of(entry: ModelEntry, api: Api, config: Config, conditions: Conditions) -> Times:
    """Return the times of the slowest backend that an entry reaches through `api`."""
    found = []
    for sla in [s for s in entry.sla_seconds if entry.api_for(s) == api] or entry.sla_seconds:
        backend, slowed = (
            conditions.backend(entry.model, sla),
            conditions.slowed(config, entry, sla),
        )
        assert backend
        times = job_times(backend)
        slowest = 1.2 * times.at(0.9999) if backend.p95 else 3 * backend.mean
        slowest = 1.5 * max(backend.samples, default=0) or slowest
        found.append(Times(backend.mean * slowed, times.at(0.99) * slowed, slowest * slowed))
    return max(found)


def with_patience(
    patience: Patience, entry: ModelEntry, config: Config, conditions: Conditions
) -> ModelEntry:
    apis = {entry.api, *entry.sla_apis.values()}
    times = {api: times_of(entry, api, config, conditions) for api in apis}
    limits = _retries(patience, entry.limits, times)
    in_grace = (TIMEOUT_IN_GRACE - limits.total_backoff) / (limits.retries + 1)
    lasting = (entry.shortest_sla - config.safety_margin_s - 60) * (patience == "lasting")

    def wait(api: Api, own: float | None) -> float:
        job = times[api]
        if api.kind == "streamed":
            return own if own and (own <= SILENCE or patience == "kept") else SILENCE
        if own and (job.slowest <= own <= in_grace or (own >= job.p99 and patience == "kept")):
            return own
        # To stay inside the grace, a quick timeout may give up the slowest job in a hundred.
        if (job.p99 if patience == "quick" else job.slowest) <= in_grace:
            return 10 * floor(in_grace / 10)
        return 10 * ceil(max(job.slowest, lasting) / 10)

    def tuned(api: Api, sla: int) -> Api:
        every, new = quick_reads(times[api].mean), api
        if api.polled and api.interval(sla) > 1.5 * every:
            cadence = {"interval_s": every} if api.interval_s else {"max_polls": ceil(sla / every)}
            new = replace(api, **cadence)  # type: ignore[arg-type]
        if (
            api.kind == "polled"
            and (seconds := wait(api, api.poll_timeout_s)) != api.poll_timeout_s
        ):
            new = replace(new, poll_timeout_s=max(1, floor(seconds - new.interval(sla))))
        return new

    timeouts = [wait(api, limits.timeout_s) for api in apis if not api.polled]
    unpatched = set(entry.sla_seconds) - set(map(window_seconds, entry.sla_apis))
    return replace(
        entry,
        limits=replace(limits, timeout_s=max(timeouts, default=limits.timeout_s)),
        api=tuned(entry.api, max(unpatched)) if unpatched else entry.api,
        sla_apis={w: tuned(api, window_seconds(w) or 0) for w, api in entry.sla_apis.items()},
    )


def _retries(patience: Patience, limits: Limits, times: dict[Api, Times]) -> Limits:
    if any(api.kind == "openai-batch" for api in times):  # A batch sent again is billed again.
        return replace(limits, retries=0)
    if patience == "kept":
        return limits
    grace = TIMEOUT_IN_GRACE - 3 * QUICK_BACKOFF
    attempts = min(
        (grace - job.p99) // SILENCE if api.kind == "streamed" else grace // (job.slowest + 10)
        for api, job in times.items()
    )
    if patience == "retrying" and attempts > 1:
        return replace(limits, retries=min(2, int(attempts) - 1), retry_backoff_s=QUICK_BACKOFF)
    return replace(limits, retries=0)
