"""One provider at one moment of a trace, as the JSON that the stage draws."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from math import inf

from vorq_lab import rules
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.daemon.events import Booted
from vorq_lab.durations import clock_time, exact
from vorq_lab.files import Json
from vorq_lab.network import events, ops
from vorq_lab.report.history import thinned
from vorq_lab.stage.picture.life import life
from vorq_lab.stage.picture.moments import Capacity, Flight, count_by, latest, moments_of
from vorq_lab.trace.ledger import JobRecord, ProviderRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import engine_name

MOST_TOKENS = 16  # In each state. The rest are a count.
MOST_TICKS = 60  # In a window's strip.
MOST_STEPS = 16
ENDINGS = ("settled", "failed_free", "failed_late", "reclaimed")
_POINTS = dict(zip(ENDINGS, (rules.SETTLE_REWARD, 0, rules.PENALTY, rules.PENALTY), strict=True))


def frame(
    trace: Trace,
    provider: str | None = None,
    at: float | None = None,
    *,
    job: str | None = None,
    config: Config | None = None,
) -> Json:
    """Describe a provider at time `at`, by default now, and tell the life of `job`.

    `config` is the one in force at that time, where that is not the one in the trace's scenario.
    """
    record, moments = trace.provider(provider), moments_of(trace)
    at = trace.now if at is None else max(0.0, min(at, trace.now))
    own = moments.providers[record.id]
    config = config or next(
        (setup.config for setup in trace.scenario.providers if setup.name == record.name), None
    )
    standing = latest(record.standings, at) or record.standings[0]
    capacity = latest(own.capacities, at) or Capacity(at, 0, 0)
    switch = latest(own.switches, at)
    booted_at = switch.at if isinstance(switch, Booted) else None
    daemon = "down" if booted_at is None else "up"
    sigterm = latest(own.sigterms, at)
    if booted_at is not None and sigterm and sigterm.at >= booted_at:
        daemon = "stopping"
    held = [(job, _state(job, at, config)) for job in held_at(record, at)]
    count = count_by(own.steps, at)
    steps = [_step(step, trace) for step in own.steps[max(0, count - MOST_STEPS) : count]]
    setting = latest(moments.settings, at)
    return {
        "at": at,
        "clock": clock_time(at),
        "engine": engine_name(trace.engine),
        "provider": record.name,
        "reputation": standing.reputation,
        "grant": standing.grant,
        "requested": capacity.requested,
        "ceiling": capacity.ceiling,
        "orders": None if _endless(trace, at) else moments.open_orders(at),
        "daemon": "none" if config is None else daemon,
        "trouble": [i.kind for i in record.incidents if i.at <= at < i.at + i.lasts],
        "held": dict(Counter(state for _, state in held)),
        "jobs": _tokens(held, at),
        "entries": [
            _entry(entry, record, held, own.starts[model], booted_at, at)
            | ({} if daemon == "up" else {"poll": None})
            for model, entry in (config.entries.items() if config else ())
        ],
        "ended": _ended(record, at),
        "steps": steps,
        "shut": _shut([step for step in steps if not setting or step["serial"] > setting.serial]),
        "life": life(trace, job, at) if job in trace.ledger.jobs else None,
    }


def held_at(record: ProviderRecord, at: float) -> list[JobRecord]:
    """Return the jobs that the chain counted as the provider's at that time, oldest first."""
    since_ended = record.ended[_count_ended(record, at) :]
    held = (job for job in (*since_ended, *record.held.values()) if job.phases[0][0] <= at)
    # Within one sweep a daemon claims the oldest order first.
    return sorted(held, key=lambda j: (j.phases[0][0], j.ordered_at, len(j.job), j.job))


def _endless(trace: Trace, at: float) -> bool:
    return any(
        demand.kind == "unlimited" and demand.at <= at < (demand.until or inf)
        for demand in trace.scenario.demand
    )


def _count_ended(record: ProviderRecord, at: float) -> int:
    return bisect_right(record.ended, at, key=lambda job: job.ended_at or 0)


def _ended(record: ProviderRecord, at: float) -> dict[str, int]:
    later = Counter[str](job.outcome for job in record.ended[_count_ended(record, at) :])
    return {ending: record.outcomes[ending] - later[ending] for ending in ENDINGS}


def _state(job: JobRecord, at: float, config: Config | None) -> str:
    state = job.state(at)
    return "held" if config is None and state != "overdue" else state


def _tokens(held: Sequence[tuple[JobRecord, str]], at: float) -> list[Json]:
    tokens, drawn = [], Counter[str]()
    for job, state in held:
        drawn[state] += 1
        if drawn[state] <= MOST_TOKENS:
            # The contract counts whole seconds, and a fail on the 300th is still free.
            left = rules.FAIL_GRACE - (int(at) - (job.claimed_at or 0))
            grace = round(left / rules.FAIL_GRACE, 3) if left >= 0 else None
            tokens.append({"job": job.job, "state": state, "grace": grace})
    return tokens


def _entry(
    entry: ModelEntry,
    record: ProviderRecord,
    held: Sequence[tuple[JobRecord, str]],
    starts: Sequence[float],
    booted_at: float | None,
    at: float,
) -> Json:
    states = Counter(state for job, state in held if job.model == entry.model)
    last = bisect_right(starts, at)
    # A daemon counts only the starts that it has made since it booted.
    first = last if booted_at is None else bisect_left(starts, booted_at)
    windows = []
    for length, count in sorted(entry.limits.windows.items()):
        inside = starts[max(first, bisect_right(starts, at - length)) : last]
        budget = bool(entry.hold_budget) and length >= entry.shortest_sla
        ticks = thinned(inside, MOST_TICKS, float)
        windows.append(
            {
                "name": exact(length),
                "length": length,
                "count": count,
                "started": len(inside),
                "reserved": states["waiting"] if budget else 0,
                "budget": budget,
                "ages": [round((at - start) / length, 4) for start in ticks],
            }
        )
    poll = latest(record.polls.get(entry.model, ()), at)
    return {
        "model": entry.model,
        "sla": exact(entry.shortest_sla),
        "concurrency": entry.limits.concurrency,
        "busy": states["running"] + states["backing off"],
        "waiting": states["waiting"],
        "windows": windows,
        "poll": poll and {"free": poll.free, "limit": poll.limit, "because": poll.because},
    }


def _step(step: Flight, trace: Trace) -> Json:
    receipt = step.receipt
    said: Json = {"serial": step.serial, "job": step.job}
    if receipt.revert:
        gate = "claim" if isinstance(receipt.op, ops.Claim) else "exit"
        return said | {"kind": "revert", "gate": gate, "revert": receipt.revert}
    if any(isinstance(log, events.Claimed) for log in receipt.events):
        return said | {"kind": "claim"}
    outcome = trace.ledger.jobs[step.job].outcome
    return said | {"kind": outcome, "points": _POINTS.get(outcome, 0)}


def _shut(steps: Sequence[Json]) -> list[Json]:
    """Return the reverts that still stand: at a claim's gate, and at a job's way out."""
    shut: dict[str, Json] = {}
    for step in steps:
        if step["kind"] == "revert":
            shut[step["gate"]] = step
        elif step["kind"] == "claim":
            shut.pop("claim", None)
        else:
            shut.pop("exit", None)
            if shut.get("claim", {}).get("revert") == "AtCapacity":  # A slot has come free.
                del shut["claim"]
    return list(shut.values())
