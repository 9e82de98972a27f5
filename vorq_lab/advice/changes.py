"""The changes from one config to another, key by key, and the reason for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vorq_lab import rules
from vorq_lab.advice.patience import times_of
from vorq_lab.advice.plans import best_load
from vorq_lab.advice.what_if import TIMEOUT_IN_GRACE
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import LIMITS, Config, ModelEntry, window_seconds
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.remark import Remark


@dataclass(frozen=True)
class Change:
    model: str | None  # None for a key of the provider.
    path: tuple[str, ...]  # Under `provider`, or under the model's `backend` or the SLA's patch.
    old: Any
    new: Any  # None takes the key away.
    sla: str | None = None  # Its window in `sla_backends`.


def changes(old: Config, new: Config) -> list[Change]:
    found = [
        Change(None, (key,), getattr(old, key), getattr(new, key))
        for key in ("poll_interval_s", "safety_margin_s")
    ]
    for model, entry in new.entries.items():
        found += _of_entry(old.entries[model], entry)
    # An unset capacity follows the limits, so it must be stated if they move and it should not.
    if Config(new.models, old.stated_capacity).capacity != new.capacity:
        found.insert(0, Change(None, ("capacity",), old.stated_capacity, new.capacity))
    return [change for change in found if change.old != change.new]


def _of_entry(old: ModelEntry, new: ModelEntry) -> Iterator[Change]:
    model, was, now = new.model, old.limits, new.limits
    for key in LIMITS:
        if key != "rate_limit" or was.rate_limit.keys() - now.rate_limit.keys():
            yield Change(model, (key,), getattr(was, key), getattr(now, key))
        else:
            for window, count in now.rate_limit.items():
                yield Change(model, (key, window), was.rate_limit.get(window), count)
    yield from _of_api(model, None, old.api, new.api)
    for window, api in new.sla_apis.items():
        yield from _of_api(model, window, old.sla_apis[window], api)


def api_keys(api: Api) -> dict[tuple[str, ...], Any]:
    """Return the keys that set a polled backend's cadence and patience, by their paths."""
    if api.kind != "polled":
        return {("max_polls",): api.max_polls} if api.polled else {}
    keys = {
        "max_polls": api.max_polls,
        "interval_s": api.interval_s,
        "timeout_s": api.poll_timeout_s,
    }
    return {("response", "poll", key): value for key, value in keys.items()}


def _of_api(model: str, sla: str | None, old: Api, new: Api) -> Iterator[Change]:
    for path, value in api_keys(new).items():
        yield Change(model, path, api_keys(old).get(path), value, sla)


def reason(change: Change, advised: Config, conditions: Conditions) -> Remark:
    key, new = change.path[-1], change.new
    if change.model is None:
        if key == "poll_interval_s":
            return Remark("why-live" if change.old > rules.LIVE_AFTER_POLL else "why-quick-polls")
        grant = rules.grant(conditions.reputation, new, conditions.ceiling)
        kind = "why-small-request" if new < conditions.ceiling else "why-whole-ceiling"
        return Remark(kind, grant=grant, reputation=conditions.reputation)
    entry = advised.entries[change.model]
    api = entry.sla_apis[change.sla] if change.sla else entry.api
    sla = window_seconds(change.sla) or entry.shortest_sla
    job = times_of(entry, api, advised, conditions)
    if change.path[0] == "rate_limit":
        return Remark("why-no-holding" if key == "rate_limit" else "why-quota")
    raised = new > (change.old or 0)
    if key == "concurrency":
        return _why_concurrency(change, advised, conditions)
    if key in ("max_polls", "interval_s"):
        return Remark("why-reads", interval=api.interval(sla), mean=job.mean)
    if key == "retry_backoff_s" or (key == "retries" and raised):
        return Remark("why-retry")
    if key == "retries":
        batch = any(entry.api_for(each).kind == "openai-batch" for each in entry.sla_seconds)
        return Remark("why-no-rebilling" if batch else "why-fewer-retries")
    if api.kind == "streamed":
        return Remark("why-silence")
    if new <= TIMEOUT_IN_GRACE:
        return Remark("why-clipping" if new < 0.9 * job.slowest else "why-in-grace", mean=job.mean)
    return Remark("why-lasting" if new > job.slowest + 10 else "why-past-grace", mean=job.mean)


def _why_concurrency(change: Change, advised: Config, conditions: Conditions) -> Remark:
    entry = advised.entries[change.model or ""]
    name = conditions.backend_name(entry.model, entry.shortest_sla) or ""
    best, sharers = best_load(conditions.backends[name]), conditions.sharers(advised, name)
    together = sum(each.limits.concurrency or 0 for each in sharers)
    if change.new == conditions.ceiling and together != best:
        return Remark("why-ceiling-running")
    if best is None or together < best:
        return Remark("why-fewer-running")
    return Remark("why-shared" if len(sharers) > 1 else "why-best-load", name=name, best=best)
