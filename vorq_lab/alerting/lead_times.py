"""Plays each kind of bad day, and finds how long before its first penalty an alert rings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import Edit, edited
from vorq_lab.advice.moves import Move, small_moves
from vorq_lab.advice.ranking import LEAST_KEPT, Score, advise
from vorq_lab.alerting import promtool
from vorq_lab.alerting.promtool import Ring, Scrapes
from vorq_lab.alerting.series import Series
from vorq_lab.alerting.thresholds import SLOWEST_SCRAPE
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.scenario.model import Crash, CurationChange, Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.sim.tally import tallied
from vorq_lab.trace.metrics import Scraper

TIME_TO_ACT = 300  # With less warning than this, a person who is asleep prevents nothing.
MOST_MOVES = 30
WATCHED_BEFORE = 900
WATCHED_AFTER = 1800  # How long past an incident's end a day with no penalty is watched.

_IDLE_PAGE = """\
vorqd_jobs_claimed_total 0
vorqd_jobs_settled_total 0
vorqd_capacity_granted 1
vorqd_capacity_free 1
vorqd_asks_published {asks}
"""


@dataclass(frozen=True)
class BadRun:
    day: str
    scenario: Scenario
    struck_at: float
    lasts: float


@dataclass(frozen=True)
class LeadTime:
    """Its times are in seconds after the incident struck."""

    run: BadRun
    penalty_after: float | None
    ring: Ring | None  # The first critical one before the penalty, or else the first of any kind.

    @property
    def rings_after(self) -> float | None:
        return self.ring.at - self.run.struck_at if self.ring else None

    @property
    def lead(self) -> float | None:
        """None unless a critical alert rang before a penalty."""
        if self.penalty_after is None or not self.ring or self.ring.severity != "critical":
            return None
        return self.run.struck_at + self.penalty_after - self.ring.at

    @property
    def is_late(self) -> bool:
        return self.penalty_after is not None and (self.lead or 0) < TIME_TO_ACT


def bad_runs(forecast: Forecast) -> Iterator[BadRun]:
    """Yield the worst run of each kind of bad day, and a crash that nobody restarts."""
    for name, played in forecast.days.items():
        run = played.worst
        if not run.bad_day:
            continue
        scenario, at = forecast.scenario(name, run), run.bad_day.at
        yield BadRun(name, scenario, at, run.bad_day.lasts)
        if run.bad_day.day == "hang":  # It struck when most jobs were held.
            lasts = forecast.deployment.longest_sla + 120
            habits = scenario.incidents[:-2]
            incidents = [*habits, Crash(at=at, lasts=lasts), CurationChange(at=at, listed=False)]
            crash = scenario.replace(incidents=incidents, duration=at + lasts)
            yield BadRun(name.replace("hang", "crash"), crash, at, lasts)


def first_penalty(run: BadRun, config: Config | None = None) -> tuple[float | None, int]:
    """Return how long after the incident its first penalty comes, and the jobs settled."""
    tally = tallied(run.scenario.with_config(config) if config else run.scenario)
    later = (at - run.struck_at for at in tally.penalty_times if at >= run.struck_at)
    return next(later, None), sum(map(len, tally.settled.values()))


def lead_time(run: BadRun, rules: str, series: Series) -> LeadTime:
    penalty_after, _ = first_penalty(run)
    if not promtool.is_installed():
        return LeadTime(run, penalty_after, None)
    watched = run.lasts + WATCHED_AFTER if penalty_after is None else penalty_after
    # Most alerts ring early, and a whole day takes promtool some seconds.
    for span in sorted({min(watched, HOUR), min(watched, 3 * HOUR), watched}):
        rings = _rings(run, min(run.struck_at + span, run.scenario.duration), rules, series)
        critical = [ring for ring in rings if ring.severity == "critical"]
        if critical:
            break
    return LeadTime(run, penalty_after, next(iter(critical or rings), None))


def _rings(run: BadRun, end: float, rules: str, series: Series) -> list[Ring]:
    """Trouble may strike in a run's first minute, so Prometheus first sees an idle daemon."""
    entries = run.scenario.providers[0].config.entries.values()
    idle = _IDLE_PAGE.format(asks=sum(len(entry.slas) for entry in entries))
    scrapes = Scrapes(SLOWEST_SCRAPE)
    for _ in range(WATCHED_BEFORE // SLOWEST_SCRAPE):
        scrapes.add(idle)
    with Simulation(run.scenario, "twin") as simulation:
        scraper = Scraper(simulation.trace)
        for at in range(0, int(end) + 1, SLOWEST_SCRAPE):
            simulation.run_until(at)
            scrapes.add(scraper.scrape() if at else idle)
    rings = promtool.first_rings(rules, series, {"vorqd": scrapes}, WATCHED_BEFORE + run.struck_at)
    return [ring._replace(at=ring.at - WATCHED_BEFORE) for ring in rings]


@dataclass(frozen=True)
class TimeBought:
    edits: tuple[Edit, ...]
    penalty_after: float | None  # None if the day then takes no penalty.
    warnings: Sequence[Diagnostic]


def buy_time(late: LeadTime, conditions: Conditions, silence: float) -> TimeBought | None:
    """Return the change after which the day takes no penalty, or leaves time to act."""
    run, current = late.run, late.run.scenario.providers[0].config
    least_settled = LEAST_KEPT * first_penalty(run)[1]
    # Only where nothing settles is it known that an alert rings, once the silence has passed.
    is_silent = run.day.endswith(("hang", "outage"))

    def play(config: Config) -> Score[float | None]:
        after, settled = first_penalty(run, config)
        in_time = after is None or (is_silent and after >= silence + TIME_TO_ACT)
        return Score(not in_time or settled < least_settled, settled, after is not None, after)

    deployment = Deployment(current, conditions)
    trials = advise(deployment, play, moves=_for_every_model(deployment))
    if not trials or trials[0].score.misses_by:
        return None
    move, after = trials[0].move, trials[0].score.result
    return TimeBought(move.edits, after, trials[0].warnings)


def _for_every_model(deployment: Deployment) -> list[Move] | None:
    """Trouble strikes all the models, so try the small changes that can be made to them all.

    There are no more of those for many models than for a few. With one model, try any.
    """
    config = deployment.config
    if len(config.entries) == 1:
        return None
    alike: dict[object, dict[str, tuple[Edit, ...]]] = defaultdict(dict)
    for model, entry in config.entries.items():
        alone = replace(config, models=(entry,), stated_capacity=config.capacity)
        for edits, _ in small_moves(deployment.with_config(alone)):
            if all(edit.model for edit in edits):
                alike[tuple((edit.name, edit.new) for edit in edits)][model] = edits
    widest = sorted(alike.values(), key=len, reverse=True)[:MOST_MOVES]
    together = (tuple(chain.from_iterable(by_model.values())) for by_model in widest)
    return [Move(edits, changed) for edits in together if (changed := edited(config, edits))]
