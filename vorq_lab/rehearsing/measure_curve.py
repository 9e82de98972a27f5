"""From the requests that `measure` sent to job times, how sure each is, and a curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, fsum, log, log2, pow, sqrt
from statistics import fmean, median
from typing import Literal

from vorq_lab.inputs.measured import LoadPoint

GROWTH = 1.1  # Doubling the load must add this much throughput to count.
SIGMAS = 2  # Of a standard error, in a margin. The truth is inside it about nine times in ten.
LEAST_ERROR = 0.01  # No timing over a network is surer than this.
SMALL_ERROR = 0.05
STRICT_SIGMAS = 3  # For the choices that luck gets many tries at.
ENOUGH_FOR_SPREAD = 32  # Jobs.


@dataclass(frozen=True)
class Sent:
    """One request, and how it ended."""

    request: int  # Its place in the mix.
    started: float
    seconds: float
    failure: str | None = None
    throttled: bool = False


Round = Sequence[Sent]  # Sent at one load, in the order in which they started.


@dataclass(frozen=True)
class Estimate:
    load: int
    point: LoadPoint
    error: float  # The standard error of the mean, as a share of it.

    @property
    def per_second(self) -> float:
        return self.load / self.point.mean

    @property
    def margin(self) -> float:
        return SIGMAS * self.error


def outcomes(rounds: Sequence[Round], load: int) -> LoadPoint:
    """Return all that was sent at one load, its failures included."""
    sent = [each for requests in rounds for each in requests]
    failed = sum(bool(each.failure) for each in sent)
    return LoadPoint.of((each.seconds for each in sent if not each.failure), load, failed)


def estimates(rounds: Mapping[int, Sequence[Round]]) -> list[Estimate]:
    """Return the job time at each load that has one, in rising order."""
    # A round's load takes time to build up, and falls at its end. That spares the first requests
    # on a server with a queue, and the last ones on a server that batches. The slower view is true.
    views = [_timed(rounds, drop_first=True), _timed(rounds, drop_first=False)]
    timed = max(views, key=_slowness)
    means = {load: fmean(each.seconds for each in sent) for load, sent in timed.items()}
    squares, freedom = _noise(timed, means)

    # A few jobs understate how much they vary, and so does a wait in a queue. So each load is
    # taken to vary at least as much as the lowest ones do together.
    lowest: list[float] = []
    for own in squares.values():
        if len(lowest) < ENOUGH_FOR_SPREAD:
            lowest += own

    found = []
    for load, sent in timed.items():
        variance = max(fmean(squares[load]), fmean(lowest)) / freedom
        error = max(LEAST_ERROR, sqrt(variance / len(sent)))
        point = LoadPoint.of((each.seconds for each in sent), load)
        found.append(Estimate(load, point, error))
    return found


def _timed(rounds: Mapping[int, Sequence[Round]], *, drop_first: bool) -> dict[int, list[Sent]]:
    timed = {}
    for load in sorted(rounds):
        sent: list[Sent] = []
        for requests in rounds[load]:
            extra = untimed(load)
            kept = requests[extra:] if drop_first else requests[: len(requests) - extra]
            answered = [each for each in kept if not each.failure]
            sent += answered or [each for each in requests if not each.failure]
        if sent:
            timed[load] = sent
    return timed


def untimed(load: int) -> int:
    """Return how many requests of a round only keep up its load."""
    return load if load > 1 else 0


def _slowness(timed: dict[int, list[Sent]]) -> float:
    return fsum(len(sent) * log(fmean(each.seconds for each in sent)) for sent in timed.values())


def _noise(
    timed: dict[int, list[Sent]], means: dict[int, float]
) -> tuple[dict[int, list[float]], float]:
    """Return each time's squared deviation, and the share of them that fitting has left free.

    Each load has the same mix, so it is no noise that one request is longer than another.
    """
    shares: dict[int, list[float]] = {}
    for load, sent in timed.items():
        for each in sent:
            shares.setdefault(each.request, []).append(each.seconds / means[load])
    count = sum(map(len, shares.values()))
    usual = {request: median(own) for request, own in shares.items()}
    free = count - len(usual) - len(means) + 1
    if free < len(usual) / 2:
        usual = dict.fromkeys(usual, 1.0)
        free = max(1, count - len(means))
    squares = {
        load: [(each.seconds / means[load] - usual[each.request]) ** 2 for each in sent]
        for load, sent in timed.items()
    }
    return squares, free / count


def trend(found: Sequence[Estimate]) -> Literal["grows", "level", "unsure"]:
    """Say what the highest load did to throughput."""
    *lower, top = found
    for each in lower:
        gain = top.per_second / each.per_second
        most = gain * exp(STRICT_SIGMAS * _error_of_gain(top, each))
        # Level is sure once half of the gain that the load could have brought is ruled out.
        if gain < GROWTH and most < (1 + top.load / each.load) / 2:
            return "level"
    error = _error_of_gain(top, lower[-1])
    least = top.per_second / lower[-1].per_second * exp(-error)
    return "grows" if least >= GROWTH or error < SMALL_ERROR else "unsure"


def _error_of_gain(one: Estimate, other: Estimate) -> float:
    return sqrt(one.error**2 + other.error**2)


def curve(found: Sequence[Estimate]) -> dict[int, float]:
    """Return the job time by load, so that one lucky point does not become the peak.

    If a server with so many slots and a queue explains all the points, every request counts
    towards its one job time. Otherwise the points stand, but for small or doubtful gains.
    """
    fits = [_with_slots(found, each.load) for each in found]
    best = min(fits, key=lambda fit: _misfit(found, fit))
    free = max(1, len(found) - 2)
    if _misfit(found, best) <= free + STRICT_SIGMAS * sqrt(2 * free):  # The test of chi-squared.
        return best

    times = _never_falling(found)
    *_, before, top = found
    level = times[before.load] * top.load / before.load
    if log(level / times[top.load]) < _error_of_gain(top, before):
        times[top.load] = max(times[top.load], level)
    knee = peak(times)
    return {load: max(time, times[knee] * load / knee) for load, time in times.items()}


def _never_falling(found: Sequence[Estimate]) -> dict[int, float]:
    """Pool each point with those before it that were slower, since load speeds nothing up."""
    groups: list[list[Estimate]] = []
    for each in found:
        group = [each]
        while groups and _mean(groups[-1]) > _mean(group):
            group = groups.pop() + group
        groups.append(group)
    return {each.load: _mean(group) for group in groups for each in group}


def _mean(group: Sequence[Estimate]) -> float:
    return fmean([each.point.mean for each in group], [each.point.jobs for each in group])


def _with_slots(found: Sequence[Estimate], slots: int) -> dict[int, float]:
    waits = {each.load: max(1, each.load / slots) for each in found}
    alone = fmean(
        [each.point.mean / waits[each.load] for each in found],
        weights=[each.point.jobs for each in found],
    )
    return {load: alone * wait for load, wait in waits.items()}


def _misfit(found: Sequence[Estimate], times: dict[int, float]) -> float:
    return fsum((log(each.point.mean / times[each.load]) / each.error) ** 2 for each in found)


def peak(times: Mapping[int, float]) -> int:
    """Return the lowest load from which doubling adds too little throughput to count.

    >>> peak({1: 10, 2: 10, 4: 19, 8: 36})
    2
    """

    def worth(load: int) -> float:
        return load / times[load] / pow(GROWTH, log2(load))

    return max(times, key=worth)
