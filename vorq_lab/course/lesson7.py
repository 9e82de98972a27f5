"""What does each poll offer?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import get_args

from vorq_lab.course import tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import play, start_daemon
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.events import Crashed, GrantRead, Limit, Polled, Stopped
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import exact, spoken
from vorq_lab.errors import did_you_mean
from vorq_lab.lab.lab import Lab
from vorq_lab.report.page import Lines, Numbers, Table
from vorq_lab.stage.picture.frames import held_at
from vorq_lab.stage.picture.moments import moments_of
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.form import Form

_LESSON = Lesson("7")
_DEPLOY_AT = 60
_LATELY_S = 60


def predict() -> Prediction:
    def experiment() -> Finding:
        config = make_config(capacity=8, concurrency=4, rate_limit={"1m": 3})
        with start_daemon(config, reputation=750) as lab:
            poll = lab.trace.poll_at(0)
        assert poll
        return Finding(poll.free, f"The tightest limit wins: {poll.because}.")

    return _LESSON.prediction(
        "Your `capacity` is 8, and the network grants 6. `concurrency` is 4, and `rate_limit` "
        "allows 3 starts a minute. You hold nothing. What is `free` in the first poll?",
        [8, 6, 4, 3],
        experiment,
    )


def polls(lab: Lab, *, rows: int = 4) -> Table:
    """Return the first few polls that differed, with what set each `free`."""
    found = (event for event in lab.trace.events if isinstance(event, Polled))
    shown = [(exact(poll.at), poll.model, poll.free, poll.because) for poll in found]
    return Table(("at", "model", "free", "because"), shown[:rows], align_left=True)


def deploys(config: Config, *, job_time: str, stop_timeouts: Sequence[str]) -> Table:
    """Restart a busy daemon by a crash, and by SIGTERM with each of these stop timeouts."""
    restarts: dict[str, dict[str, str]] = {"a crash": {"kind": "crash"}} | {
        f"SIGTERM, killed after {wait}": {"kind": "stop", "kill_after": wait}
        for wait in stop_timeouts
    }
    rows = []
    for name, restart in restarts.items():
        incident = restart | {"at": _DEPLOY_AT, "lasts": "30s"}
        trace = play(config, job_time=job_time, incidents=[incident], duration="20m")
        gone = next(e for e in trace.events if isinstance(e, Crashed | Stopped))
        held = held_at(trace.provider(), _DEPLOY_AT)
        again = sum(len(job.attempt_starts) > 1 for job in held)
        rows.append((name, len(held), again, spoken(gone.at - _DEPLOY_AT)))
    return Table(("", "jobs held", "started again from nothing", "the old daemon ran on for"), rows)


def stopped_by(run: Run, limit: Limit) -> bool:
    """Whether this limit has brought `free` to 0 for any of the models."""
    polled = (poll for polls in run.record.polls.values() for poll in polls)
    return any(poll.limit == limit and not poll.free for poll in polled)


@dataclass(frozen=True)
class _Case:
    evidence: dict[str, object]
    poll: Polled


@cache
def _cases() -> dict[str, _Case]:
    outage = [{"kind": "outage", "lasts": "20m"}]
    return {
        "a": _case(make_config(capacity=8, concurrency=4, rate_limit={"10m": 6}), 300),
        "b": _case(
            make_config(capacity=8, concurrency=4, rate_limit={"10m": 40}), 30, 1000, outage
        ),
        "c": _case(make_config(capacity=8, concurrency=4, rate_limit={"10m": 40}), 30, 250),
    }


def _case(
    config: Config, at: int, reputation: int = 1000, incidents: list[dict[str, str]] | None = None
) -> _Case:
    with start_daemon(config, reputation=reputation, incidents=incidents or ()) as lab:
        lab.advance(seconds=at)
        you, poll, limits = lab.trace.provider(), lab.trace.poll_at(at), config.models[0].limits
    assert poll
    evidence: dict[str, object] = {
        "capacity": config.capacity,
        "concurrency": limits.concurrency,
        "rate_limit, 10m": limits.rate_limit["10m"],
        "vorqd_capacity_granted": you.grant,
        "jobs held": len(you.held),
        "attempts in the last 10m": sum(len(job.attempt_starts) for job in you.jobs),
        "vorqd_jobs_failed_total": you.outcomes["failed_free"],
        "vorqd_model_free": poll.free,
    }
    return _Case(evidence, poll)


def cases() -> Table:
    found = _cases()
    rows = [(key, *(case.evidence[key] for case in found.values())) for key in found["a"].evidence]
    return Table(("", *(f"daemon {name}" for name in found)), rows)


def task() -> Form[tasks.Answers]:
    limits = ["?", *(limit for limit in get_args(Limit) if limit != "hold budget")]
    labels = {name: f"daemon {name}" for name in "abc"}
    return tasks.by_answers(
        dict.fromkeys(labels.values(), "?"),
        [tasks.menu(label, limits) for label in labels.values()],
        lambda given: check(**{name: given[label] for name, label in labels.items()}),
    )


@_LESSON.exercise
def check(*, a: str = "", b: str = "", c: str = "") -> Verdict:
    given = {name: str(limit).strip().lower() for name, limit in (("a", a), ("b", b), ("c", c))}
    limits = get_args(Limit)
    for name, case in _cases().items():
        if given[name] in ("", "?"):
            return not_yet(f"Name the limit that stops daemon {name}.", _hint(name, case))
        if given[name] not in limits:
            said = f"For {name}, choose one of: {', '.join(limits)}."
            return not_quite(said + did_you_mean(given[name], limits), _hint(name, case))
        if given[name] != case.poll.limit:
            return not_quite(
                f"In daemon {name}, {_has_room(given[name], case)}. Look again.", _hint(name, case)
            )
    return solved(" ".join(f"In {name}, {case.poll.because}." for name, case in _cases().items()))


def _hint(name: str, case: _Case) -> str:
    seen = case.evidence
    return (
        f"Daemon {name} holds {seen['jobs held']}. Compare that with its grant, its `capacity` and "
        f"its `concurrency`. Then compare its {seen['attempts in the last 10m']} attempts with its "
        "window. If all four have room, look at the jobs that failed."
    )


def _has_room(limit: str, case: _Case) -> str:
    seen, held = case.evidence, f"and it holds only {case.evidence['jobs held']}"
    return {
        "grant": f"the grant is {seen['vorqd_capacity_granted']} {held}",
        "capacity": f"capacity is {seen['capacity']} {held}",
        "concurrency": f"concurrency is {seen['concurrency']} {held}",
        "window": f"the window allows {seen['rate_limit, 10m']} starts, and has counted only "
        f"{seen['attempts in the last 10m']}",
        "hold budget": "no window is as long as the SLA, so there is no hold budget",
        "breaker": "no job has failed, so the breaker cannot have tripped",
    }[limit]


def grant_line(run: Run) -> Lines:
    read = next(event for event in reversed(run.trace.events) if isinstance(event, GrantRead))
    logged = read if read.grant < read.capacity else "(nothing, since the grant is not short)"
    return Lines([f"log: {logged}", f"/metrics: vorqd_capacity_granted {read.grant}"])


def claims_an_hour(run: Run) -> float:
    """Return the pace of the last minute's claims."""
    since = run.lab.now - _LATELY_S
    lately = takewhile(lambda job: job.phases[0][0] > since, reversed(run.record.jobs))
    return sum(1 for _ in lately) * 3600 / _LATELY_S


def waiting_orders(run: Run) -> int:
    return moments_of(run.trace).open_orders(run.lab.now)


def queue(run: Run) -> Numbers:
    """The readout that sets the orders that wait beside the slots that stand empty."""
    return Numbers(
        {
            "orders waiting": waiting_orders(run),
            "empty slots": run.record.grant - len(run.record.held),
            "claims an hour": f"{claims_an_hour(run):,.0f}" if run.lab.now >= _LATELY_S else "…",
        }
    )
