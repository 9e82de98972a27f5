"""Between the format of the daemon's recordings and the lab's scenarios and traces."""

from vorq_lab.daemon.events import Booted, GrantRead, Polled
from vorq_lab.scenario.model import Scenario


def scenario_of(run):
    relay = run.get("relay", {})
    names = {"block_s": "block_time", "send_s": "send_time", "depth": "relay_depth"}
    return Scenario(
        **{names[key]: value for key, value in relay.items()},
        duration=run["duration_s"],
        providers=[{"config": run["config"], **run["provider"]}],
        orders_per_poll=1_000_000,  # The recorder's coordinator has no such limit.
        keeper={"every": 0, "after": run["reclaim_after_s"]},
        incidents=[
            {"kind": "crash", "at": restart["at"], "lasts": restart["down_s"]}
            for restart in run.get("restarts", [])
        ],
        demand=[
            {
                "kind": "scripted",
                "job": order["id"],
                "at": order["at"],
                "model": order["model"],
                "sla": order["sla"],
                "attempts": [
                    {
                        "takes": attempt["takes_s"],
                        "result": attempt["result"],
                        "retry_after": attempt.get("retry_after_s") or 0,
                    }
                    for attempt in order["attempts"]
                ],
            }
            for order in run["orders"]
        ],
    )


def observed(run, trace):
    """Return a trace in the form of a recording's `expect`."""
    polls, grants, last_free, requested = [], [], {}, 0
    for event in trace.events:
        if isinstance(event, Booted):
            requested = event.requested
        elif isinstance(event, GrantRead) and (not grants or grants[-1][1] != event.grant):
            grants.append([event.at, event.grant])
        elif isinstance(event, Polled) and last_free.get(event.model) != event.free:
            last_free[event.model] = event.free
            polls.append([event.at, event.model, event.free])
    never_ordered = {
        "claimed_at": None,
        "attempt_starts": [],
        "ended_at": None,
        "outcome": "unclaimed",
        "reason": None,
    }
    jobs = {order["id"]: never_ordered for order in run["orders"]}
    for name, job in trace.ledger.jobs.items():
        jobs[name] = {key: getattr(job, key) for key in never_ordered}
    return {
        "requested": requested,
        "polls": polls,
        "grants": grants,
        "jobs": jobs,
        "reputation": trace.provider().reputation,
    }
