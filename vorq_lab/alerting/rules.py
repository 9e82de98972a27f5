"""The alerts. A critical one means that a penalty is coming, and that a person can prevent it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

import yaml

from vorq_lab.alerting import thresholds
from vorq_lab.alerting.series import Series, changed, gain, span
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import DAY, HOUR, job_length, spoken
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import FAIL_GRACE, PENALTY

INTERVAL = 15
DOWN_FOR = 180  # A restart that is quicker than this wakes nobody.
RETRY_SPANS = (120, FAIL_GRACE - 30)  # A busy daemon shows an outage in the first.
SOON = 1800
OPTIMISM = 1.2  # A rate that is read from a few jobs may be this much too low.
DRIFT, JOBS_IN_A_MEAN = 1.5, 20
# A settle that the chain refused is named after its revert. After other settles a fail is sent.
NO_FAIL_SENT = "sla_abandon|internal_error|session_http_.*|settle_([A-Z].*|unknown)"


@dataclass(frozen=True)
class Alert:
    name: str
    severity: Literal["critical", "warning"]
    cases: Sequence[str]  # In PromQL. Any one of them rings it.
    rings_when: str
    summary: str
    action: str
    lasts: int = 0  # For how long a case must hold.

    @property
    def expr(self) -> str:
        if len(self.cases) == 1:
            return self.cases[0]
        return "\nor\n".join(f"({case})" for case in self.cases)


def rules_file(alerts: Sequence[Alert]) -> str:
    """Prometheus reads annotations as templates, so no name from the config is put into one."""
    rules = [
        {
            "alert": alert.name,
            "expr": _Block(alert.expr),
            "for": span(alert.lasts),
            "labels": {"severity": alert.severity},
            "annotations": {"summary": alert.summary, "description": alert.action},
        }
        for alert in alerts
    ]
    document = {"groups": [{"name": "vorqd", "interval": span(INTERVAL), "rules": rules}]}
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    return f"# From `vorq-lab alerts`. Write it again when the config or backend changes.\n{text}"


class _Block(str):
    """Text that YAML shows line by line."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Block, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), "|")
)


