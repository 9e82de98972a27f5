"""What should I configure?"""

from dataclasses import replace
from typing import TYPE_CHECKING

from vorq_lab import rules
from vorq_lab.course import tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import scenario_for
from vorq_lab.course.verdict import Verdict, solved, unsolved
from vorq_lab.daemon.config import DEFAULT_MODEL, Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.errors import InputError
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.config_file import Source
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.network import DEFAULT_ENGINE
from vorq_lab.scenario.backend import Backend
from vorq_lab.sim.simulation import simulate
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Slider
from vorq_lab.stage.widgets.panel import Panel

if TYPE_CHECKING:
    from vorq_lab.course.workbench import Workbench

_LESSON = Lesson("9")
_BUDGETS, _HOURS = (35, 100), 6
_STARTER = make_config(capacity=6, concurrency=6)
_GOAL, _UNSEEN_SEEDS = 160, range(9001, 9005)
_SLOTS, _JOB_TIME, _REPUTATION, _CEILING = 6, 120, 200, 30
_CONDITIONS = Conditions(
    {DEFAULT_MODEL: Backend(job_time=_JOB_TIME, slots=_SLOTS)},
    reputation=_REPUTATION,
    ceiling=_CEILING,
)


def predict() -> Prediction:
    def experiment() -> Finding:
        runs = {}
        for budget in _BUDGETS:
            config = make_config(concurrency=4, rate_limit={"1h": budget})
            scenario = scenario_for(config, ceiling=budget, job_time="6m", duration=f"{_HOURS}h")
            runs[f"{budget} an hour"] = simulate(scenario, DEFAULT_ENGINE).provider()
        return Finding(
            max(runs, key=lambda name: runs[name].outcomes["settled"]),
            " ".join(
                f"At {name}, the daemon claimed {len(you.jobs)}, settled "
                f"{you.outcomes['settled']}, and its lowest reputation was {you.lowest_reputation}."
                for name, you in runs.items()
            ),
        )

    return _LESSON.prediction(
        "Your backend finishes 40 jobs an hour, and orders never run out. Two daemons claim up to "
        f"{_BUDGETS[0]} and {_BUDGETS[1]} an hour. Which settles more in {_HOURS} hours?",
        [f"{budget} an hour" for budget in _BUDGETS],
        experiment,
    )


def panel(config: Source | None = None) -> "Workbench":
    from vorq_lab.course import workbench  # Imported late, as it loads all of the commands.

    return workbench.start(config, reputation=200, ceiling=20)


def _set_budget(run: Run, budget: int) -> None:
    run.set_limits(rate_limit={"1h": budget})


BUDGET = Slider[Run](
    "claims an hour",
    range(10, 105, 5),
    lambda run: run.limits.windows[3600],
    _set_budget,
    "The count of the 1h window, which is a hold budget.",
    replay=True,
)


def task() -> Panel:
    backend = Backend(job_time=_JOB_TIME, slots=_SLOTS)
    scenario = scenario_for(_STARTER, reputation=_REPUTATION, ceiling=_CEILING)
    scenario = scenario.replace(providers=[scenario.providers[0].replace(backend=backend)])
    timeout = replace(knobs.TIMEOUT, values=(0, 60, 120, 180, 240, 290, 360, 600))
    sliders = map(knobs.replaying, (knobs.CAPACITY, knobs.CONCURRENCY, timeout))
    return tasks.by_config(scenario, [*sliders, knobs.HANG], check, speed=120)


@_LESSON.exercise
def check(config: Config) -> Verdict:
    if not isinstance(config, Config) or list(config.entries) != [DEFAULT_MODEL]:
        raise InputError("This needs a config of the one model, such as make_config(capacity=4).")
    forecast = Forecast(Deployment(config, _CONDITIONS), 2 * 3600).with_seeds(_UNSEEN_SEEDS)
    rate = forecast.rate
    late = {name: day.penalties.high for name, day in forecast.days.items()}
    short = rate < _GOAL
    said = f"A normal day settles {rate:.0f} an hour"
    said += f", and you need {_GOAL}." if short else "."
    bad = ", ".join(f"{n:.0f} on the {name} day" for name, n in late.items() if n)
    if bad:
        said += f" The most penalties in one run were {bad}."
    if bad or short:
        return unsolved(said, _hint(config), untouched=config == _STARTER)
    return solved(f"{said} No seed had a penalty, on any of the six kinds of day.")


def _hint(config: Config) -> str:
    said = []
    grant = rules.grant(_REPUTATION, config.capacity, _CEILING)
    concurrency = config.models[0].limits.concurrency or _SLOTS
    if grant < _SLOTS:
        said.append(
            f"A request of {config.capacity} starts you with a grant of {grant} (lesson 2)."
        )
    if concurrency < _SLOTS:
        said.append(f"A `concurrency` of {concurrency} leaves some of the backend idle.")
    timeout = config.models[0].limits.timeout_s
    if not timeout or timeout >= rules.FAIL_GRACE:
        said.append("In a hang, nothing ends a job while a fail is still free (lesson 4).")
    return "\n".join(said) or "Press Hang, and watch what ends the jobs that are running."
