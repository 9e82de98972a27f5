"""The controls that the sandbox and the lessons share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from vorq_lab import rules
from vorq_lab.daemon.config import LIMITS
from vorq_lab.durations import spoken
from vorq_lab.scenario.model import (
    DOCKER_STOP_TIMEOUT,
    Batch,
    Crash,
    Disturbance,
    Keeper,
    Steady,
    Stop,
    Unlimited,
)
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import units
from vorq_lab.stage.widgets.controls import Button, Control, Slider
from vorq_lab.stage.widgets.window_knobs import WindowsKnob as WindowsKnob

# Every value where one slot matters, and then ever larger steps.
COUNTS = (*range(1, 13), 16, 20, 24, 32, 40, 50, 64, 80, 100, 140, 200, 240, 300, 400, 700, 1000)
MOST_TYPED = 5000  # Slots or orders. A live run of more would keep the page waiting.
OUTAGE_LASTS, RESTART_LASTS = 20 * 60, 30
_SHARED_KEYS = Unlimited.model_fields.keys() & Steady.model_fields.keys() - {"kind"}
_UNSET = {"unset": 0}

REPUTATION = Slider[Run](
    "reputation",
    range(rules.MIN_REPUTATION, rules.MAX_REPUTATION + 1, 10),
    lambda run: run.record.reputation,
    lambda run, value: run.curate(reputation=value),
    "It moves as jobs end. Drag it, and curation overwrites it.",
)
CEILING = Slider[Run](
    "ceiling",
    (0, *COUNTS),
    lambda run: run.record.ceiling,
    lambda run, value: run.curate(ceiling=value),
    "The most slots that this provider can get, however many it requests.",
    most=MOST_TYPED,
)
CAPACITY = Slider[Run](
    "capacity",
    (0, *COUNTS),
    lambda run: run.config.stated_capacity or 0,
    lambda run, value: run.set_capacity(value or None),
    "The slots that vorqd requests. Unset, it is what the entries may hold.",
    words=_UNSET,
    most=MOST_TYPED,
)


def _limit(key: str, stops: Sequence[int], most: int) -> Slider[Run]:
    """Return the slider of one of the daemon's limits. At 0, an optional one is unset."""
    limit = LIMITS[key]

    def write(run: Run, value: float) -> None:
        run.set_limits(run.model, **{key: None if limit.optional and not value else value})

    return Slider(
        key,
        (0, *stops) if limit.optional else stops,
        lambda run: getattr(run.limits, key) or 0,
        write,
        limit.about,
        units.SECONDS if limit.kind == "seconds" else units.WHOLE,
        words=_UNSET if limit.optional else {},
        most=most,
    )


CONCURRENCY = _limit("concurrency", COUNTS[:19], most=MOST_TYPED)
RETRIES = _limit("retries", range(7), most=100)
TIMEOUT = _limit("timeout_s", (60, 120, 180, 240, 280, 300, 600, 1200), most=86_400)
BACKOFF = _limit("retry_backoff_s", (1, 5, 10, 15, 30, 60, 120, 300, 600), most=86_400)
FIRST_REPUTATION = replace(
    REPUTATION,
    label="first reputation",
    read=lambda run: run.setup.reputation,
    hint="The reputation that curation starts you at.",
    replay=True,
)
KEEPER = Slider[Run](
    "comes after",
    (1, 60, 300, 900, 1800, inf),
    lambda run: run.scenario.keeper.after if run.scenario.keeper else inf,
    lambda run, after: run.set_keeper(None if after == inf else Keeper(after=after)),
    "How long a job is overdue before the keeper takes it. A change starts the run over.",
    units.DURATION,
    words={"never": inf},
    most=86_400,
    replay=True,
)


BLOCK_TIME = Slider[Run](
    "block time",
    (0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 8),
    lambda run: run.scenario.block_time,
    lambda run, seconds: run.set_block_time(seconds),
    "The time from one block of the chain to the next.",
    replace(units.SECONDS, show="{:g}s".format),
)


def replaying(slider: Slider[Run]) -> Slider[Run]:
    """Return the same slider, made to start the run over at each change."""
    return replace(slider, replay=True)


