"""The controls that the sandbox and the lessons share."""

from math import inf
from typing import Any

import ipywidgets as widgets

from vorq_lab import rules
from vorq_lab.durations import exact, spoken
from vorq_lab.lab.run import Run
from vorq_lab.scenario.model import Batch, Crash, Disturbance, Steady, Unlimited
from vorq_lab.widgets.controls import Button, Slider, Wish, button, slider

# Every value where one slot matters, and then ever larger steps.
COUNTS = (*range(1, 13), 16, 20, 30, 40, 60, 80, 100, 120, 140, 160, 200, 300, 400, 500, 700, 1000)
LENGTHS = (10, 60, 300, 600, 1800, 3600, 6 * 3600, 12 * 3600, 86_400)
MOST_WINDOWS = 3
OUTAGE_LASTS, RESTART_LASTS = 20 * 60, 30


def _or_unset(value: float) -> str:
    """A slider cannot hold None, so 0 stands for a key that is left out."""
    return f"{value:g}" if value else "unset"


REPUTATION = Slider(
    "reputation",
    range(rules.MIN_REPUTATION, rules.MAX_REPUTATION + 1, 10),
    lambda run: run.setup.reputation,
    lambda run, value: run.curate(reputation=value),
    "Curation overwrites the reputation with this. Jobs then move it on from there.",
)
CEILING = Slider(
    "ceiling",
    (0, *COUNTS),
    lambda run: run.setup.ceiling,
    lambda run, value: run.curate(ceiling=value),
    "The most slots that curation lets this provider request.",
)
CAPACITY = Slider(
    "capacity",
    (0, *COUNTS),
    lambda run: run.config.stated_capacity or 0,
    lambda run, value: run.set_capacity(value or None),
    "The slots that vorqd requests. Unset, it is what the entries may hold.",
    _or_unset,
)
CONCURRENCY = Slider(
    "concurrency",
    (0, *COUNTS[:16]),
    lambda run: run.limits.concurrency or 0,
    lambda run, value: run.set_limits(concurrency=value or None),
    "How many jobs vorqd sends to the backend at once.",
    _or_unset,
)
RETRIES = Slider(
    "retries",
    range(7),
    lambda run: run.limits.retries,
    lambda run, value: run.set_limits(retries=value),
    "How often vorqd tries a job again after an error.",
)
TIMEOUT = Slider(
    "timeout_s",
    (0, 60, 120, 180, 240, 300, 600, 1200),
    lambda run: run.limits.timeout_s or 0,
    lambda run, value: run.set_limits(timeout_s=value or None),
    "How long vorqd waits for one attempt.",
    _or_unset,
)


def _set_job_time(run: Run, seconds: float) -> None:
    backend = run.backend
    p95 = backend.p95 and backend.p95 / backend.job_time * seconds
    run.set_backend(job_time=seconds, p95=p95, samples=())


JOB_TIME = Slider(
    "job time",
    (5, 10, 20, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 1200, 1800, 3600),
    lambda run: run.backend.mean,
    _set_job_time,
    "The mean time of one job on a backend that is not overloaded.",
    spoken,
)
ERROR_RATE = Slider(
    "error rate",
    (0, 0.01, 0.02, 0.05, 0.08, 0.11, 0.15, 0.2, 0.3, 0.5, 0.75, 1),
    lambda run: run.backend.error_rate,
    lambda run, value: run.set_backend(error_rate=value),
    "The share of attempts that the backend answers with an error.",
    lambda share: f"{share:.0%}",
)


def _demand_index(run: Run) -> int | None:
    """Find the first demand for the model that has a rate to set."""
    for i, demand in enumerate(run.scenario.demand):
        if demand.model == run.model and isinstance(demand, Steady | Unlimited | Batch):
            return i
    return None


class DemandKnob:
    """Orders per hour, or the size of a batch, whichever the scenario has."""

    def build(self, run: Run, wish: Wish) -> Any:
        if (index := _demand_index(run)) is None:
            return widgets.Box()
        demand = run.scenario.demand[index]
        if isinstance(demand, Batch):
            return Slider(
                "batch size",
                COUNTS,
                lambda _: demand.orders,
                lambda run, orders: run.set_demand(index, demand.replace(orders=orders)),
                "How many orders arrive at once. A change starts the run over.",
                replay=True,
            ).build(run, wish)
        shared = {key: getattr(demand, key) for key in Unlimited.model_fields if key != "kind"}
        rated = demand if isinstance(demand, Steady) else Steady(per_hour=0, **shared)

        def write(run: Run, rate: float) -> None:
            changed = Unlimited(**shared) if rate == inf else rated.replace(per_hour=rate)
            run.set_demand(index, changed)

        return Slider(
            "orders/hour",
            (0, 10, 20, 40, 60, 100, 150, 200, 300, 500, 1000, inf),
            lambda _: getattr(demand, "per_hour", inf),
            write,
            "How many orders clients post.",
            lambda rate: "no end" if rate == inf else f"{rate:g}",
        ).build(run, wish)


class WindowsKnob:
    """The `rate_limit` windows: a length and a count for each, and buttons to add and remove."""

    def build(self, run: Run, wish: Wish) -> Any:
        rows: list[tuple[Any, Any, Any]] = []
        box = widgets.VBox()

        def changed(_: object = None) -> None:
            # Of two rows with one length the later counts, as it does in a vorqd.yaml.
            windows = {exact(length.value): count.value for length, count, _ in rows}
            wish("rate_limit", lambda run: run.set_limits(rate_limit=windows))

        def lay_out() -> None:
            add.disabled, remove.disabled = len(rows) >= MOST_WINDOWS, not rows
            box.children = [*(row for _, _, row in rows), buttons]

        def append(seconds: int, starts: int) -> None:
            length = slider(f"window {len(rows) + 1}", LENGTHS, seconds, exact)
            count = slider("↳ count", COUNTS, starts)
            length.tooltip, count.tooltip = "Its length.", "The attempts that may start in it."
            for widget in (length, count):
                widget.observe(changed, "value")
            rows.append((length, count, widgets.VBox([length, count])))

        def add_window() -> None:
            taken = {length.value for length, _, _ in rows}
            offers = ((60, 10), (3600, 120), (86_400, 1000))
            append(*next(offer for offer in offers if offer[0] not in taken))
            lay_out()
            changed()

        def remove_window() -> None:
            rows.pop()
            lay_out()
            changed()

        add = button("Add window", add_window, "Add a rate_limit window.")
        remove = button("Remove window", remove_window, "Remove the last window.")
        buttons = widgets.HBox([add, remove])
        for seconds, starts in run.limits.windows.items():
            append(seconds, starts)
        lay_out()
        return box


def _disturb(kind: Any) -> Button:
    return Button(
        kind.capitalize(),
        lambda run: run.simulation.strike(
            Disturbance(kind=kind, provider=run.provider, lasts=OUTAGE_LASTS)
        ),
        f"For {spoken(OUTAGE_LASTS)} the backend "
        + ("answers with errors." if kind == "outage" else "does not answer."),
    )


OUTAGE, HANG = _disturb("outage"), _disturb("hang")
RESTART = Button(
    "Restart vorqd",
    lambda run: run.simulation.strike(Crash(provider=run.provider, lasts=RESTART_LASTS)),
    f"The daemon goes down, and is back in {spoken(RESTART_LASTS)}.",
)
