"""Each situation draws its numbers, and then plays itself on the twin to find its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.lab.lab import Lab
from vorq_lab.rules import FAIL_GRACE, PENALTY
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

T = TypeVar("T")


@dataclass(frozen=True)
class Situation:
    lesson: int
    topic: str
    question: str
    answer: str
    why: str
    choices: tuple[str, ...] = ()  # With none, the answer is a whole number.


def _pick(dice: Random, options: Sequence[T]) -> T:
    # `random` is the one method whose results Python keeps from version to version.
    return options[int(dice.random() * len(options))]


def _play(config: Config, demand: dict[str, Any], duration: str, **standing: int) -> Trace:
    provider = {"config": config, "ceiling": 1000} | standing
    keys = {"providers": [provider], "demand": [demand], "duration": duration}
    return simulate(Scenario.model_validate(keys), "twin")


def _grant(dice: Random) -> Situation:
    reputation = _pick(dice, range(250, 950, 50))
    requested, ceiling = _pick(dice, range(9, 30, 2)), _pick(dice, range(10, 26, 2))
    you = Lab.start(engine="twin").onboard(
        reputation=reputation, ceiling=ceiling, requested=requested
    )
    allowance = min(requested, ceiling)
    return Situation(
        1,
        "the grant",
        f"Your reputation is {reputation} and your ceiling is {ceiling}. You request {requested} "
        "slots. How many jobs can you hold?",
        str(you.grant),
        f"The smaller of request and ceiling is {allowance}, and {reputation} × {allowance} ÷ 1000 "
        f"is {reputation * allowance / 1000:g}. The contract keeps the whole number.",
    )


def _earning(dice: Random) -> Situation:
    reputation, requested = _pick(dice, range(310, 750, 10)), _pick(dice, (4, 5, 10))
    you = Lab.start(engine="twin").onboard(reputation=reputation, requested=requested)
    grant, settles = you.grant, 0
    while you.grant == grant:
        you.settle(you.claim())
        settles += 1
    return Situation(
        2,
        "earning a slot",
        f"You request {requested} slots, under a high ceiling. At reputation {reputation} you are "
        f"granted {grant}. How many settles earn the next slot?",
        str(settles),
        f"Slot {you.grant} opens at reputation {you.reputation}, and each settle adds 5.",
    )


def _failing(dice: Random) -> Situation:
    reputation = _pick(dice, range(500, 1001, 20))
    ages = [_pick(dice, span) for span in ((45, 120, 240), (280, 300, 301, 330), (360, 600, 900))]
    lab = Lab.start(engine="twin")
    you = lab.onboard(reputation=reputation, requested=20)
    for job, age in [(you.claim(), age) for age in ages]:
        lab.advance(seconds=age - lab.now)
        you.fail(job)
    late = len(lab.trace.provider().penalties)
    return Situation(
        3,
        "the grace window",
        f"Your reputation is {reputation}. You fail three jobs: {ages[0]}, {ages[1]} and {ages[2]} "
        "seconds after their claims. What is your reputation then?",
        str(you.reputation),
        f"A fail is free up to and including second {FAIL_GRACE}. Here {late} came later, "
        f"at {-PENALTY} each.",
    )


def _retries(dice: Random) -> Situation:
    backoff = _pick(dice, (5, 8, 12, 15, 25, 35, 50, 60, 80))
    doomed = {"kind": "scripted", "attempts": [{"takes": 1, "result": "retryable"}]}
    ages: list[float] = []
    while True:
        config = make_config(capacity=1, retries=len(ages), retry_backoff_s=backoff)
        (job,) = _play(config, doomed, "1h").provider().ended
        ages.append(job.ended_at or 0)
        if job.outcome == "failed_late":
            break
    most = len(ages) - 2
    return Situation(
        3,
        "retries",
        f"Your backend is down, and answers every attempt with an error after a second. "
        f"`retry_backoff_s` is {backoff}. What is the most `retries` that still fails for free?",
        str(most),
        f"The backoff doubles each time. With {most} the fail lands {ages[-2]:.0f} s after the "
        f"claim, and with {most + 1} it lands after {ages[-1]:.0f} s, past the "
        f"{FAIL_GRACE} s of grace.",
    )


def _overdue(dice: Random) -> Situation:
    slots, stuck, minutes = _pick(dice, range(6, 13)), _pick(dice, (2, 3, 4)), _pick(dice, (75, 90))
    lab = Lab.start(engine="twin")
    you = lab.onboard(requested=slots)
    for _ in range(stuck):
        you.claim()
    lab.advance(minutes=minutes)
    while not lab.attempt(you.claim).revert:
        pass
    return Situation(
        4,
        "overdue jobs",
        f"Your grant is {slots}. You claimed {stuck} jobs with a 1h SLA {minutes} minutes ago, and "
        "nobody has touched them since. How many new jobs can you claim?",
        str(you.active_jobs - stuck),
        f"The {stuck} overdue jobs keep their slots until a transaction ends them.",
    )


def _gates(dice: Random) -> Situation:
    lab = Lab.start(engine="twin")
    you, rival = lab.onboard(requested=1), lab.onboard("rival")
    listed = _pick(dice, (True, True, True, False))
    allowed, yours, room = (_pick(dice, (True, False)) for _ in range(3))
    if not room:
        you.claim()
    lab.curation.set_ceiling(you, 0)
    lab.curation.set_listed(you, listed)
    lab.curation.set_allowed_models(you, None if allowed else ["example/embed"])
    revert = lab.attempt(you.claim, lab.post(designated=None if yours else rival)).revert
    return Situation(
        5,
        "the gates",
        f"You are {'listed' if listed else 'unlisted'}, your ceiling is 0, and you hold "
        f"{'no job' if room else 'one job'}. You may serve "
        f"{'every model' if allowed else 'only `example/embed`'}. You claim an order for "
        f"`example/chat` that is {'open to all' if yours else 'designated to a rival'}. "
        "What does the contract answer?",
        revert or "It lands",
        "The contract checks the listing, the model, the designation and the slots, in that order. "
        "A ceiling of 0 still grants one slot.",
        ("It lands", "NotListed", "ModelNotAllowed", "NotDesignated", "AtCapacity"),
    )


def _poll(dice: Random) -> Situation:
    capacity, reputation = _pick(dice, (10, 20)), _pick(dice, range(300, 900, 100))
    concurrency, starts = _pick(dice, range(4, 13)), _pick(dice, range(4, 13))
    config = make_config(capacity=capacity, concurrency=concurrency, rate_limit={"1m": starts})
    poll = _play(config, {"kind": "unlimited"}, "1s", reputation=reputation).poll_at(0)
    assert poll
    return Situation(
        7,
        "a poll's free",
        f"Your reputation is {reputation}, under a high ceiling. You set `capacity: {capacity}`, "
        f"`concurrency: {concurrency}` and `rate_limit: {{1m: {starts}}}`. You hold nothing. "
        "What is `free` in the first poll?",
        str(poll.free),
        f"The tightest limit wins: {poll.because}.",
    )


def _holding(dice: Random) -> Situation:
    concurrency, quota = _pick(dice, range(2, 9)), _pick(dice, range(30, 100, 5))
    window = _pick(dice, ("1h", "1h", "30m", "61m"))
    config = make_config(concurrency=concurrency, rate_limit={window: quota})
    entry = config.models[0]
    held = len(_play(config, {"kind": "unlimited"}, "1s").provider().held)
    kind = "is exactly" if entry.hold_budget else "is not exactly"
    return Situation(
        8,
        "the hold budget",
        f"Your model has a 1h SLA, `concurrency: {concurrency}` and "
        f"`rate_limit: {{{window}: {quota}}}`. `capacity` is unset, your reputation is 1000, and "
        "your ceiling is high. Orders abound. How many jobs does the first poll claim?",
        str(held),
        f"The window {kind} as long as the SLA of {spoken(entry.shortest_sla)}, so "
        f"{'it is a hold budget' if entry.hold_budget else '`concurrency` decides'}, and the "
        f"daemon holds {counted(held, 'job')}.",
    )


DRAWS = (_grant, _earning, _failing, _retries, _overdue, _gates, _poll, _holding)
