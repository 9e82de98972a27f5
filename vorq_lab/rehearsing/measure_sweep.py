"""Which requests `measure` sends to one server, and when it has seen enough."""

import asyncio
from bisect import bisect_right
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from statistics import median
from typing import Literal, NamedTuple

from vorq_lab.errors import LabError
from vorq_lab.inputs.measured import LoadPoint, is_overloaded, pooled
from vorq_lab.rehearsing import measure_curve
from vorq_lab.rehearsing.measure_curve import Estimate, Round, Sent, outcomes, untimed

FEWEST = 8  # Timed requests at one load.
WARM_UPS = 3  # Tries for a model's first answer.
LARGEST_MIX = 16
SURE_ENOUGH = 0.1  # The margin at the peak, past which the requests that are left go there.
CLOSE_ENOUGH = 1.15  # The most that a load that fails may be above the last that did not.
QUOTA_PROBE, QUOTA_PATIENCE = 5, 70  # Seconds between tries, and until the lab gives up.
WINDOWS = {"1m": 60, "10s": 10, "1s": 1}  # Of those that fit, the longest is the safest.

WhyStopped = Literal["level", "budget", "overload", "quota"]


class Failure(NamedTuple):
    reason: str
    throttled: bool = False


# Is given a model and a place in the mix, and sends that request.
Send = Callable[[str, int], Awaitable[Failure | None]]
Tell = Callable[[str], object]


class Quota(NamedTuple):
    starts: int
    window: str
    lifted: bool  # If it never did, the window is only the longest that is likely.


@dataclass
class Sweep:
    """What was found of one server. Its first model is swept, and the rest are timed alone."""

    server: str
    models: list[str]
    sla: str | None = None
    polled: bool = False
    rounds: dict[int, list[Round]] = field(default_factory=dict)  # At the loads that it sustained.
    alone: dict[str, LoadPoint] = field(default_factory=dict)  # The other models.
    too_much: LoadPoint | None = None  # The lowest load that it did not sustain.
    quota: Quota | None = None
    failures: Counter[str] = field(default_factory=Counter)  # By reason, at any load.
    ended_by: WhyStopped = "budget"
    lag: float = 0  # Seconds by which the lab itself was typically late.

    @property
    def estimates(self) -> list[Estimate]:
        return measure_curve.estimates(self.rounds)

    @property
    def curve(self) -> dict[int, float]:
        return measure_curve.curve(self.estimates)

    @property
    def outcomes(self) -> list[LoadPoint]:
        return [outcomes(rounds, load) for load, rounds in sorted(self.rounds.items())]

    @property
    def whole(self) -> LoadPoint:
        """All the requests whose failures neither overload nor a quota explains."""
        return pooled([*self.outcomes, *self.alone.values()])


def fewest_requests(models: int) -> int:
    """Each model needs one request to warm it up, and those that are timed."""
    return models * (1 + FEWEST)


