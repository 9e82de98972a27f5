"""What `measure` returns."""

from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import fmean

import yaml

from vorq_lab.advice.plans import MOST_CONNECTIONS
from vorq_lab.daemon.config import CONNECTIONS
from vorq_lab.durations import HOUR, exact
from vorq_lab.errors import option
from vorq_lab.files import Json
from vorq_lab.inputs.measured import LoadPoint, playable_p95
from vorq_lab.rehearsing.measure_curve import SIGMAS, peak
from vorq_lab.rehearsing.measure_sweep import QUOTA_PATIENCE, Sweep
from vorq_lab.rehearsing.requests_file import made_unique
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.scenario.backend import Backend
from vorq_lab.stage.report import Report
from vorq_lab.words import counted, joined, percent

UNSURE = 0.2  # A margin at the peak from which the report warns.
MOST_LAG = 0.02  # As a share of the job time. A request meets the lag several times.


class MeasureReport(Report):
    def __init__(
        self, source: str, sweeps: Sequence[Sweep], requests: Sequence[Json], mix: int
    ) -> None:
        self._sweeps, self._requests, self._mix = sweeps, requests, mix
        self.title = f"The backends of {source}, measured"

    def to_json(self) -> Json:
        """Return the backend file. It names no address."""
        backends = {f"backend-{i}": _backend(sweep) for i, sweep in enumerate(self._sweeps, 1)}
        return {"version": 1, "backends": backends}

    def to_yaml(self) -> str:
        return yaml.safe_dump(
            self.to_json(), sort_keys=False, default_flow_style=None, allow_unicode=True
        )

    def _blocks(self) -> list[Block]:
        blocks = [block for sweep in self._sweeps for block in _described(sweep)]
        return [*blocks, *_pool_notes(self._sweeps), *self._request_notes()]

    def _request_notes(self) -> Iterator[Block]:
        if not self._requests:
            yield Note(
                "warn",
                "These are times for one short request of the lab's own.",
                "Real jobs may be far longer. Give requests like yours with --input.",
            )
        elif self._mix < len(self._requests):
            yield (
                f"Every load got the same {self._mix} of your {len(self._requests):,} requests, "
                "which range from short to long."
            )
        if any(made_unique(request) == request for request in self._requests):
            yield Note(
                "warn",
                "The lab found no prompt to vary in some of your requests.",
                "They were repeated as they are, so a cache may have answered them.",
            )


def _backend(sweep: Sweep) -> Json:
    times = {load: _rounded(time) for load, time in sweep.curve.items()}
    keys: Json = {"models": sweep.models}
    if sweep.sla:
        keys["sla"] = sweep.sla
    keys["job_time"] = {load: exact(time) for load, time in times.items()}
    keys["p95"] = exact(round(playable_p95(times[1], _p95_ratio(sweep)), 6))
    if sweep.alone:
        keys["weights"] = _weights(sweep)
    if sweep.whole.failed:
        keys["error_rate"] = round(sweep.whole.error_rate, 4)
    if sweep.quota:
        keys["quota"] = {sweep.quota.window: sweep.quota.starts}
    return keys


def _rounded(figure: float) -> float:
    return max(0.001, round(figure, 3))


def _weights(sweep: Sweep) -> dict[str, float]:
    return {model: _rounded(point.mean / sweep.curve[1]) for model, point in sweep.alone.items()}


def _p95_ratio(sweep: Sweep) -> float:
    """Return the p95 over the mean, from the loads at which no job waits in a queue."""
    best = peak(sweep.curve)
    points = [each.point for each in sweep.estimates if each.load <= best]
    return LoadPoint.of(time / point.mean for point in points for time in point.times).p95 or 1