def _set_job_time(run: Run, seconds: float) -> None:
    backend = run.backend
    p95 = backend.p95 and backend.p95 / backend.job_time * seconds
    run.set_backend(job_time=seconds, p95=p95, samples=())


JOB_TIME = Slider[Run](
    "job time",
    (5, 10, 20, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 1200, 1800, 3600),
    lambda run: run.backend.mean,
    _set_job_time,
    "The mean time of one job on a backend that is not overloaded.",
    units.DURATION,
    most=86_400,
)
ERROR_RATE = Slider[Run](
    "error rate",
    (0, 0.01, 0.02, 0.05, 0.08, 0.11, 0.15, 0.2, 0.3, 0.5, 0.75, 1),
    lambda run: run.backend.error_rate,
    lambda run, value: run.set_backend(error_rate=value),
    "The share of attempts that the backend answers with an error.",
    units.PERCENT,
)


class DemandKnob(Control[Run]):
    """Orders per hour, or the size of a batch, whichever the model's first demand has."""

    def leaves(self, run: Run) -> Iterator[Control[Run]]:
        for i, demand in enumerate(run.scenario.demand):
            if demand.model == run.model and isinstance(demand, Steady | Unlimited | Batch):
                yield _batch_size(i, demand) if isinstance(demand, Batch) else _rate(i, demand)
                return


def _batch_size(index: int, demand: Batch) -> Slider[Run]:
    return Slider(
        "batch size",
        COUNTS,
        lambda _: demand.orders,
        lambda run, orders: run.set_demand(index, demand.replace(orders=orders)),
        "How many orders arrive at once. A change starts the run over.",
        most=MOST_TYPED,
        replay=True,
    )


def _rate(index: int, demand: Steady | Unlimited) -> Slider[Run]:
    def write(run: Run, rate: float) -> None:
        shared = {key: getattr(demand, key) for key in _SHARED_KEYS}
        rated = demand if isinstance(demand, Steady) else Steady(per_hour=0, **shared)
        run.set_demand(index, Unlimited(**shared) if rate == inf else rated.replace(per_hour=rate))

    return Slider(
        "orders/hour",
        (0, 10, 20, 40, 60, 100, 150, 200, 300, 500, 1000, inf),
        lambda _: getattr(demand, "per_hour", inf),
        write,
        "How many orders clients post.",
        words={"no end": inf},
        most=MOST_TYPED,
    )


def _disturb(kind: Any) -> Button[Run]:
    return Button(
        kind.capitalize(),
        lambda run: run.simulation.strike(
            Disturbance(kind=kind, provider=run.provider, lasts=OUTAGE_LASTS)
        ),
        f"For {spoken(OUTAGE_LASTS)} the backend "
        + ("answers with errors." if kind == "outage" else "does not answer."),
    )


OUTAGE, HANG = _disturb("outage"), _disturb("hang")
RESTART = Button[Run](
    "Crash vorqd",
    lambda run: run.simulation.strike(Crash(provider=run.provider, lasts=RESTART_LASTS)),
    f"The daemon dies at once, and is back in {spoken(RESTART_LASTS)}.",
)
STOP_TIMEOUT = Slider[Run](
    "stop timeout",
    (1, 10, 30, 60, 90, 120, 300, 600, 1800, 3600, inf),
    lambda run: run.choices.get("stop timeout", DOCKER_STOP_TIMEOUT),
    lambda run, seconds: run.choices.update({"stop timeout": seconds}),
    "How long after SIGTERM the daemon is killed. Docker waits 10s.",
    units.DURATION,
    words={"never": inf},
    most=86_400,
)


def kill_after(run: Run) -> float | None:
    """Return the stop timeout that the slider shows, or None if it says "never"."""
    timeout = STOP_TIMEOUT.read(run)
    return None if timeout == inf else float(timeout)


def _send_sigterm(run: Run) -> None:
    wait = kill_after(run)
    run.simulation.strike(Stop(provider=run.provider, lasts=RESTART_LASTS, kill_after=wait))


STOP = Button[Run](
    "Send SIGTERM",
    _send_sigterm,
    "vorqd claims no more and finishes its jobs, unless the stop timeout kills it first. A new "
    f"daemon starts once it has gone, and no sooner than {spoken(RESTART_LASTS)} from now.",
)