def mix_size(requests: int, models: int, budget: int) -> int:
    """Return how many different requests there are at each load, so that several loads fit."""
    return max(1, min(requests, LARGEST_MIX, budget // (5 + models)))


class LoadRaiser:
    def __init__(self, sweep: Sweep, send: Send, mix: int, budget: int, tell: Tell) -> None:
        self._sweep, self._send, self._mix, self._tell = sweep, send, mix, tell
        self._left = budget
        self._model = sweep.models[0]
        self._history: list[Sent] = []

    async def run(self) -> None:
        sweep = self._sweep
        # The swept model comes last, since another may push it out of the server's memory.
        for model in sweep.models[1:]:
            sweep.alone[model] = outcomes([await self._alone(model)], 1)
        sweep.rounds[1] = [await self._alone(self._model)]

        await self._climb()
        if sweep.too_much:
            await self._narrow()
        await self._make_sure()

        times = sweep.curve
        if sweep.quota:
            sweep.ended_by = "quota"
        elif sweep.too_much:
            sweep.ended_by = "overload"
        elif measure_curve.peak(times) < max(times):
            sweep.ended_by = "level"

    async def _alone(self, model: str) -> Round:
        """Warm a model up, since loading it is no part of a job. Then time it, one at a time."""
        for attempt in range(WARM_UPS):
            first = await self._past_quota(model, attempt % self._mix)
            if not first or not first.failure:
                break
        sent = []
        if first and not first.failure:
            for i in range(self._size(1)):
                each = await self._past_quota(model, i % self._mix)
                if each:
                    sent.append(each)
        if all(each.failure for each in sent):
            reasons = self._sweep.failures.most_common(1)
            reason = reasons[0][0] if reasons else "no requests were left for it"
            raise LabError(f"{model} at {self._sweep.server} could not be measured: {reason}.")
        self._report(model, outcomes([sent], 1))
        return sent

    async def _climb(self) -> None:
        load = 2
        while self._can_afford(load) and await self._sustains(load):
            trend = measure_curve.trend(self._sweep.estimates)
            # While loads are low, the next one is the cheapest evidence.
            while trend == "unsure" and 3 * self._size(2 * load) > self._left:
                if not await self._repeat(self._sweep.estimates[-2:]):
                    return
                trend = measure_curve.trend(self._sweep.estimates)
            if trend == "level":
                return
            load *= 2

    async def _narrow(self) -> None:
        """Look between the last load that was sustained and the first that was not."""
        while self._sweep.too_much:
            low, high = max(self._sweep.rounds), self._sweep.too_much.load or 0
            middle = (low + high) // 2
            if middle == low or high <= CLOSE_ENOUGH * low or not self._can_afford(middle):
                return
            await self._sustains(middle)

    async def _make_sure(self) -> None:
        while True:
            best = measure_curve.peak(self._sweep.curve)
            near = [each for each in self._sweep.estimates if each.load >= best][:2]
            if not await self._repeat([each for each in near if each.margin > SURE_ENOUGH]):
                return

    async def _repeat(self, found: Sequence[Estimate]) -> bool:
        """Time the least sure of some loads again. Return whether that could be done."""
        affordable = [each for each in found if self._can_afford(each.load)]
        if not affordable:
            return False
        least_sure = max(affordable, key=lambda each: each.error)
        # Each round has requests that are not timed, so one long round beats two short ones.
        timed = min(least_sure.point.jobs, self._left - untimed(least_sure.load))
        return await self._sustains(least_sure.load, timed // self._mix * self._mix)

    async def _sustains(self, load: int, timed: int = 0) -> bool:
        """Play a round, and keep it unless a quota or overload spoiled it."""
        sweep = self._sweep
        sent = await self._round(load, max(self._size(load), timed + untimed(load)))
        point = outcomes([sent], load)
        lower = [each for each in sweep.outcomes if (each.load or 0) < load]
        fails_more = is_overloaded(point, lower)
        throttled = [each for each in sent if each.throttled]
        if throttled:
            await self._meets_quota(self._model)
        # With long jobs, a quota's window has moved on by the time that the round is over.
        mostly_throttled = fails_more and 2 * len(throttled) > point.failed
        if mostly_throttled and not sweep.quota and self._had_room(throttled):
            sweep.quota = quota_of(self._history, lifted=True)
        if sweep.quota:
            self._put_down_to_quota(load, sent)
            return False

        self._report(self._model, point)
        if fails_more:
            sweep.too_much = point
            sweep.rounds = {each: own for each, own in sweep.rounds.items() if each < load}
            return False
        sweep.rounds.setdefault(load, []).append(sent)
        return True

    def _had_room(self, refused: Round) -> bool:
        """Return whether requests were refused with fewer in flight than the server has run."""
        served = [each for each in self._history if not each.failure]
        starts = sorted(each.started for each in served)
        ends = sorted(each.started + each.seconds for each in served)

        def in_flight(moment: float) -> int:
            return bisect_right(starts, moment) - bisect_right(ends, moment)

        most = max(in_flight(each.started + each.seconds / 2) for each in served)
        return median(in_flight(each.started + each.seconds) for each in refused) < most

    def _put_down_to_quota(self, load: int, sent: Round) -> None:
        """Forget every 429, and keep this round if the curve would else be lower than the quota."""
        sweep = self._sweep
        sweep.too_much = None
        for rounds in sweep.rounds.values():
            rounds[:] = map(_accepted, rounds)
        quota = sweep.quota
        allowed = quota.starts / WINDOWS[quota.window] if quota and quota.lifted else 0
        is_lower = all(each.per_second < allowed for each in sweep.estimates)
        if is_lower and len(_accepted(sent)) >= load:
            sweep.rounds.setdefault(load, []).append(_accepted(sent))

    def _size(self, load: int) -> int:
        timed = max(FEWEST, 2 * load)
        return untimed(load) + ceil(timed / self._mix) * self._mix

    def _can_afford(self, load: int) -> bool:
        return not self._sweep.quota and self._size(load) <= self._left

    async def _round(self, load: int, size: int) -> Round:
        waiting = iter(range(size))
        sent: dict[int, Sent] = {}

        async def slot() -> None:
            for i in waiting:
                sent[i] = await self._one(self._model, i % self._mix)

        async with asyncio.TaskGroup() as slots:
            for _ in range(load):
                slots.create_task(slot())
        return [sent[i] for i in range(size)]

    async def _one(self, model: str, request: int) -> Sent:
        clock = asyncio.get_running_loop().time
        self._left -= 1
        started = clock()
        failure = await self._send(model, request)
        seconds = max(clock() - started, 1e-6)
        if failure:
            sent = Sent(request, started, seconds, failure.reason, failure.throttled)
            self._sweep.failures[failure.reason] += 1
        else:
            sent = Sent(request, started, seconds)
        self._history.append(sent)
        return sent

    async def _past_quota(self, model: str, request: int) -> Sent | None:
        """Send one request, and again after any quota has lifted. None is for one never sent."""
        while self._left > 0 and (not self._sweep.quota or self._sweep.quota.lifted):
            sent = await self._one(model, request)
            if not (sent.throttled and await self._meets_quota(model)):
                return sent
        return None

    async def _meets_quota(self, model: str) -> bool:
        """After a 429, return whether the server refuses even a lone request, and find its rule."""
        for _ in range(3):  # One or two may be chance.
            if self._left <= 0 or not (await self._one(model, 0)).throttled:
                return False
        self._tell(f"{model}: a quota refuses requests. Waiting for it to lift.")
        lifted = False
        for _ in range(QUOTA_PATIENCE // QUOTA_PROBE):
            if lifted or self._left <= 0:
                break
            await asyncio.sleep(QUOTA_PROBE)
            lifted = not (await self._one(model, 0)).throttled
        self._sweep.quota = self._sweep.quota or quota_of(self._history, lifted=lifted)
        return True

    def _report(self, model: str, point: LoadPoint) -> None:
        said = f"{model}, with {point.load} in flight: {point.jobs} of {point.requests} succeeded"
        if point.jobs:
            said += f", in {point.mean:,.2f} s each"
        self._tell(f"{said}.")


def _accepted(sent: Round) -> Round:
    return [each for each in sent if not each.throttled]


def quota_of(history: Sequence[Sent], *, lifted: bool) -> Quota:
    """Return the quota that explains which requests were refused. If none does, a minute's."""
    accepted = sorted(each.started for each in _accepted(history))
    refused = [each.started for each in history if each.throttled]
    if not lifted:
        return Quota(max(1, len(accepted)), "24h", lifted)

    def starts_before(moment: float, window: int) -> int:
        return bisect_right(accepted, moment) - bisect_right(accepted, moment - window)

    def explains(window: int) -> bool:
        most = max(starts_before(moment, window) for moment in accepted)
        fewest = min(starts_before(moment, window) for moment in refused)
        return fewest >= most

    name = next((name for name, window in WINDOWS.items() if explains(window)), "1m")
    starts = max(starts_before(moment, WINDOWS[name]) for moment in refused)
    return Quota(max(1, starts), name, lifted)
