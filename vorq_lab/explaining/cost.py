"""What the chain charged. The log shows no reputation, so it is worked out from the rules.

Where a failure's age, a stranded job's SLA or the first reputation is not known, every possibility
is followed, and the grants that the daemon logged rule out those that do not fit.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from vorq_lab import rules
from vorq_lab.durations import HOUR
from vorq_lab.logs.night import APART, Grant, LoggedJob, Night, Quote

_LAG = 2  # Seconds by which a line's time may differ from its transaction's.
_EXPIRED = ("deadline_wait", "claim_expired")


class Charge(NamedTuple):
    """A job's end on the chain."""

    at: float
    line: int
    job: LoggedJob
    deltas: tuple[int, ...]  # What it may have done to reputation.


@dataclass
class Cost:
    ceiling: int
    settled: int = 0
    free: list[LoggedJob] = field(default_factory=list)
    late: list[Charge] = field(default_factory=list)  # Reclaims too. The fewest that fit the log.
    most_late: int = 0
    untimed: int = 0  # Failures whose age does not say whether they were late.
    held: list[LoggedJob] = field(default_factory=list)  # At the end of the log.
    maybe_reclaimed: int = 0  # Of those, the stranded ones whose shortest SLA has run out.
    missing: list[LoggedJob] = field(default_factory=list)  # Ended, but no line says so.
    missing_in_grace: int = 0  # Of those, the ones that had ended before a fail could be late.
    course: list[tuple[float, int]] = field(default_factory=list)  # Reputation, from a time on.
    lowest_range: tuple[int, int] = (0, 0)
    misfits: list[Grant] = field(default_factory=list)

    @property
    def lowest(self) -> int:
        return min(reputation for _, reputation in self.course)

    @property
    def vanished(self) -> list[LoggedJob]:
        return [ending.job for ending in self.late if ending.job.end is None]

    @property
    def still_stranded(self) -> list[LoggedJob]:
        """The jobs that the daemon has forgotten, and whose SLA outlasts the log."""
        return [job for job in self.held if job.is_stranded]

    def reputation_at(self, at: float) -> int:
        return self.course[max(0, bisect_right(self.course, (at, 0)) - 1)][1]


class _Past(NamedTuple):
    """The ways to have reached one reputation, and of them the one with the fewest penalties."""

    fewest: int
    most: int
    lowest: tuple[int, int]
    start: int
    late: Any  # Its untimed endings that were late, as nested pairs.


def reckon(night: Night, reputation: int | None, ceiling: int | None) -> Cost:
    requested = night.capacity or night.config.capacity
    cost = Cost(requested if ceiling is None else ceiling)
    endings = list(_endings(night, cost))
    every = range(rules.MAX_REPUTATION, rules.MIN_REPUTATION - 1, -rules.SETTLE_REWARD)
    pasts = {r: _Past(0, 0, (r, r), r, None) for r in ([reputation] if reputation else every)}
    for event in _in_order(night, endings):
        if isinstance(event, Charge):
            pasts = _after(pasts, event)
            continue
        if not night.has_info:  # Settles moved the grant, and the log has none of them.
            continue
        fit = {
            r: p for r, p in pasts.items() if rules.grant(r, requested, cost.ceiling) == event.slots
        }
        if not fit and event.quote.text:
            cost.misfits.append(event)
        pasts = fit or pasts

    best = min(pasts.values(), key=lambda past: (past.fewest, -past.start))
    lows = [low for past in pasts.values() for low in past.lowest]
    cost.lowest_range, cost.most_late = (min(lows), max(lows)), max(p.most for p in pasts.values())
    _follow(cost, night, endings, best)
    # Settles can make up for a reclaim before any grant shows it.
    cost.most_late = max(cost.most_late, len(cost.late) + cost.maybe_reclaimed)
    return cost


def _follow(cost: Cost, night: Night, endings: list[Charge], past: _Past) -> None:
    late, link, reputation = set(), past.late, past.start
    while link:
        job, link = link
        late.add(job)
    cost.course.append((night.first.at, reputation))
    for ending in endings:
        delta = rules.PENALTY if ending.job in late else ending.deltas[0]
        cost.untimed += len(ending.deltas) > 1 and ending.job.handed_back
        if delta > 0:
            cost.settled += 1
        elif delta:
            cost.late.append(ending)
        elif not ending.job.handed_back:
            cost.held.append(ending.job)
            cost.maybe_reclaimed += 1
        else:
            cost.free.append(ending.job)
        before, reputation = reputation, rules.moved(reputation, delta)
        if reputation != before:
            cost.course.append((ending.at, reputation))


def _after(pasts: dict[int, _Past], ending: Charge) -> dict[int, _Past]:
    following: dict[int, _Past] = {}
    for delta in ending.deltas:
        for before, past in pasts.items():
            now = rules.moved(before, delta)
            if delta < 0:
                late = (ending.job, past.late) if len(ending.deltas) > 1 else past.late
                lowest = (min(past.lowest[0], now), min(past.lowest[1], now))
                past = _Past(past.fewest + 1, past.most + 1, lowest, past.start, late)
            other = following.get(now)
            if other:
                lows = (*past.lowest, *other.lowest)
                past = min(other, past, key=lambda each: (each.fewest, -each.start))._replace(
                    most=max(past.most, other.most), lowest=(min(lows), max(lows))
                )
            following[now] = past
    return following


