"""What a log shows, beside what the lab would have forecast without it."""

from collections.abc import Iterator
from math import inf, sqrt
from statistics import pstdev
from typing import NamedTuple

from vorq_lab import rules
from vorq_lab.durations import HOUR, job_length
from vorq_lab.files import Json
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.logged import LogReading, ModelLog
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.words import joined, percent

DRIFT = 0.15  # A smaller share than this is not worth naming.
SURE = 3  # Standard errors.


class Pair(NamedTuple):
    """One figure, as it was expected and as it was logged."""

    name: str
    model: str | None
    expected: float
    logged: float
    error: float = 0  # The standard error of the logged one.

    @property
    def has_drifted(self) -> bool:
        change = abs(self.logged - self.expected)
        return change > max(DRIFT * min(self.expected, self.logged), SURE * self.error)


class Drift:
    def __init__(self, log: LogReading, expected: Conditions, settled_an_hour: float) -> None:
        self._log, self._expected = log, expected
        to_an_hour = HOUR / log.lasts
        self._pairs = [
            Pair(
                "settled an hour",
                None,
                settled_an_hour,
                log.settled * to_an_hour,
                sqrt(log.settled) * to_an_hour,
            ),
            *(pair for model, own in log.models.items() for pair in self._of_model(model, own)),
        ]
        if log.block_time is not None:
            self._pairs.append(Pair("block time", None, expected.block_time, log.block_time, 0.2))
        if log.night.grants:
            full = rules.grant(rules.MAX_REPUTATION, log.night.config.capacity, expected.ceiling)
            self._pairs.append(Pair("grant", None, full, log.night.grants[-1].slots))

    def _of_model(self, model: str, log: ModelLog) -> Iterator[Pair]:
        backend = self._expected.backend(model)
        if backend and log.measured:
            times, mean = log.measured.whole.times, log.measured.whole.mean
            error = pstdev(times) / sqrt(len(times))
            yield Pair("job time", model, backend.mean_for(model, log.load), mean, error)
        if backend and log.error_rate:
            rate = backend.timing(model).error_rate
            error = sqrt(max(rate, log.error_rate) / log.attempts)
            yield Pair("errors", model, rate, log.error_rate, error)
        if log.demand and (orders := self._expected.orders_an_hour(model)) < inf:
            yield Pair("orders an hour", model, orders, log.demand, log.demand / sqrt(log.claims))

    def to_json(self) -> list[Json]:
        return [
            {
                "figure": pair.name.replace(" ", "_"),
                "model": pair.model,
                "expected": pair.expected,
                "logged": pair.logged,
                "drifted": pair.has_drifted,
            }
            for pair in self._pairs
        ]

    def blocks(self) -> list[Block]:
        drifted = [self._label(pair) for pair in self._pairs if pair.has_drifted]
        verdict = Note("good", "The log bears the forecast out.", "Nothing has drifted.")
        if drifted:
            said = f"{joined(drifted)}."
            if self._log.overruled_by:
                said += f" Leave out {joined(self._log.overruled_by)} to forecast from the log."
            verdict = Note("warn", "The log differs from the forecast in:", said)
        rows = [
            (
                self._label(pair),
                _shown(pair.name, pair.expected),
                _shown(pair.name, pair.logged),
                "drifted" if pair.has_drifted else "",
            )
            for pair in self._pairs
        ]
        caption = "The log's rate includes any trouble, and any climb in reputation."
        if self._log.lacks:
            caption += f" It shows no {joined(self._log.lacks)}."
        return [verdict, Table(("", "forecast", "the log", ""), rows, caption)]

    def _label(self, pair: Pair) -> str:
        is_one_of_several = pair.model and len(self._log.models) > 1
        return f"{pair.name} of {pair.model}" if is_one_of_several else pair.name


def _shown(name: str, value: float) -> str:
    if name.endswith("time"):
        return job_length(value)
    return percent(value) if name == "errors" else f"{round(value, 1 if value < 100 else 0):,g}"
