"""Where a provider's backend time went, when it did not go into settled jobs."""

from collections import Counter
from math import inf

from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

NOT_YOURS = ("no orders", "incident")
_CAUSES = {
    "wasted": "Slots spent on jobs that never settled, in hung attempts, backoffs or too late",
    "grant": "A grant too small to fill your backend",
    "capacity": "A `capacity` too small to fill your backend",
    "concurrency": "A `concurrency` below what your backend sustains",
    "window": "A `rate_limit` window that was used up",
    "hold budget": "A hold budget that was used up",
    "breaker": "A breaker that stayed tripped",
    "no orders": "An empty order book, because others had claimed the work",
}


def lost_jobs(trace: Trace, provider: str) -> Counter[str]:
    """Return, by cause, about how many more jobs the backend had time for."""
    record = trace.provider(provider)
    setup = next(p for p in trace.scenario.providers if p.name == provider)
    lost: Counter[str] = Counter()
    for model, polls in record.polls.items():
        backend = setup.backend_for(model)
        changes: list[tuple[float, str, int]] = [(trace.now, "end", 0)]
        for job in record.jobs:
            if job.model == model and job.attempt_starts:
                end = trace.now if job.ended_at is None else job.ended_at
                in_hand = job.outcome == "held" and end - job.attempt_starts[0] < 2 * backend.mean
                kind = "useful" if job.outcome == "settled" or in_hand else "wasted"
                changes += [(job.attempt_starts[0], kind, 1), (end, kind, -1)]
        for incident in record.incidents:
            if incident.kind != "slowdown":
                end = min(trace.now, incident.at + incident.lasts)
                changes += [(incident.at, "incident", 1), (end, "incident", -1)]
        changes += [(poll.at, "poll", i) for i, poll in enumerate(polls)]

        now, idle_for, level = 0.0, "no orders", Counter[str]()
        for at, kind, step in sorted(changes):
            spare = max(0, (backend.slots or 0) - level["useful"])
            wasted, jobs = min(spare, level["wasted"]), (at - now) / backend.mean
            for cause, slots in (("wasted", wasted), (idle_for, spare - wasted)):
                lost["incident" if level["incident"] else cause] += slots * jobs  # type: ignore[assignment]
            now = at
            if kind == "poll":
                poll = polls[step]
                # A slot that is free until the next sweep is no fault of a limit that fits.
                fits = poll.limit in ("grant", "capacity", "concurrency")
                enough = fits and poll.size >= (backend.slots or inf)
                idle_for = "no orders" if poll.free or enough else poll.limit
            else:
                level[kind] += step
    return Counter({cause: round(jobs) for cause, jobs in lost.items() if jobs >= 1})


def cost_most(trace: Trace, provider: str) -> str:
    record, lost = trace.provider(provider), lost_jobs(trace, provider)
    yours = [item for item in lost.most_common() if item[0] not in NOT_YOURS]
    worth_saying = [item for item in yours if item[1] >= 0.03 * record.outcomes["settled"]]
    if lost["no orders"] > max(record.outcomes["settled"], *(jobs for _, jobs in yours), 0):
        worth_saying = [("no orders", lost["no orders"])]
    said = "Nothing in your config held you back."
    if worth_saying:
        cause, jobs = worth_saying[0]
        said = f"{_CAUSES[cause]}: about {counted(jobs, 'job')}."
    if record.penalties:
        said += (
            f" {counted(len(record.penalties), 'penalty')} took your reputation down to "
            f"{record.lowest_reputation}."
        )
    return said
