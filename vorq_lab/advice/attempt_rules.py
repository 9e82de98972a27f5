"""Rules about one model's attempts: its retries, its timeouts and its status reads."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from vorq_lab.advice.diagnostic import Diagnostic, NoteCode, WarningCode
from vorq_lab.advice.policies import (
    Policy,
    Times,
    cut_off,
    fails_fast,
    fails_in_a_hang_after,
    share_cut,
    timeout_in_grace,
    times_at,
    with_policy,
    with_quick_reads,
)
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR, exact, job_length, spoken
from vorq_lab.inputs.deployment import Model
from vorq_lab.rules import FAIL_GRACE, PENALTY
from vorq_lab.words import counted, percent

MOST_CUT = 0.05  # The share of jobs that a timeout may hand back without a warning.
FEW_CUT = 1e-4  # Any timeout cuts some of an endless tail.
READS_MAY_COST = 0.25  # Of a job's time.

_COSTS = f"costs {-PENALTY} reputation"
_GRACE = f"the {FAIL_GRACE} s grace window"


class AttemptRules:
    """They all draw on one list of cures, so that no two of them pull a key different ways."""

    def __init__(self, model: Model) -> None:
        self._model, self._name = model, model.name
        self._entry, self._limits, self._conditions = model.entry, model.limits, model.conditions
        self._apis = {sla: model.entry.api_for(sla) for sla in sorted(model.entry.sla_seconds)}
        self._batched = any(api.kind == "openai-batch" for api in self._apis.values())

    def diagnostics(self) -> Iterator[Diagnostic]:
        if self._model.holds_on_purpose:
            yield from self._too_few_retries()
        else:
            yield from self._too_many_retries()
        yield from self._no_timeout()
        if self._batched and self._limits.retries:
            yield self._curable(
                "batch-retries",
                "retries",
                f"{self._name} has `retries: {self._limits.retries}` on an `openai-batch` backend.",
                "A batch that is sent again is billed twice, and one that has failed is never "
                "retried.",
            )
        by_code: dict[str, Diagnostic] = {}
        for sla in self._apis:
            if job := times_at(self._model, sla):
                for diagnostic in self._against_the_job(sla, job):
                    by_code.setdefault(diagnostic.code, diagnostic)
        yield from by_code.values()

    def _curable(
        self, code: WarningCode | NoteCode, key: str, problem: str, cost: str, size: float = 0
    ) -> Diagnostic:
        caveat = ""
        bounded = [sla for sla, api in self._apis.items() if api.kind in ("plain", "polled")]
        if not self._model.backends and any(cut_off(self._entry, sla) == inf for sla in bounded):
            longest = timeout_in_grace(self._conditions)
            caveat = f"If a job can take over {longest} s, give its time and check again."
        return Diagnostic(code, problem, cost, "", self._name, key, self._cures, caveat, size)

    def _cures(self) -> Iterator[Config]:
        model = with_quick_reads(self._model)
        policies: tuple[Policy, ...] = ("kept", "patient")
        if not model.holds_on_purpose:
            policies = ("quick", "lasting")
            if self._is_long and self._has_no_timeout:  # Any shorter one would lose job after job.
                yield with_policy("lasting", model).in_config
            for retries in range(min(self._limits.retries, 8), -1, -1):  # As many as still fit.
                yield with_policy("kept", model.with_limits(retries=retries)).in_config
        for policy in policies:
            yield with_policy(policy, model).in_config

    @property
    def _has_no_timeout(self) -> bool:
        return any(cut_off(self._entry, sla) == inf for sla in self._apis)

    @property
    def _is_long(self) -> bool:
        """Whether too many of its jobs outlast the grace window for any timeout to fit in it."""
        jobs = filter(None, (times_at(self._model, sla) for sla in self._apis))
        return any(job.p95 > timeout_in_grace(self._conditions) for job in jobs)

    def _too_many_retries(self) -> Iterator[Diagnostic]:
        limits, is_late = self._limits, self._conditions.fail_is_late
        total = fails_in_a_hang_after(self._entry)
        attempt = (total - limits.total_backoff) / (limits.retries + 1)
        if is_late(limits.total_backoff):
            yield self._curable(
                "backoff",
                "retries",
                f"{self._name}: `retries: {limits.retries}` backs off for "
                f"{limits.total_backoff:,.0f} s in all, and a fail is free for only "
                f"{FAIL_GRACE} s.",
                f"In a long outage each job {_COSTS}.",
                limits.total_backoff,
            )
        elif not is_late(total) or self._is_long:
            return
        elif limits.retries:
            found = self._curable(
                "attempts",
                "retries",
                f"{self._name}: {limits.retries + 1} attempts of {attempt:,.0f} s and their "
                f"back-off take {total:,.0f} s, and a fail is free for only {FAIL_GRACE} s.",
                f"When the backend hangs, each job {_COSTS}.",
                total,
            )
            cure = "Give its job time, to learn whether shorter attempts would fit."
            yield replace(found, cure=cure, proposals=self._cures_in_grace)
        elif total <= FAIL_GRACE:
            found = self._curable(
                "attempts",
                self._timeout_key(min(self._apis)),
                f"{self._name}: a fail that is sent after {total:,.0f} s lands in a later block, "
                f"past {_GRACE}.",
                f"When the backend hangs, each job {_COSTS}.",
                total,
            )
            yield replace(found, proposals=self._cures_in_grace)

    def _cures_in_grace(self) -> Iterator[Config]:
        """Fewer retries help only if the fail is then free. If not, it only comes more often."""
        for config in self._cures():
            if not self._conditions.fail_is_late(fails_in_a_hang_after(config.entries[self._name])):
                yield config

    def _too_few_retries(self) -> Iterator[Diagnostic]:
        lasts = self._limits.total_backoff
        if fails_fast(self._model) and not self._batched:
            gives_up = f"after {spoken(lasts)} of errors" if lasts else "at its first error"
            found = self._curable(
                "fails-fast",
                "retries",
                f"{self._name} holds jobs for later, but gives each up {gives_up}.",
                f"A held job is past its grace already, so that {_COSTS}, and an outage goes "
                "through the whole queue. Waiting costs nothing while the SLA lasts.",
                -lasts,
            )
            cure = "Raise `retries` until they outlast an outage, and leave the windows room."
            yield replace(found, cure=cure)

    def _no_timeout(self) -> Iterator[Diagnostic]:
        endless = {
            api.kind: sla for sla, api in self._apis.items() if cut_off(self._entry, sla) == inf
        }
        for kind, sla in endless.items():
            if kind.startswith("openai"):
                yield Diagnostic(
                    "polled-hang",
                    f"{self._name}: nothing ends a hung `{kind}` job before its deadline.",
                    f"`timeout_s` bounds only each read of its status, so each hung job {_COSTS}.",
                    "Hold few at once, or write a raw mapping, which has "
                    "`response.poll.timeout_s`.",
                    self._name,
                )
            else:
                found = self._curable(
                    "no-timeout",
                    self._timeout_key(sla),
                    f"{self._name} has no `{self._timeout_key(sla)}`.",
                    "A hung backend holds every slot until the deadline, and each job then "
                    f"{_COSTS}.",
                )
                yield replace(found, cure="Set it above your slowest job.")

    def _against_the_job(self, sla: int, job: Times) -> Iterator[Diagnostic]:
        name, api, mean = self._name, self._apis[sla], job_length(job.mean)
        if job.mean >= sla - self._model.config.safety_margin_s > 0:
            yield Diagnostic(
                "longer-than-sla",
                f"{name}: a job takes {mean}, which is longer than its {exact(sla)} SLA allows.",
                f"Such a job cannot settle, and {_COSTS}.",
                "Quote a longer SLA, or use a faster backend.",
                name,
                "slas",
            )
        elif job.mean > FAIL_GRACE:
            yield Diagnostic(
                "long-jobs",
                f"{name}: a job takes {mean}, which is longer than {_GRACE}.",
                f"One that fails near its end {_COSTS}, whatever is set.",
                "Hold no more of them than your reputation can pay for.",
                name,
            )
        yield from self._cut_jobs(sla, job)
        if api.polled and api.interval(sla) > max(2, 2 * READS_MAY_COST * job.mean):
            key = "interval_s" if api.interval_s else "max_polls"
            yield Diagnostic(
                "slow-reads",
                f"{name}: a job's status is read only every {job_length(api.interval(sla))}.",
                f"A {mean} job keeps its slot until the next read.",
                "Read it more often.",
                name,
                f"response.poll.{key}" if api.kind == "polled" else key,
                lambda: [with_quick_reads(self._model).in_config, *self._cures()],
            )

    def _cut_jobs(self, sla: int, job: Times) -> Iterator[Diagnostic]:
        share, wait = share_cut(self._model, sla), cut_off(self._entry, sla)
        if share < FEW_CUT:
            return
        key = self._timeout_key(sla)
        ends = f"{self._name}: `{key}` ends an attempt after {job_length(wait)}"
        found = self._curable(
            "short-timeout",
            key,
            f"{ends}, which is shorter than {'a job' if wait < job.mean else 'your slower jobs'}.",
            f"At full load, a job takes {job_length(job.mean)} on average. It then cuts off "
            f"{percent(share)} of them, and each is lost with its work.",
            share,
        )
        found = replace(found, cure=f"Raise it above {job.slowest:,.0f} s.")
        if share > MOST_CUT:
            yield found
        fails_after = (self._limits.retries + 1) * wait + self._limits.total_backoff
        if self._model.holds_on_purpose or self._conditions.fail_is_late(fails_after):
            hourly = share * self._model.pace * HOUR
            often = counted(round(hourly), "penalty") if hourly >= 1 else f"{hourly:.1g} penalties"
            yield replace(
                found,
                code="late-timeout",
                problem=f"{ends}. That cuts off {percent(share)} of healthy jobs, and they fail "
                f"after {_GRACE}.",
                cost=f"Each {_COSTS}: about {often} in a busy hour of a normal day.",
            )

    def _timeout_key(self, sla: int) -> str:
        return "response.poll.timeout_s" if self._apis[sla].kind == "polled" else "timeout_s"
