"""The search for the config that settles most within a stated risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from vorq_lab.daemon.config import Config
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.sizing.conditions import Conditions
from vorq_lab.sizing.forecast import Forecast, Progress, forecasts
from vorq_lab.sizing.policies import Policy, ladder
from vorq_lab.sizing.reasons import changes

SEARCH_SEEDS_FROM = 1_000_000  # Far from the seeds on which the result is shown.
AS_GOOD = 0.98  # Throughput this close to the best is a tie, and safety breaks it.
SWITCHING_MUST_GAIN = 1.05  # Holding is switched on or off only for a clear gain.
WAITING_MUST_GAIN = 1.15  # Retrying past the grace pays only while incidents stay short.
FINALISTS = 3


@dataclass(frozen=True)
class Advice:
    risk: float
    current: Forecast
    advised: Forecast  # The safest that was found, if none meets the target.
    curve: dict[int, Forecast]  # By the most jobs held.

    @property
    def met(self) -> bool:
        return self.advised.meets(self.risk)

    @property
    def cliff(self) -> int | None:
        """The fewest jobs held from which on the curve misses the target."""
        safe = max((held for held, f in self.curve.items() if f.meets(self.risk)), default=0)
        return next((held for held in self.curve if held > safe), None)


def advise(
    current: Config,
    conditions: Conditions,
    duration: float,
    seeds: Sequence[int],
    risk: float,
    progress: Progress,
) -> Advice:
    done = 0.0

    def play(configs: Sequence[Config], on: Sequence[int], until: float) -> list[Forecast]:
        nonlocal done
        start, done = done, until
        return forecasts(
            configs,
            conditions,
            duration,
            on,
            lambda share: progress(start + share * (until - start)),
        )

    few = range(SEARCH_SEEDS_FROM, SEARCH_SEEDS_FROM + max(2, len(seeds) // 6))
    tried: list[tuple[Policy, Forecast]] = []
    best = Policy()
    for vary, until in ((Policy.loads, 0.25), (Policy.patiences, 0.45), (Policy.loads, 0.6)):
        new: list[tuple[Policy, Config]] = []
        for policy in vary(best):
            config = policy.config(current, conditions)
            if config and config not in [f.config for _, f in tried] + [c for _, c in new]:
                new.append((policy, config))
        played = play([config for _, config in new], few, until)
        tried += [(policy, forecast) for (policy, _), forecast in zip(new, played, strict=True)]
        leader = _ranked([forecast for _, forecast in tried], current, risk)[0]
        best = next(policy for policy, forecast in tried if forecast is leader)

    # A few seeds can be lucky, so the leader must hold up on more before it is advised.
    more, finalists = range(few.stop, few.stop + len(seeds)), []
    for forecast in _ranked([forecast for _, forecast in tried], current, risk)[:FINALISTS]:
        finalists += play([forecast.config], more, done + 0.03)
        if finalists[-1].meets(risk) or not forecast.meets(risk):
            break
    advised = _ranked(finalists, current, risk)[0].config

    rungs = ladder(current, advised, conditions)
    curve = dict(zip(rungs, play(list(rungs.values()), seeds[: len(few)], 0.8), strict=True))
    before, after = play([current, advised], seeds, 1)
    return Advice(risk, before, after, curve)


def _ranked(tried: Sequence[Forecast], current: Config, risk: float) -> list[Forecast]:
    def work(forecast: Forecast) -> float:
        """Jobs an hour, half on a normal day and half on bad ones, less the handicaps."""
        normal, *bad = (day.per_hour.typical for day in forecast.days.values())
        rate, entries = (normal + fmean(bad)) / 2, forecast.config.entries.values()
        if any(bool(e.hold_budget) != bool(current.entries[e.model].hold_budget) for e in entries):
            rate /= SWITCHING_MUST_GAIN
        if any(entry.limits.total_backoff > FAIL_GRACE for entry in entries):
            rate /= WAITING_MUST_GAIN
        return rate

    enough = AS_GOOD * max((work(f) for f in tried if f.meets(risk)), default=0)

    def rank(forecast: Forecast) -> tuple[float, ...]:
        late = forecast.late_on_a_bad_day
        if not forecast.meets(risk):
            return (1, forecast.days["normal"].late_failures.typical, forecast.risk, late)
        edits = len(changes(current, forecast.config))
        return (0, -min(work(forecast), enough), late, edits, -work(forecast))

    return sorted(tried, key=rank)
