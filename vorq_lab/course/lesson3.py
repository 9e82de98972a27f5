"""What does failing cost?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import Parts, penalty_ages, stage
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.sim.simulation import simulate
from vorq_lab.views.history import reputation_close_up
from vorq_lab.widgets import knobs, parts
from vorq_lab.widgets.controls import Heading, Slider
from vorq_lab.widgets.panel import Panel
from vorq_lab.words import counted

_STARTER = make_config(capacity=20, concurrency=4, retries=0)
_BAD_JOBS = {"one job in": 9, "errors after": 301}
_OK, _ERROR = {"takes": 60}, {"takes": 1, "result": "retryable"}


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(requested=4)
            job = you.claim()
            lab.advance("6m")
            you.fail(job)
            return Finding(
                you.grant,
                f"Reputation fell to {you.reputation}. That is {you.reputation * 4 / 1000:g} "
                "slots, and the contract rounds down.",
            )

    return Prediction(
        "You have reputation 1000 and all 4 of the slots you requested. Six minutes into a job "
        "your backend dies, and you hand the job back. How many slots have you now?",
        [4, 3, 2, 1],
        experiment,
    )


def panel() -> Panel:
    def bad_jobs(label: str, values: list[int], show: Callable[[Any], str] = str) -> Slider:
        def write(run: Run, value: int) -> None:
            run.memory[label] = value
            run.scenario = run.scenario.replace(demand=_orders(*(_BAD_JOBS | run.memory).values()))

        return Slider(
            label, values, lambda run: (_BAD_JOBS | run.memory)[label], write, "", show, replay=True
        )

    orders = _orders(*_BAD_JOBS.values())
    return Panel(
        stage(_STARTER, reputation=600, demand=orders, name="failing", duration="3h"),
        controls=[
            Heading("Some jobs can never succeed"),
            bad_jobs("one job in", [3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20]),
            bad_jobs("errors after", [1, 30, 60, 120, 240, 299, 300, 301, 420], "{} s".format),
            Heading("Your vorqd.yaml"),
            replace(knobs.RETRIES, replay=True),
            Heading("A change replays the run."),
        ],
        parts=[
            parts.totals,
            _last_fail,
            lambda run: reputation_close_up(run.trace, run.provider),
            parts.timeline,
        ],
        speed=600,
    )


def check(config: Config) -> Verdict:
    # Every third job meets two errors before it works. Then the backend is out for good.
    orders = [
        {"kind": "scripted", "at": 180 * i, "attempts": [_OK] if i % 3 else [_ERROR, _ERROR, _OK]}
        for i in range(12)
    ]
    doomed = [{"kind": "scripted", "at": "50m", "attempts": [_ERROR]}] * 4
    trace = simulate(stage(config, demand=orders + doomed, duration="2h"), "chain")
    you = trace.provider()
    if you.penalties:
        return not_quite(
            f"In the outage, {counted(len(you.penalties), 'job')} failed {penalty_ages(trace)} "
            f"after the claim, past the grace window. Reputation fell to {you.lowest_reputation}."
        )
    if lost := len(orders) - you.outcomes["settled"]:
        said = f"No penalty, but you lost {counted(lost, 'job')} that a third attempt would save."
        return not_yet(said) if config == _STARTER else not_quite(said)
    last = you.ended[-1]
    return solved(
        f"All {len(orders)} jobs before the outage settled. Those in it were handed back "
        f"{spoken((last.ended_at or 0) - (last.claimed_at or 0))} after the claim, for free."
    )


def _orders(one_in: int, errors_after: int) -> Parts:
    bad = _ERROR | {"takes": errors_after}
    return [
        {"kind": "scripted", "at": 120 * i, "attempts": [_OK if (i + 1) % one_in else bad]}
        for i in range(90)
    ]


def _last_fail(run: Run) -> str:
    said = "No job has failed yet."
    for job in run.trace.provider().ended:
        if job.outcome != "settled":
            age = int(job.ended_at or 0) - (job.claimed_at or 0)
            cost = "free" if job.outcome == "failed_free" else "a penalty"
            said = f"The last fail landed <b>{age} s</b> after its claim: {cost}."
    return f"<div class='vq-because'>{said}</div>"
