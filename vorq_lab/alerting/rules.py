"""The alerts. A critical one means that a penalty may be coming, and that a person can prevent it.

Where the metrics leave a doubt, an alert rings.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

from vorq_lab.alerting import actions, thresholds
from vorq_lab.alerting.series import DOWN_WINDOW, Series, span
from vorq_lab.durations import HOUR, job_length, spoken
from vorq_lab.inputs.deployment import Deployment, Model
from vorq_lab.rules import FAIL_GRACE

DOWN_RINGS_AFTER = 420  # A slow deploy wakes nobody, and most of the SLA is still left.
RETRY_SPANS = (120, 240)  # A busy daemon shows an outage in the first.
WORTH_A_CASE = 0.75  # A wait for several jobs gets a rule if it is this much of the last, or less.
OPTIMISM = 1.2  # A rate that is read from a few jobs may be this much too low.
DRIFT, JOBS_IN_A_MEAN = 1.5, 20


@dataclass(frozen=True)
class Alert:
    name: str
    severity: Literal["critical", "warning"]
    cases: Sequence[str]  # In PromQL. Any one of them rings it.
    rings_when: str
    summary: str
    action: str
    lasts: int = 0  # For how long a case must hold.


class Rules:
    def __init__(self, deployment: Deployment, series: Series) -> None:
        self._config, self._conditions = deployment.config, deployment.conditions
        self._models, self.series = list(deployment.models.values()), series
        self._running = sum(model.running for model in self._models)
        self._longest_sla = max(sla for model in self._models for sla in model.entry.sla_seconds)
        self._who = f"{{{{ $labels.{series.provider_label or 'job'} }}}}"

    def alerts(self) -> list[Alert]:
        """Return those that can apply to this config, with the critical ones first."""
        every = (
            self._down(),
            self._stalled(),
            self._model_stalled(),
            self._retrying(),
            self._backlog(),
            self._dropped(),
            self._failing(),
            self._grant_falling(),
            self._asks_withdrawn(),
            self._drift(),
            self._several_daemons(),
        )
        return [alert for alert in every if alert.cases]

    def silences(self) -> dict[int, int]:
        """Return how long no job may settle, by the fewest jobs that are held through that time."""
        found = {1: self._silence(self._models, 1)}
        for held in (min(2, self._running), min(4, self._running)):
            seconds = self._silence(self._models, held)
            if seconds <= WORTH_A_CASE * min(found.values()):
                found[held] = seconds
        return found

    def _silence(self, models: list[Model], held: int) -> int:
        return max(thresholds.seen_silence(each, held) for each in models)

    def _watched_for(self, seconds: float) -> str:
        """Without this, a rule would ring as soon as it was loaded."""
        return f"and {self.series.on} {self.series.working} offset {span(seconds)}"

    def _down(self) -> Alert:
        series = self.series
        starts = series.of("vorqd_jobs_claimed_created")
        return Alert(
            "VorqdDown",
            "critical",
            [
                f"{series.is_down}\nunless min_over_time({series.working}[2m]) > 0",
                f"absent({series.working})",
                f"# It keeps restarting.\nmax {series.by} (changes({starts}[15m])) > 3",
                "# One of several is gone.\n"
                f"0 < max_over_time({series.working}[4m])\n"
                f"  < floor(quantile_over_time(0.5, {series.working}[1h]))",
            ],
            f"No daemon has worked for {spoken(DOWN_RINGS_AFTER)}, or it keeps restarting.",
            f"{self._who} has no working daemon.",
            actions.start_daemon(self._config),
            DOWN_RINGS_AFTER - DOWN_WINDOW // 2,
        )

    def _stalled(self) -> Alert:
        silences = self.silences()
        spans = [
            f"{spoken(seconds)} with {held} or more held" for held, seconds in silences.items()
        ]
        return Alert(
            "VorqdJobsStalled",
            "critical",
            ["\n".join(self._stalled_lines(held, seconds)) for held, seconds in silences.items()],
            f"No job has settled for {', or '.join(spans)}.",
            f"{self._who} holds jobs, and none is settling.",
            actions.mend_backend(self._config),
        )

    def _stalled_lines(self, held: int, seconds: int) -> Iterator[str]:
        series = self.series
        yield f"min_over_time({series.held}[{span(seconds)}]) >= {held}"
        yield f"and {series.gain(series.settled, seconds)} == 0"
        yield self._watched_for(seconds)
        if all(thresholds.hang_is_free(model) for model in self._models):
            yield "# With these timeouts, a job that fails does so for free."
            yield f"unless {series.gain(series.failed, seconds)} > 0"
        for model in self._models:
            if thresholds.retry_may_wait_long(model):
                offers = series.of("vorqd_model_free", models=[model.name])
                running = model.running
                yield (
                    "# A retry waits for a spent quota: there is room, but nothing is offered.\n"
                    "unless (\n"
                    f"  min_over_time({series.held}[{span(seconds)}]) < {running}\n"
                    f"  and {series.on} max_over_time({series.free}[{span(seconds)}]) > 0\n"
                    f"  and {series.on} min_over_time({offers}[{span(seconds)}]) == 0\n"
                    ")"
                )

    def _model_stalled(self) -> Alert:
        """vorqd counts no jobs by model. A model holds some if it offers less than it could."""
        config, series = self._config, self.series
        may_hold = {each.name: each.entry.may_hold or config.capacity for each in self._models}
        all_may_hold = sum(may_hold.values())
        alike: dict[tuple[int, int], list[str]] = defaultdict(list)
        for model in self._models:
            others = all_may_hold - may_hold[model.name]
            shows = (
                0 < others < config.capacity and model.entry.may_hold and not model.limits.windows
            )
            if shows and not thresholds.hang_is_free(model):
                seconds = self._silence([model], 1) + ceil(model.limits.trip_cooldown_s)
                alike[seconds, may_hold[model.name]].append(model.name)
        cases = []
        for (seconds, own), models in alike.items():
            offers, within = series.of("vorqd_model_free", models=models), span(seconds)
            answers = series.of("vorqd:model_answers", models=models)
            grant = f"min {series.by} (min_over_time({series.granted}[{within}]))"
            cases.append(
                "# It offers less than the other models leave it, so it holds jobs.\n"
                f"max {series.by_model} (max_over_time({offers}[{within}]))\n"
                f"  < {series.on} group_left () clamp_max({grant} - {all_may_hold - own}, {own})\n"
                f"and {series.gain(answers, seconds, series.by_model)} == 0\n"
                f"and {series.on} min_over_time({series.held}[{within}]) >= 1\n"
                f"{self._watched_for(seconds)}\n"
                "# A daemon that is stopping has no asks, and its offers are out of date.\n"
                f"unless {series.on} min_over_time({series.asks}[{within}]) == 0"
            )
        return Alert(
            "VorqdModelStalled",
            "critical",
            cases,
            "One model holds jobs and answers none, for longer than its slowest job takes.",
            f"{self._who} holds jobs of {{{{ $labels.model }}}}, and none is settling.",
            actions.mend_backend(config),
        )

    def _retrying(self) -> Alert:
        series = self.series
        alike: dict[tuple[int, bool], list[str]] = defaultdict(list)
        for model in self._models:
            if thresholds.retries_can_cost(model):
                errors = thresholds.errors_in_a_row(model)
                alike[errors, thresholds.errors_are_free(model)].append(model.name)
        cases = []
        for (errors, are_free), models in alike.items():
            retries = series.of("vorqd:model_retries", models=models)
            answers = series.of("vorqd:model_answers", models=models)
            for seconds in RETRY_SPANS:
                # `increase` would round a few retries up, at a slow scrape.
                ago = f"offset {span(seconds)}"
                case = (
                    f"sum {series.by_model} ({retries} - {retries} {ago}) >= {errors}\n"
                    f"and sum {series.by_model} ({answers} - {answers} {ago}) == 0"
                )
                if are_free:
                    case += (
                        "\n# A job that fails this soon fails for free.\n"
                        f"unless {series.on} {series.gain(series.failed, seconds)} > 0"
                    )
                cases.append(case)
        fewest = min((errors for errors, _ in alike), default=0)
        return Alert(
            "VorqdRetriesOutlastGrace",
            "critical",
            cases,
            f"A model has had {fewest} retries, and no answer, in a few minutes.",
            f"{{{{ $labels.model }}}} on {self._who} keeps retrying, and gets no answer.",
            actions.mend_backend(self._config),
        )

    def _backlog(self) -> Alert:
        queues = [model for model in self._models if model.queues]
        return Alert(
            "VorqdBacklogTooLong",
            "critical",
            list(self._backlog_cases(queues)) if queues else [],
            "At the present rate, the jobs held cannot all finish within their SLA.",
            f"{self._who} holds more jobs than it can finish in time.",
            actions.work_off_backlog(self._config),
        )

    def _backlog_cases(self, queues: list[Model]) -> Iterator[str]:
        """Jobs run in the order of their claims, so those not claimed lately are the old ones."""
        series = self.series
        sla = max(sla for model in queues for sla in model.entry.sla_seconds)
        windows = [thresholds.pacing_windows(model) for model in queues]
        rounds = [8 * model.slot_time for model in queues]
        paced = [2 * length for each in windows for length in each]
        over = 60 * ceil(min(sla / 3, max([4 * FAIL_GRACE, *rounds, *paced])) / 60)
        # Jobs end in waves, and the count may have just missed one.
        wave = self._running + max((n for each in windows for n in each.values()), default=0)
        for age in (0, sla // 2, 3 * sla // 4):
            old = f"{series.held} - {series.gain(series.claimed, age)}" if age else series.held
            which = f"over {spoken(age)} old" if age else "held"
            times = OPTIMISM * (sla - age) / over
            settled = series.gain(series.settled, over)
            yield (
                f"# More jobs are {which} than can settle in {spoken(sla - age)}.\n"
                f"{old}\n"
                f"  > {self._running} + {times:.3g} * ({settled} + {wave})\n"
                f"and min_over_time({series.held}[{span(over)}]) > {self._running}\n"
                f"{self._watched_for(max(over, age))}"
            )

    def _dropped(self) -> Alert:
        """Both cases end with the restart that takes the jobs up, which zeroes the counters."""
        series, depth = self.series, self._conditions.relay_depth
        cases = [
            f"{series.gain(series.dropped, self._longest_sla)} > 0\n"
            f"and {series.on} last_over_time({series.dropped}[3m]) > 0"
        ]
        if self._conditions.block_time and self._config.capacity > depth:
            most_at_once = f"max_over_time(increase({series.failed}[3m])[30m:1m])"
            cases.append(
                "# More fails at once than the coordinator queues. vorqd never sends one again.\n"
                f"max {series.by} ({most_at_once}) > {depth}\n"
                f"and {series.on} last_over_time({series.failed}[3m]) > {depth}"
            )
        return Alert(
            "VorqdJobDropped",
            "critical",
            cases,
            "The daemon has let go of a job, and the chain may not have been told.",
            f"{self._who} has dropped jobs that may still be claimed.",
            actions.take_up_dropped_jobs(self._config),
        )

    def _failing(self) -> Alert:
        series, seconds = self.series, max(600, self.silences()[1])
        return Alert(
            "VorqdJobsFailing",
            "warning",
            [
                f"{series.gain(series.failed, seconds)} >= 3\n"
                f"and {series.gain(series.settled, seconds)} == 0"
            ],
            f"Three jobs have failed in {spoken(seconds)}, and none has settled.",
            f"{self._who} fails its jobs, and settles none.",
            "Look at the backend. Quick fails are free, but they earn nothing.",
        )

    def _grant_falling(self) -> Alert:
        series = self.series
        return Alert(
            "VorqdGrantFalling",
            "warning",
            [
                f"max {series.by} ({series.granted} > 0)\n"
                f"  < max {series.by} (max_over_time({series.granted}[1h]))"
            ],
            "The grant is lower than it was within the last hour.",
            f"The grant of {self._who} has fallen to {{{{ $value }}}}.",
            "Unless you lowered `capacity`, you took penalties. `vorq-lab explain` says why.",
        )

    def _asks_withdrawn(self) -> Alert:
        series, asks = self.series, sum(len(model.slas) for model in self._models)
        # The breaker publishes the asks again after each cooldown, so they come and go.
        return Alert(
            "VorqdAsksWithdrawn",
            "warning",
            [f"avg_over_time((max {series.by} ({series.asks}) < bool {asks})[10m:30s]) > 0.5"],
            "Some of its asks have been withdrawn for most of the last 10m.",
            f"{self._who} has withdrawn some of its asks.",
            "A health check fails, the breaker has tripped, or the daemon is stopping. A failing "
            "health check does not stop claims, so look at the backend.",
            300,
        )

    def _drift(self) -> Alert:
        """vorqd times a job from its claim, so the times of a model that queues say nothing."""
        series = self.series
        alike: dict[tuple[float, float], list[str]] = defaultdict(list)
        for model in self._models:
            if not model.queues:
                backends = model.backends.values()
                idle = min(backend.mean_for(model.name, 1) for backend in backends)
                alike[idle, model.slot_time].append(model.name)
        cases, expected = [], []
        for (idle, busy), models in alike.items():
            within = 60 * ceil(max(HOUR / 2, 2 * JOBS_IN_A_MEAN * busy) / 60)
            seconds, jobs = (
                series.gain(series.of(metric, models=models), within, series.by_model)
                for metric in (
                    "vorqd_backend_latency_seconds_sum",
                    "vorqd_backend_latency_seconds_count",
                )
            )
            mean = f"{seconds}\n  / ({jobs} >= {JOBS_IN_A_MEAN})"
            cases += [f"{mean} > {DRIFT * busy:.4g}", f"{mean} < {idle / DRIFT:.4g}"]
            expected.append(f"{job_length(idle / DRIFT)} to {job_length(DRIFT * busy)}")
        return Alert(
            "VorqdJobTimeDrifted",
            "warning",
            cases,
            f"A model's mean job time is outside its range: {', '.join(expected)}.",
            "Jobs of {{ $labels.model }} take {{ $value | humanizeDuration }} on average.",
            "The config and these alerts were sized for another job time. Give your log to "
            "`vorq-lab size` and `vorq-lab alerts`, with --log.",
            600,
        )

    def _several_daemons(self) -> Alert:
        return Alert(
            "VorqdSeveralDaemons",
            "warning",
            [f"avg_over_time({self.series.working}[10m]) > 1.5"],
            "More than one daemon is counted as one provider.",
            f"{self._who} has several daemons, and one that works can hide another's trouble.",
            "Never run two daemons under one provider id. If these are different providers, write "
            "the rules again with --provider-label.",
        )
