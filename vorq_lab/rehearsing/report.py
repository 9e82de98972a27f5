"""What `rehearse` returns."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from vorq_lab.advice.bottleneck import bottleneck
from vorq_lab.daemon.config import CONNECTIONS
from vorq_lab.daemon.events import Crashed, Stranded
from vorq_lab.daemon.log import failure_reason
from vorq_lab.daemon.releases import DEFAULT_RELEASE, RELEASES
from vorq_lab.daemon.sweep import NO_CONNECTION
from vorq_lab.durations import clock_time, exact, spoken
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import conditions_played, relay_assumed
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.rehearsing.log import LogLine
from vorq_lab.report.document import Block, Note
from vorq_lab.report.history import history
from vorq_lab.report.page import Table
from vorq_lab.report.timeline import timeline
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.rehearsing.live import LiveRehearsal

_ROWS = {
    "settled": "settled",
    "free_failures": "free fails",
    "late_failures": "penalties",
    "reputation": "reputation",
    "lowest_reputation": "lowest reputation",
}
_POOL = (
    f"All {CONNECTIONS} of its connections were in use. Keep the `concurrency` of all models "
    "together below that."
)
_NOT_SHOWN = (
    "No rehearsal shows whether this release works with the live network, whose contracts can "
    "want another form of settle. So begin there with one real job, and watch it until it settles."
)


def totals(trace: Trace) -> Json:
    you = trace.provider()
    return {
        "settled": you.outcomes["settled"],
        "free_failures": you.outcomes["failed_free"],
        "late_failures": len(you.penalties),
        "reputation": you.reputation,
        "lowest_reputation": you.lowest_reputation,
    }


def _unknown_release(release: str) -> list[str]:
    if release in RELEASES:
        return []
    return [
        f"The lab does not know vorqd {release}. It knows {' and '.join(RELEASES)}, and its model "
        f"and its coordinator follow {DEFAULT_RELEASE}."
    ]


def _figures(trace: Trace) -> list[Block]:
    name = trace.provider().name
    return [history(trace, name, 260), timeline(trace, name, rows=12)]


class RehearsalReport(ConfigReport):
    """`trace` is the real daemon's run, and `log` its own lines."""

    def __init__(
        self,
        file: ConfigFile,
        inputs: Inputs,
        release: str,
        trace: Trace,
        model: Trace,
        other_seeds: Sequence[Json],
        log: Sequence[LogLine],
    ) -> None:
        super().__init__(file, inputs)
        self._day, self._closes_at = inputs.options["day"], trace.scenario.incidents[-1].at
        self._release, self.trace, self._model = release, trace, model
        self._other_seeds, self.lines = other_seeds, log
        self.log = [f"{clock_time(line.at)} {line.line}" for line in log]
        self.title = self._titled(f"Rehearsal of {file.source} with the real vorqd {release}")

    def to_json(self) -> Json:
        run = {
            "daemon": f"vorqd {self._release}",
            "day": self._day,
            "seed": self.trace.scenario.seed,
            "hours": self._closes_at / 3600,
        }
        beside = {
            "model": totals(self._model),
            "other_seeds": list(self._other_seeds),
            "differences": self._differences(),
            "exits": len(self._exits()),
            "cautions": self._cautions(),
        }
        return run | totals(self.trace) | beside | super().to_json()

    def _differences(self) -> list[str]:
        real, model = totals(self.trace), totals(self._model)
        said = [
            f"{name.capitalize()}: {real[key]:,} on the real daemon, and {model[key]:,} in the lab."
            for key, name in _ROWS.items()
            if real[key] != model[key]
        ]
        if not said:
            return []
        pairs = zip(self.trace.provider().ended, self._model.provider().ended, strict=False)
        ours, theirs = next(((a, b) for a, b in pairs if _fate(a) != _fate(b)), (None, None))
        if ours and theirs:
            said.append(f"They part at {_fate(ours)}, where the lab has {_fate(theirs)}.")
        line = self._telling_line(ours)
        if line:
            said.append(f'At {clock_time(line.at)} vorqd wrote: "{self._redacted(line.message)}"')
        return said

    def _telling_line(self, job: JobRecord | None) -> LogLine | None:
        """Return why the daemon gave up the job, or else the first thing that it complained of."""
        if job:
            own = [line for line in self.lines if line.job == job.job]
            failures = (line for line in own if failure_reason(line.message))
            return next(failures, own[-1] if own else None)
        usual = ("the network grants", "claimed", "settled", "backend_")
        return next((line for line in self.lines if not line.message.startswith(usual)), None)

    def _redacted(self, message: str) -> str:
        from vorq_lab.rehearsing.home_config import redacted  # It needs the real daemon.

        return redacted(message, self._file.document["models"])

    def _exits(self) -> list[Crashed]:
        return [event for event in self.trace.events if isinstance(event, Crashed) and event.why]

    def _cautions(self) -> list[str]:
        met = (*self._stranded(), *self._full_pool(), *self._overrun_quotas())
        return [*_unknown_release(self._release), *met]

    def _stranded(self) -> Iterator[str]:
        lost = [event for event in self.trace.events if isinstance(event, Stranded)]
        if lost:
            yield (
                f"From {clock_time(lost[0].at)} on, the coordinator did not take the last op of "
                f"{counted(len(lost), 'job')}. vorqd forgets such a job, and it costs a penalty "
                "unless a restart takes it up within its SLA."
            )

    def _full_pool(self) -> Iterator[str]:
        unanswered = [line for line in self.lines if "(PoolTimeout)" in line.message]
        if unanswered and not self._exits():
            yield f"At {clock_time(unanswered[0].at)} vorqd found no free connection. {_POOL}"

    def _overrun_quotas(self) -> Iterator[str]:
        jobs = self.trace.provider().jobs
        for model, entry in self._file.config.entries.items():
            starts = sorted(at for job in jobs if job.model == model for at in job.attempt_starts)
            for length, count in entry.limits.windows.items():
                most = _most_within(starts, length)
                if most > count:
                    yield (
                        f"The {exact(length)} window of {model} allows {count:,} attempts, and "
                        f"vorqd started {most:,} in that time. A restart forgets what a window has "
                        "counted. If it is a vendor's quota, the vendor will refuse the rest."
                    )
        setup = self.trace.scenario.providers[0]
        for name, backend in setup.backends.items():
            own = [job for job in jobs if setup.backend_for(job.model, job.sla) is backend]
            starts = sorted(at for job in own for at in job.attempt_starts)
            for length, count in backend.quota_windows.items():
                most = _most_within(starts, length)
                if most > count:
                    yield (
                        f"The quota of {name} is {count:,} in {exact(length)}, and vorqd sent it "
                        f"{most:,} attempts in that time."
                    )

    def _blocks(self) -> list[Block]:
        return [
            *self._verdict(),
            *(Note("warn", "", caution) for caution in self._cautions()),
            self._table(),
            f"What limits you: {bottleneck(self._inputs.deployment).words}.",
            *_figures(self.trace),
            "\n".join([*self._notes, *conditions_played(self._inputs.conditions)]),
            f"The backend was a stand-in. A live rehearsal tries your own. {_NOT_SHOWN}",
        ]

    def _verdict(self) -> Iterator[Note]:
        exits, differences = self._exits(), self._differences()
        if exits:
            cause = _POOL if exits[0].why == NO_CONNECTION else ""
            yield Note(
                "bad",
                f"vorqd exited with its jobs held: {exits[0].why}.",
                f"{cause} It exited {counted(len(exits), 'time')}, first at "
                f"{clock_time(exits[0].at)}. It was started again at once.".lstrip(),
            )
        if differences:
            yield Note("warn", "The real daemon and the lab differ.", " ".join(differences))
        else:
            yield Note("good", "The real daemon did as the lab said,", "on the same seed.")

    def _table(self) -> Table:
        real, model, scenario = totals(self.trace), totals(self._model), self.trace.scenario
        played = f"The {self._day} day, seed {scenario.seed}: {spoken(self._closes_at)} of orders."
        if self._day != "normal":
            strike = dict(scenario.incidents[-2])
            played += f" It strikes at {spoken(strike['at'])}, for {spoken(strike['lasts'])}."
        rows = [
            (name, real[key], model[key], _span([each[key] for each in self._other_seeds]))
            for key, name in _ROWS.items()
        ]
        others = f"the lab, {counted(len(self._other_seeds), 'other seed')}"
        return Table(("", "real vorqd", "the lab", others), rows, f"{played} Each is a total.")


