"""Plays each kind of bad day, and finds how long before its first penalty an alert rings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import Edit
from vorq_lab.advice.ranking import LEAST_KEPT, Score, advise
from vorq_lab.alerting import promtool
from vorq_lab.alerting.promtool import Ring, Scrapes
from vorq_lab.alerting.series import Series
from vorq_lab.alerting.thresholds import SLOWEST_SCRAPE
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.forecasting.days import AWAY_LASTS
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.conditions import AWAY, Conditions
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.scenario.model import Away, Crash, CurationChange, Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.sim.tally import tallied
from vorq_lab.trace.metrics import Scraper

TIME_TO_ACT = 300  # With less warning than this, a person who is asleep prevents nothing.
WATCHED_AFTER = 1800  # How long past an incident's end a day with no penalty is watched.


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
    """Yield the worst run of each kind of bad day, a lasting crash, and an absent coordinator."""
    for name, played in forecast.days.items():
        run = played.worst
        if not run.bad_day:
            continue
        scenario, at = forecast.scenario(name, run), run.bad_day.at
        yield BadRun(name, scenario, at, run.bad_day.lasts)
        if run.bad_day.day == "hang":  # It struck when most jobs were held.
            sla = forecast.deployment.longest_sla
            troubles: dict[str, Crash | Away] = {
                "crash": Crash(at=at, lasts=sla + 120),
                AWAY: Away(at=at, lasts=AWAY_LASTS),
            }
            for day, trouble in troubles.items():
                closing = CurationChange(at=at + AWAY_LASTS, listed=False)
                incidents = [*scenario.incidents[:-2], trouble, closing]
                other = scenario.replace(incidents=incidents, duration=closing.at + sla + 120)
                yield BadRun(name.replace("hang", day), other, at, trouble.lasts)


def first_penalty(run: BadRun, config: Config | None = None) -> tuple[float | None, int]:
    """Return how long after the incident its first penalty comes, and the jobs settled."""
    setup = run.scenario.providers[0]
    providers = (setup.replace(config=config or setup.config),)
    tally = tallied(run.scenario.model_copy(update={"providers": providers}))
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
    with Simulation(run.scenario, "twin") as simulation:
        scrapes = Scrapes.of(simulation, Scraper(simulation.trace).scrape, end, SLOWEST_SCRAPE)
    return promtool.first_rings(rules, series, {"vorqd": scrapes}, since=run.struck_at)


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

    trials = advise(Deployment(current, conditions), play)
    if not trials or trials[0].score.misses_by:
        return None
    move, after = trials[0].move, trials[0].score.result
    return TimeBought(move.edits, after, trials[0].warnings)