class Rules:
    def __init__(self, config: Config, conditions: Conditions, series: Series) -> None:
        self._config, self._conditions, self._series = config, conditions, series
        self._entries = list(config.entries.values())
        self._running = sum(conditions.running(config, entry) for entry in self._entries)
        self._longest_sla = max(sla for entry in self._entries for sla in entry.sla_seconds)

    def alerts(self) -> list[Alert]:
        """Return those that can apply to this config, with the critical ones first."""
        every = (
            self._stalled(),
            self._model_stalled(),
            self._retrying(),
            self._backlog(),
            self._down_with_jobs(),
            self._dropped(),
            self._down(),
            self._failing(),
            self._grant_falling(),
            self._asks_withdrawn(),
            self._drift(),
        )
        return [alert for alert in every if alert.cases]

    def silences(self) -> dict[int, int]:
        """Return the longest healthy silence, by the fewest jobs that are held through it."""
        found = {1: self._silence(self._entries, 1)}
        # A shorter wait is less sure, so it is used only where a hang is soon a penalty.
        if min(map(thresholds.hang_lasts, self._entries)) < found[1] + SOON:
            for held in (min(2, self._running), min(4, self._running)):
                seconds = self._silence(self._entries, held)
                if seconds < min(found.values()):
                    found[held] = seconds
        return found

    def _silence(self, entries: list[ModelEntry], held: int) -> int:
        config = self._config
        seconds = max(thresholds.silence(each, held, config, self._conditions) for each in entries)
        if all(thresholds.hang_is_free(each, config) for each in entries):
            return max(seconds, FAIL_GRACE + thresholds.STEP)  # Until then no penalty is coming.
        return seconds

    def _stalled(self) -> Alert:
        series, silences = self._series, self.silences()
        cases = [
            f"{series.least_held(seconds)} >= {held}\n"
            f"and changes({series.settled}[{span(seconds)}]) == 0\n"
            f"and {series.scraped(seconds)}\n"
            f"unless {series.was_down(seconds)}\n"
            f"unless ignoring (reason) {changed(series.failed, seconds)}"
            for held, seconds in silences.items()
        ]
        spans = [
            f"{spoken(seconds)} with {held} or more held" for held, seconds in silences.items()
        ]
        return Alert(
            "VorqdJobsStalled",
            "critical",
            cases,
            f"No job has ended for {', or '.join(spans)}.",
            "{{ $labels.instance }} holds jobs, and none is settling.",
            "The backend may hang, or be down. Mend it, and then restart vorqd, which starts its "
            f"held jobs again. Each that runs out of time costs {-PENALTY} reputation.",
        )

    def _model_stalled(self) -> Alert:
        """A model holds jobs if it offers fewer slots than it may, and no limit explains that."""
        series, cases = self._series, []
        unlimited = [each for each in self._entries if not each.limits.windows and each.may_hold]
        all_may_hold = sum(each.may_hold or self._config.capacity for each in self._entries)
        for entry in unlimited if len(self._entries) > 1 else ():
            seconds = self._silence([entry], 1) + ceil(entry.limits.trip_cooldown_s)
            within = span(seconds)
            offered = f"max_over_time({series.of('vorqd_model_free', model=entry.model)}[{within}])"
            cases.append(
                f"{offered} < {entry.may_hold}\n"
                f"and ignoring (model) (\n"
                f"  {offered} < ignoring (model) min_over_time({series.free}[{within}])\n"
                f"  or min_over_time({series.granted}[{within}]) >= {all_may_hold}\n"
                f")\n"
                f"and ignoring (model) {series.scraped(seconds)}\n"
                f"unless ignoring (model) {series.was_down(seconds)}\n"
                f"unless {changed(self._answers(entry), seconds)}\n"
                f"unless ignoring (model, reason) {changed(series.failed, seconds)}"
            )
        return Alert(
            "VorqdModelStalled",
            "critical",
            cases,
            "One model holds jobs and answers none, for longer than its slowest job takes.",
            "{{ $labels.instance }} holds jobs of {{ $labels.model }}, and none is settling.",
            "That model's backend may hang. Mend it, and then restart vorqd.",
        )

    def _answers(self, entry: ModelEntry) -> str:
        return self._series.of("vorqd_backend_latency_seconds_count", model=entry.model)

    def _retrying(self) -> Alert:
        config, conditions, series = self._config, self._conditions, self._series
        cases, fewest = [], []
        for entry in self._entries:
            if not thresholds.retries_can_cost(entry, config, conditions):
                continue
            retries = series.of("vorqd_backend_retries_total", model=entry.model)
            errors = thresholds.errors_in_a_row(entry, config, conditions)
            fewest.append(errors)
            for seconds in RETRY_SPANS:
                case = (
                    f"{gain(retries, seconds)} >= {errors}\n"
                    f"and ignoring (model) {series.scraped(seconds)}\n"
                    f"unless {changed(self._answers(entry), seconds)}"
                )
                if not config.queues(entry):  # Jobs that fail this soon fail for free.
                    case += f"\nunless ignoring (model, reason) {changed(series.failed, seconds)}"
                cases.append(case)
        return Alert(
            "VorqdRetriesOutlastGrace",
            "critical",
            cases,
            f"A model has had {min(fewest, default=0)} retries, and no answer, in a few minutes.",
            "{{ $labels.model }} on {{ $labels.instance }} keeps retrying, and gets no answer.",
            f"These jobs will fail after their {FAIL_GRACE} s grace window, at {-PENALTY} "
            "reputation each. Mend the backend now. If that takes more than a few minutes, kill "
            "vorqd, and start it once the backend answers: it takes its jobs up again.",
        )

    def _backlog(self) -> Alert:
        queues = [entry for entry in self._entries if self._config.queues(entry)]
        return Alert(
            "VorqdBacklogTooLong",
            "critical",
            list(self._backlog_cases(queues)) if queues else [],
            "At the present rate, the jobs held cannot all finish within their SLA.",
            "{{ $labels.instance }} holds more jobs than it can finish in time.",
            "Speed the backend up, or give it more slots and restart vorqd with a higher "
            "`concurrency`. Lower `capacity`, so that it claims fewer.",
        )

    def _backlog_cases(self, queues: list[ModelEntry]) -> Iterator[str]:
        """Jobs run in the order of their claims, so those not claimed lately are the old ones."""
        config, conditions, series = self._config, self._conditions, self._series
        sla = max(sla for entry in queues for sla in entry.sla_seconds)
        windows = [thresholds.pacing_windows(entry, config, conditions) for entry in queues]
        rounds = [8 * conditions.slot_time(config, entry) for entry in queues]
        paced = [2 * length for each in windows for length in each]
        over = 60 * ceil(min(sla / 3, max([FAIL_GRACE, *rounds, *paced])) / 60)
        # Jobs end in waves, and the count may have just missed one.
        wave = self._running + max((n for each in windows for n in each.values()), default=0)
        rate = f"{OPTIMISM} * (increase({series.settled}[{span(over)}]) + {wave}) / {over}"
        for age in (0, sla // 4, sla // 2, 3 * sla // 4):
            old = f"{series.held} - increase({series.claimed}[{span(age)}])" if age else series.held
            yield (
                f"{old}\n"
                f"  > {self._running} + {sla - age} * {rate}\n"
                f"and {series.least_held(over)} > {self._running}\n"
                f"and {series.scraped(max(over, age))}\n"
                f"unless {series.was_down(over)}"
            )

    def _down_with_jobs(self) -> Alert:
        config, series = self._config, self._series
        within = span(min(self._longest_sla, DAY) + HOUR)
        held = (
            f"last_over_time({series.granted}[{within}]) - last_over_time({series.free}[{within}])"
        )
        # A daemon that is draining has no asks. Its last jobs end, and it exits, between scrapes.
        in_a_minute = 60 * sum(self._conditions.full_pace(config, each) for each in self._entries)
        last_few = max(1, min(ceil(in_a_minute), self._running - 1))
        drained = f"{held} <= {last_few} and last_over_time({series.asks}[{within}]) == 0"
        lasts = self._down_for()
        return Alert(
            "VorqdDownWithJobs",
            "critical",
            [
                f"{held} > 0\nand {series.up} == 0\nunless ({drained})",
                # Service discovery may drop a dead daemon's target, and its `up` with it.
                f"{held} > 0\nunless on (job) {series.granted}\nunless ({drained})",
            ],
            f"The daemon has been down for {spoken(lasts)}, and held jobs when it was last seen.",
            "{{ $labels.instance }} is down, and held {{ $value }} jobs.",
            "Start vorqd now. It takes up every job whose SLA has not run out.",
            lasts,
        )

    def _down_for(self) -> int:
        shortest = min(entry.shortest_sla for entry in self._entries)
        return min(DOWN_FOR, 30 * ceil(shortest / 180))

    def _dropped(self) -> Alert:
        series, within = self._series, "15m"
        dropped = series.of("vorqd_jobs_failed_total", f'reason=~"{NO_FAIL_SENT}"')
        # A series with fewer samples than the rest of its page has only just appeared.
        is_new = (
            f"count_over_time({dropped}[{within}])\n"
            f"  < ignoring (reason) group_left () count_over_time({series.claimed}[{within}])\n"
            f"and {dropped}"
        )
        return Alert(
            "VorqdJobDropped",
            "critical",
            [f"increase({dropped}[{within}]) > 0", is_new],
            "A job was dropped, and no fail was sent for it.",
            "{{ $labels.instance }} dropped a job ({{ $labels.reason }}), and sent no fail.",
            f"The chain still counts it as yours, and its reclaim costs {-PENALTY} reputation. "
            "Restart vorqd now, which takes the job up again if there is time. Then read its log.",
        )

    def _down(self) -> Alert:
        up = self._series.up
        return Alert(
            "VorqdDown",
            "warning",
            [f"{up} == 0", f"absent({up})"],
            "Prometheus cannot scrape the daemon, or has no target with this job label.",
            "vorqd cannot be scraped, so its other alerts are blind.",
            "Start vorqd. If it is running, check the scrape config and its job label.",
            self._down_for(),
        )

    def _failing(self) -> Alert:
        series, seconds = self._series, max(600, self.silences()[1])
        return Alert(
            "VorqdJobsFailing",
            "warning",
            [
                f"sum without (reason) {gain(series.failed, seconds)} >= 3\n"
                f"and changes({series.settled}[{span(seconds)}]) == 0\n"
                f"and {series.scraped(seconds)}"
            ],
            f"Three jobs have failed in {spoken(seconds)}, and none has settled.",
            "{{ $labels.instance }} fails its jobs, and settles none.",
            "Look at the backend. Quick fails are free, but they earn nothing.",
        )

    def _grant_falling(self) -> Alert:
        granted = self._series.granted
        return Alert(
            "VorqdGrantFalling",
            "warning",
            [f"0 < {granted} < max_over_time({granted}[1h])"],
            "The grant is lower than it was within the last hour.",
            "The grant of {{ $labels.instance }} has fallen to {{ $value }}.",
            "Unless you lowered `capacity`, you took penalties. `vorq-lab explain` says why.",
        )

    def _asks_withdrawn(self) -> Alert:
        asks = sum(len(entry.slas) for entry in self._entries)
        # The breaker publishes the asks again after each cooldown, so they come and go.
        return Alert(
            "VorqdAsksWithdrawn",
            "warning",
            [f"avg_over_time(({self._series.asks} < bool {asks})[10m:30s]) > 0.5"],
            "Some of its asks have been withdrawn for most of the last 10m.",
            "{{ $labels.instance }} has withdrawn some of its asks.",
            "A health check fails, the breaker has tripped, or the daemon is stopping. A failing "
            "health check does not stop claims, so look at the backend.",
            300,
        )

    def _drift(self) -> Alert:
        """vorqd times a job from its claim, so the times of a model that queues say nothing."""
        config, conditions, series = self._config, self._conditions, self._series
        cases, expected = [], []
        for entry in self._entries:
            if config.queues(entry):
                continue
            backends = conditions.backends_for(entry).values()
            idle = min(backend.mean_for(entry.model, 1) for backend in backends)
            busy = conditions.slot_time(config, entry)
            within = span(60 * ceil(max(1800, 2 * JOBS_IN_A_MEAN * busy) / 60))
            total = series.of("vorqd_backend_latency_seconds_sum", model=entry.model)
            jobs = f"increase({self._answers(entry)}[{within}])"
            mean = f"increase({total}[{within}])\n  / ({jobs} >= {JOBS_IN_A_MEAN})"
            cases += [f"{mean} > {DRIFT * busy:.4g}", f"{mean} < {idle / DRIFT:.4g}"]
            expected.append(f"{job_length(idle / DRIFT)} to {job_length(DRIFT * busy)}")
        return Alert(
            "VorqdJobTimeDrifted",
            "warning",
            cases,
            f"A model's mean job time is outside its range: {', '.join(expected)}.",
            "Jobs of {{ $labels.model }} take {{ $value | humanizeDuration }} on average.",
            "The config and these alerts were sized for another job time. Measure the backend "
            "again, and run `vorq-lab size` and `vorq-lab alerts`.",
            600,
        )