def _described(sweep: Sweep) -> Iterator[Block]:
    runs = f"{sweep.server} runs {joined(sweep.models)}."
    if len(sweep.models) > 1:
        runs += " They have one address, so they are taken to share it."
    yield runs

    times = sweep.curve
    failed = {point.load: f"{point.failed} of {point.requests}" for point in sweep.outcomes}
    rows = [
        (
            each.load,
            f"{each.point.mean:,.2f}",
            f"±{each.margin:.0%}",
            failed[each.load],
            f"{times[each.load]:,.2f}",
            f"{HOUR * each.load / times[each.load]:,.0f}",
        )
        for each in sweep.estimates
    ]
    yield Table(
        ("in flight", "seconds", "margin", "failed", "fitted", "jobs an hour"),
        rows,
        "The true mean is within the margin about nine times in ten. The backend file has the "
        "fitted seconds, which weigh all loads together.",
    )
    for model, weight in _weights(sweep).items():
        point = sweep.alone[model]
        spread = sqrt(fmean((time / point.mean - 1) ** 2 for time in point.times))
        margin = SIGMAS * spread / sqrt(max(1, point.jobs - 1))
        yield (
            f"Alone, {model} takes {point.mean:,.2f} s (±{margin:.0%}), which is {weight:.2f} "
            f"times as long as {sweep.models[0]}."
        )
    yield _ending(sweep)
    yield from _failures(sweep)

    if sweep.lag > MOST_LAG * times[1]:
        yield Note(
            "warn",
            "This machine was too busy to time jobs this short.",
            "Its own delays are in these times, and the margins leave them out. Measure again "
            "when it is idle, or from another machine.",
        )
    margin = min(each.margin for each in sweep.estimates if each.load >= peak(times))
    if margin > UNSURE and not sweep.quota:
        yield Note(
            "warn",
            f"The peak is known only to within {margin:.0%}.",
            f"Job times vary a lot. A higher {option('max_jobs')} narrows it.",
        )


def _ending(sweep: Sweep) -> Block:
    times = sweep.curve
    if sweep.quota:
        starts, window, lifted = sweep.quota
        if lifted:
            title = f"A quota allows {counted(starts, 'request')} in {window}."
            text = "It is in the backend file. Check it against what your vendor states."
        else:
            title = f"A quota refused all requests after {starts:,}."
            text = (
                f"It had not lifted after {QUOTA_PATIENCE} s, or when the requests ran out. The "
                f"backend file says {starts:,} in {window}, which is the safest reading. Put your "
                "vendor's figure there."
            )
        text += f" It ended the test, so the server may well run more than {max(times)} at once."
        return Note("warn", title, text)
    if sweep.too_much:
        point = sweep.too_much
        return (
            f"With {point.load} in flight, {point.failed} of {point.requests} requests failed. "
            f"That is overload, so the lab takes {max(times)} for the most that it sustains."
        )
    if sweep.ended_by == "level":
        return f"Throughput stops growing at {peak(times)} in flight."
    return Note(
        "warn",
        f"Throughput may grow past {max(times)} in flight.",
        f"The lab takes it to be level from there on. A higher {option('max_jobs')} tries more.",
    )


def _failures(sweep: Sweep) -> Iterator[Block]:
    for reason, count in sweep.failures.most_common():
        yield f"Not timed, {counted(count, 'request')}: {reason}."
    whole = sweep.whole
    if whole.failed:
        yield (
            f"Overload and quotas aside, {whole.failed:,} of {whole.requests:,} requests failed. "
            f"The backend file has that `error_rate`, {percent(whole.error_rate)}."
        )


def _pool_notes(sweeps: Sequence[Sweep]) -> Iterator[Note]:
    """Say what vorqd's pool means for servers that can fill it. Polled jobs do not."""
    pooled = [sweep for sweep in sweeps if not sweep.polled]
    sustained = sum(peak(sweep.curve) for sweep in pooled)
    untried = sum(max(sweep.curve) for sweep in pooled if sweep.ended_by == "budget")
    if sustained + untried <= MOST_CONNECTIONS:
        return
    can = "can" if sustained > MOST_CONNECTIONS else "may be able to"
    text = (
        f"vorqd has {CONNECTIONS} connections for all its backends and the coordinator, and no "
        f"setting changes that. Keep the `concurrency` of all models together at "
        f"{MOST_CONNECTIONS} or less. A full pool delays polls and settles, and with a health "
        "check vorqd exits."
    )
    if len(pooled) == 1 and sustained > MOST_CONNECTIONS:
        backend = Backend(**_backend(pooled[0]))
        per_hour = HOUR * MOST_CONNECTIONS / (backend.mean * backend.slowed(MOST_CONNECTIONS))
        text += f" That gives about {per_hour:,.0f} jobs an hour."
    yield Note("warn", f"Your backend {can} run more jobs at once than one vorqd can send.", text)