def _in_order(night: Night, endings: list[Charge]) -> Iterator[Charge | Grant]:
    """Sort the endings, and yield them with each grant that the daemon is known to have read."""

    def place(event: Charge | Grant | Quote) -> tuple[float, int]:
        mark = event.quote if isinstance(event, Grant) else event
        return mark.at if night.timed else 0, mark.line

    endings.sort(key=place)
    unsure = any(len(ending.deltas) > 1 for ending in endings)
    claims = [job.claim for job in night.jobs.values() if job.claim] if unsure else []
    grant, claim = None, None
    events: list[Charge | Grant | Quote] = [*endings, *night.grants, *claims]
    for event in sorted(events, key=place):
        if isinstance(event, Quote):
            claim = event
            continue
        if isinstance(event, Grant):
            grant = event
        elif claim and grant:  # It read the grant to claim, and would have logged a change.
            yield Grant(claim._replace(text=""), grant.slots)
        claim = None
        yield event


def _endings(night: Night, cost: Cost) -> Iterator[Charge]:
    boots = [restart.after for restart in night.restarts]
    unknown_ages = night.unknown_ages()
    settle, penalty = (rules.SETTLE_REWARD,), (rules.PENALTY,)
    for job in night.jobs.values():
        end = job.end
        if end:
            if job.reason is None:
                yield Charge(end.at, end.line, job, settle)
            elif job.handed_back:
                aged = night.timed and job not in unknown_ages
                yield Charge(end.at, end.line, job, _deltas(night, job, end, aged=aged))
            elif job.resettled and job.reason == "settle_NotClaimed":  # It may have landed.
                cost.missing.append(job)
            elif reclaim := _reclaim(night, job, end):
                yield reclaim
            else:
                cost.held.append(job)
            continue
        slas, began = night.slas(job), night.began(job)
        later = bisect_right(boots, job.seen, key=lambda boot: boot.line)
        if later < len(boots):  # A new daemon recovers every job that the chain still holds.
            boot = boots[later]
            if night.timed and job.claim and boot.at < began + min(slas):
                cost.missing.append(job)
                cost.missing_in_grace += boot.at < began + rules.FAIL_GRACE
            else:
                yield Charge(min(began + min(slas), boot.at), boot.line - 1, job, penalty)
        elif not night.timed or night.lines.end <= began + max(slas):
            cost.held.append(job)
        elif night.last.at < began + max(slas):  # Other programs log on, and vorqd is silent.
            yield Charge(began + max(slas), night.lines.count, job, penalty)
        else:
            cost.missing.append(job)


def _reclaim(night: Night, job: LoggedJob, end: Quote) -> Charge | None:
    """Return the reclaim of a job that the daemon let go, unless the log ends before it."""
    slas, began = night.slas(job), night.began(job)
    due = max(end.at, began + min(slas))
    if night.timed and due > night.lines.end:
        return None
    if not (night.timed and job.is_stranded) or began + max(slas) <= night.lines.end:
        return Charge(due, end.line, job, (rules.PENALTY,))
    # The keeper takes its time, so the grants are asked from when they next fell.
    falls = (new.quote.at for old, new in pairwise(night.grants) if new.slots < old.slots)
    shown_at = next((at for at in falls if due <= at <= due + APART), due)
    return Charge(shown_at, end.line, job, (0, rules.PENALTY))


def _deltas(night: Night, job: LoggedJob, end: Quote, *, aged: bool) -> tuple[int, ...]:
    """`aged` says whether the log's times tell how old the job was, at least."""
    age = end.at - night.began(job) if aged else _least_age(night, job)
    least_age = age - HOUR * night.spans_clock_change(job)
    has_expired = job.reason in _EXPIRED and not _may_be_early(night, job)
    if least_age > rules.FAIL_GRACE + _LAG or has_expired:
        return (rules.PENALTY,)
    if night.timed and job.claim and age < rules.FAIL_GRACE - _LAG:
        return (0,)
    return (0, rules.PENALTY)


def _may_be_early(night: Night, job: LoggedJob) -> bool:
    """vorqd gives a job up as soon as it sees that a wait would pass the deadline."""
    waits = job.reason == "deadline_wait" and "queued" not in (job.end or night.last).text
    return waits or min(night.slas(job)) - night.config.safety_margin_s <= rules.FAIL_GRACE


def _least_age(night: Night, job: LoggedJob) -> float:
    entry = night.config.entries.get(job.model)
    if not entry:
        return 0
    limits, budget = entry.limits, entry.shortest_sla - night.config.safety_margin_s
    if job.end and "ran past the SLA budget" in job.end.text:
        return budget
    silence = (limits.timeout_s or budget) if job.symptom == "silence" else 0
    return silence + sum(map(limits.backoff, range(1, min(job.retries, 100) + 1)))
