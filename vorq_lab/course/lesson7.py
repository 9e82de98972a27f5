"""What does each poll offer?"""

from dataclasses import dataclass, replace
from functools import cache
from html import escape
from typing import get_args

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import stage, start_daemon
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import DEFAULT_MODEL, Config
from vorq_lab.daemon.events import GrantRead, Limit, Polled
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import exact
from vorq_lab.errors import did_you_mean
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.views.page import Table
from vorq_lab.widgets import knobs, parts
from vorq_lab.widgets.controls import Heading, Row
from vorq_lab.widgets.panel import Panel

_SECOND_MODEL = "example/embed"


def predict() -> Prediction:
    def experiment() -> Finding:
        config = make_config(capacity=8, concurrency=4, rate_limit={"1m": 3})
        with start_daemon(config, reputation=750) as lab:
            poll = lab.trace.poll_at(0)
        assert poll
        return Finding(poll.free, f"The tightest limit wins: {poll.because}.")

    return Prediction(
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


def panel() -> Panel:
    config = make_config(capacity=8, concurrency=4, rate_limit={"1m": 6})
    second = make_config(model=_SECOND_MODEL, concurrency=4)
    config = replace(config, models=config.models + second.models)
    demand = [{"kind": "steady", "per_hour": 40, "model": model} for model in config.entries]
    return Panel(
        stage(config, reputation=750, demand=demand, name="polls"),
        controls=[
            Heading("Shared by both models"),
            *(knobs.REPUTATION, knobs.CAPACITY),
            Heading(f"The entry for {DEFAULT_MODEL}"),
            *(knobs.CONCURRENCY, knobs.WindowsKnob(), knobs.DemandKnob()),
            Heading("Trouble"),
            Row([knobs.OUTAGE, knobs.RESTART]),
        ],
        parts=[parts.totals, parts.slots, parts.because, parts.windows, _grant_line, parts.feed],
        speed=10,
        endless=True,
    )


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
    return Table(("", *(f"daemon {name}" for name in found)), rows, "Three runs on the chain.")


def check(*, a: str = "", b: str = "", c: str = "") -> Verdict:
    given = {name: str(limit).strip().lower() for name, limit in (("a", a), ("b", b), ("c", c))}
    limits = get_args(Limit)
    for name, case in _cases().items():
        if given[name] in ("", "?"):
            return not_yet(f"Name the limit that stops daemon {name}.")
        if given[name] not in limits:
            hint = did_you_mean(given[name], limits)
            return not_quite(f"For {name}, choose one of: {', '.join(limits)}.{hint}")
        if given[name] != case.poll.limit:
            return not_quite(f"In daemon {name}, {_has_room(given[name], case)}. Look again.")
    return solved(" ".join(f"In {name}, {case.poll.because}." for name, case in _cases().items()))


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


def _grant_line(run: Run) -> str:
    read = next(event for event in reversed(run.trace.events) if isinstance(event, GrantRead))
    logged = escape(str(read)) if read.grant < read.capacity else "(no line: the grant is whole)"
    return (
        f"<div class='vq-card'><div class='vq-mono'>"
        f"<span class='vq-faint'>log</span> {logged}<br>"
        f"<span class='vq-faint'>/metrics</span> vorqd_capacity_granted {read.grant}</div></div>"
    )