def _span(figures: list[int]) -> str:
    low, high = min(figures), max(figures)
    return str(low) if low == high else f"{low} to {high}"


def _most_within(moments: list[float], length: float) -> int:
    counts = (i - bisect_right(moments, at - length + 1e-6) for i, at in enumerate(moments, 1))
    return max(counts, default=0)


def _fate(job: JobRecord) -> str:
    reason = f" ({job.reason})" if job.reason else ""
    return f"{job.job} {job.outcome.replace('_', ' ')}{reason} at {clock_time(job.ended_at or 0)}"


class LiveReport(ConfigReport):
    def __init__(
        self,
        file: ConfigFile,
        inputs: Inputs,
        release: str,
        run: "LiveRehearsal",
    ) -> None:
        super().__init__(file, inputs)
        self._release, self.trace = release, run.trace
        self._exit_line, self._last_line = run.exit_line, run.last_line
        self._without_asks = run.without_asks
        jobs = run.trace.ledger.jobs
        self._failures = Counter((jobs[job].model, why) for job, why in run.failures)
        self.title = self._titled(f"Live rehearsal of {file.source} with the real vorqd {release}")

    @property
    def passed(self) -> bool:
        """Whether jobs settled, none failed, and the daemon kept running."""
        you = self.trace.provider()
        trouble = self._failures or self._exit_line
        return len(you.ended) == you.outcomes["settled"] > 0 and not trouble

    def to_json(self) -> Json:
        failures = [
            {"model": m, "reason": why, "jobs": n} for (m, why), n in self._failures.items()
        ]
        run = {"daemon": f"vorqd {self._release}", "hours": self.trace.now / 3600}
        found = {
            "failures": failures,
            "exits": int(bool(self._exit_line)),
            "cautions": self._cautions(),
            "models": self._models(),
        }
        return run | totals(self.trace) | found | super().to_json()

    def _cautions(self) -> list[str]:
        cautions = _unknown_release(self._release)
        failing = {model for model, _ in self._failures}  # Their breakers may have withdrawn them.
        for model in self._without_asks:
            if self._file.config.entries[model].health_checked and model not in failing:
                cautions.append(
                    f"The health check of {model} fails, so vorqd has withdrawn its asks, and "
                    "clients would see no price. That does not stop its claims."
                )
        return cautions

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
        rows = []
        for model, each in self._models().items():
            figures = [each["mean_s"], each["settled_per_hour"]]
            shown = [f"{figure:,.1f}" if figure else "" for figure in figures]
            rows.append((model, each["claimed"], each["settled"], *shown))
        said = f"{you.outcomes['settled']} of {counted(ordered, 'job')} settled in {took}."
        unclaimed = ordered - len(you.jobs)
        if self._exit_line:
            said += f' Then vorqd exited with {len(you.held)} held: "{self._exit_line}".'
        elif len(you.ended) < ordered:
            said += f" The time ran out with {len(you.held)} held, and {unclaimed} not claimed."
        detail = f"Reputation ended at {you.reputation}."
        if "PoolTimeout" in self._exit_line:
            detail = f"{_POOL} {detail}"
        if not you.jobs:
            detail = f'vorqd last wrote: "{self._last_line}". {detail}'
        notes = [Note("good" if self.passed else "bad", said, detail)]
        notes += [Note("warn", "", caution) for caution in self._cautions()]
        for (model, why), count in self._failures.items():
            notes.append(Note("bad", f"{model}, {counted(count, 'job')}:", why))
        return [
            *notes,
            Table(("model", "claimed", "settled", "seconds, claim to settle", "an hour"), rows),
            *_figures(self.trace),
            f"{relay_assumed(self._inputs.conditions)}\n{_NOT_SHOWN}",
        ]
