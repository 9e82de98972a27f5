"""What `rehearse` returns."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from vorq_lab.durations import clock_time, spoken
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.rehearsing.log import LogLine
from vorq_lab.report.document import Block, Note
from vorq_lab.report.history import history
from vorq_lab.report.page import Table
from vorq_lab.report.timeline import timeline
from vorq_lab.sizing import tables
from vorq_lab.sizing.assumptions import conditions_played
from vorq_lab.sizing.check_report import ConfigReport
from vorq_lab.sizing.forecast import Forecast
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

_ROWS = {"free_failures": "free fails", "late_failures": "penalties"}


def _totals(trace: Trace) -> Json:
    you = trace.provider()
    return {
        "settled": you.outcomes["settled"],
        "free_failures": you.outcomes["failed_free"],
        "late_failures": len(you.penalties),
        "reputation": you.reputation,
        "lowest_reputation": you.lowest_reputation,
    }


def _figures(trace: Trace) -> list[Block]:
    name = trace.provider().name
    return [history(trace, name, 260), timeline(trace, name, rows=12)]


class RehearsalReport(ConfigReport):
    """`trace` is the real daemon's run, and `log` its own lines."""

    def __init__(
        self,
        file: ConfigFile,
        inputs: Inputs,
        forecast: Forecast,
        day: str,
        closes_at: float,
        daemon: str,
        trace: Trace,
        model: Trace,
        log: Sequence[LogLine],
    ) -> None:
        super().__init__(file, inputs)
        self._forecast, self._day, self._closes_at = forecast, day, closes_at
        self._daemon, self.trace, self._model, self._log = daemon, trace, model, log
        self.log = [f"{clock_time(line.at)} {line.line}" for line in log]
        self._title = f"Rehearsal of {file.source} with the real {daemon}"

    def to_json(self) -> Json:
        run = {"daemon": self._daemon, "day": self._day, "seed": self.trace.scenario.seed}
        beside = {
            "model": _totals(self._model),
            "differences": self._differences(),
            "forecast": tables.forecast_json(self._forecast),
        }
        return (
            run
            | {"hours": self._closes_at / 3600}
            | _totals(self.trace)
            | beside
            | super().to_json()
        )

    def _differences(self) -> list[str]:
        real, model = _totals(self.trace), _totals(self._model)
        said = [
            f"{key.replace('_', ' ').capitalize()}: {real[key]:,} on the real daemon, "
            f"and {model[key]:,} in the lab."
            for key in real
            if real[key] != model[key]
        ]
        pairs = zip(self.trace.provider().ended, self._model.provider().ended, strict=False)
        first = next(((a, b) for a, b in pairs if _fate(a) != _fate(b)), None)
        if said and first:
            said.append(f"They part at {_fate(first[0])}, where the lab has {_fate(first[1])}.")
        return said

    def _blocks(self) -> list[Block]:
        real, model, day = _totals(self.trace), _totals(self._model), self._forecast.days[self._day]
        differences, scenario = self._differences(), self.trace.scenario
        played = f"The {self._day} day, seed {scenario.seed}: {spoken(self._closes_at)} of orders."
        if self._day != "normal":
            strike = dict(scenario.incidents[-2])
            played += f" It strikes at {spoken(strike['at'])}, for {spoken(strike['lasts'])}."
        return [
            Note("warn", "The real daemon and the lab differ.", " ".join(differences))
            if differences
            else Note("good", "The real daemon did as the lab said,", "in every figure below."),
            Table(
                ("", "real vorqd", "the lab"),
                [(_ROWS.get(k, k.replace("_", " ")), real[k], model[k]) for k in real],
                played,
            ),
            *_figures(self.trace),
            Table(
                (f"forecast, {counted(len(day.outcomes), 'seed')}", *tables.DAY_HEADER),
                [(self._day, *tables.day_cells(self._forecast, day))],
            ),
            "\n".join([*self._notes, *conditions_played(self._inputs.conditions)]),
            "The backend was a stand-in. A live rehearsal tries your own.",
        ]


def _fate(job: JobRecord) -> str:
    reason = f" ({job.reason})" * bool(job.reason)
    return f"{job.job} {job.outcome.replace('_', ' ')}{reason} at {clock_time(job.ended_at or 0)}"


class LiveReport(ConfigReport):
    def __init__(
        self,
        file: ConfigFile,
        inputs: Inputs,
        daemon: str,
        trace: Trace,
        failures: Sequence[tuple[str, str]],
    ) -> None:
        super().__init__(file, inputs)
        self._daemon, self.trace = daemon, trace
        self._failures = Counter((trace.ledger.jobs[job].model, why) for job, why in failures)
        self._title = f"Live rehearsal of {file.source} with the real {daemon}"

    @property
    def passed(self) -> bool:
        """Whether jobs settled, and none failed."""
        you = self.trace.provider()
        return len(you.ended) == you.outcomes["settled"] > 0 and not self._failures

    def to_json(self) -> Json:
        failures = [
            {"model": m, "reason": why, "jobs": n} for (m, why), n in self._failures.items()
        ]
        run = {"daemon": self._daemon, "hours": self.trace.now / 3600} | _totals(self.trace)
        return run | {"failures": failures, "models": self._models()} | super().to_json()

    def _models(self) -> dict[str, Json]:
        found: dict[str, Json] = {}
        for model in self._file.config.entries:
            jobs = [job for job in self.trace.provider().jobs if job.model == model]
            spans = [(j.phases[0][0], j.ended_at or 0) for j in jobs if j.outcome == "settled"]
            busy = max(end for _, end in spans) - spans[0][0] if spans else 0
            found[model] = {
                "claimed": len(jobs),
                "settled": len(spans),
                "mean_s": fmean(end - start for start, end in spans) if spans else None,
                "settled_per_hour": 3600 * len(spans) / busy if busy else None,
            }
        return found

    def _blocks(self) -> list[Block]:
        you, ordered = self.trace.provider(), len(self.trace.ledger.jobs)
        took = spoken(self.trace.now)
        rows = [
            (
                model,
                each["claimed"],
                each["settled"],
                *(
                    f"{each[key]:,.1f}" if each[key] else ""
                    for key in ("mean_s", "settled_per_hour")
                ),
            )
            for model, each in self._models().items()
        ]
        said = f"{you.outcomes['settled']} of {counted(ordered, 'job')} settled in {took}."
        if len(you.ended) < ordered:
            unclaimed = ordered - len(you.jobs)
            said += f" The time ran out with {len(you.held)} held, and {unclaimed} not claimed."
        if not you.jobs:
            said += " vorqd claims nothing while a model's health check fails."
        return [
            Note("good" if self.passed else "bad", said, f"Reputation ended at {you.reputation}."),
            *(
                Note("bad", f"{model}, {counted(n, 'job')}:", why)
                for (model, why), n in self._failures.items()
            ),
            Table(("model", "claimed", "settled", "seconds, claim to settle", "an hour"), rows),
            *_figures(self.trace),
        ]
