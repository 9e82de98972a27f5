"""The changes from one config to another, and a sentence on each."""

from dataclasses import dataclass
from typing import Any

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact, spoken
from vorq_lab.sizing.conditions import Conditions
from vorq_lab.sizing.policies import IN_GRACE, slowest_job


@dataclass(frozen=True)
class Change:
    model: str | None  # None for the provider's capacity.
    path: tuple[str, ...]  # Under `provider`, or under the model's `backend`.
    old: Any
    new: Any


def changes(old: Config, new: Config) -> list[Change]:
    found = []
    for model, entry in new.entries.items():
        was, now = old.entries[model].limits, entry.limits
        found += [
            Change(model, (key,), getattr(was, key), getattr(now, key))
            for key in ("concurrency", "retries", "timeout_s")
        ]
        if was.rate_limit.keys() - now.rate_limit.keys():
            found.append(Change(model, ("rate_limit",), was.rate_limit, now.rate_limit))
            continue
        found += [
            Change(model, ("rate_limit", window), was.rate_limit.get(window), count)
            for window, count in now.rate_limit.items()
        ]
    found = [change for change in found if change.old != change.new]
    # An unset capacity follows the limits, so it must be stated if they move and it should not.
    derived = Config(new.models, old.stated_capacity).capacity
    if derived != new.capacity:
        found.insert(0, Change(None, ("capacity",), old.stated_capacity, new.capacity))
    return found


def reason(change: Change, advised: Config, conditions: Conditions) -> str:
    if change.model is None:
        if change.new < conditions.ceiling:
            return "This keeps the queue so short that an outage finds few jobs past their grace."
        grant = rules.grant(conditions.reputation, change.new, conditions.ceiling)
        return (
            f"Your grant is a share of your request, so asking for the whole ceiling gives {grant} "
            f"at reputation {conditions.reputation}, while concurrency guards the backend."
        )
    backend, entry = conditions.backends[change.model], advised.entries[change.model]
    if change.path == ("rate_limit",):
        return (
            "A window a minute longer than the SLA keeps the same quota, and switches holding off."
        )
    raised = change.new > (change.old or 0)
    match change.path[0]:
        case "concurrency" if change.new < (backend.slots or 1):
            return "With fewer jobs in flight, an incident brings fewer penalties at once."
        case "concurrency":
            return f"The backend sustains {backend.slots} at once; more would only slow each job."
        case "retries" if entry.limits.total_backoff > rules.FAIL_GRACE:
            return (
                "Failing fast settles much less at your risk, so jobs wait out an outage of up to "
                f"{spoken(entry.limits.total_backoff)}; a longer one makes them all fail late."
            )
        case "retries" if raised:
            return "More attempts carry jobs through trouble that would otherwise lose them."
        case "retries":
            return (
                "A job that keeps failing is then handed back sooner, with less of its grace spent."
            )
        case "timeout_s" if change.new < slowest_job(backend):
            return (
                "It cuts off a hung attempt inside the grace window, at the price of handing back, "
                "for free, any job that is slower still"
                + ("." if backend.p95 or backend.samples else ", so measure your slowest first.")
            )
        case "timeout_s" if change.new <= IN_GRACE:
            return (
                f"It is well above your {spoken(backend.mean)} jobs, and cuts off a hung attempt "
                "inside the grace window."
            )
        case "timeout_s":
            return (
                "Slow jobs can still finish, and a hung one does not hold its slot to the deadline."
            )
    sla = exact(entry.shortest_sla)
    if change.old is None:
        return "A hold budget keeps the next job ready, so the backend does not idle between polls."
    can = (entry.limits.concurrency or 1) * entry.shortest_sla / backend.mean
    return f"The backend finishes about {can:,.0f} in {sla}, and jobs held past that fail late."
