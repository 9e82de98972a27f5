"""Rules about one model's attempts: its retries, its timeouts and its status reads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from math import inf

from vorq_lab.advice.finding import Finding
from vorq_lab.advice.policies import (
    TIMEOUT_IN_GRACE,
    Policy,
    Times,
    cut_off,
    fails_fast,
    share_cut,
    times_at,
    with_policy,
    with_quick_reads,
)
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import HOUR, exact, job_length, spoken
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import FAIL_GRACE, PENALTY
from vorq_lab.words import counted, percent

MOST_CUT = 0.05  # The share of jobs that a timeout may hand back without a warning.
FEW_CUT = 1e-4  # Any timeout cuts some of an endless tail.
READS_MAY_COST = 0.25  # Of a job's time.

_COSTS = f"costs {-PENALTY} reputation"
_GRACE = f"the {FAIL_GRACE} s grace window"


class AttemptRules:
    """They all draw on one list of cures, so that no two of them pull a key different ways."""

    def __init__(self, entry: ModelEntry, config: Config, conditions: Conditions) -> None:
        self._entry, self._config, self._conditions = entry, config, conditions
        self._model, self._limits = entry.model, entry.limits
        self._holds = conditions.holds_on_purpose(config, entry)
        self._batched = any(entry.api_for(sla).kind == "openai-batch" for sla in entry.sla_seconds)

    def findings(self) -> Iterator[Finding]:
        yield from self._too_few_retries() if self._holds else self._too_many_retries()
        yield from self._no_timeout()
        if self._batched and self._limits.retries:
            yield Finding(
                "batch-retries",
                f"{self._model} has `retries: {self._limits.retries}` on an `openai-batch` "
                "backend.",
                "A batch that is sent again is billed twice, and one that has failed is never "
                "retried.",
                model=self._model,
                mended=self._mended,
            )
        by_code: dict[str, Finding] = {}
        for sla in sorted(self._entry.sla_seconds):
            if job := times_at(self._entry, sla, self._config, self._conditions):
                for finding in self._against_the_job(sla, job):
                    by_code.setdefault(finding.code, finding)
        yield from by_code.values()

    @cached_property
    def _mended(self) -> list[Config]:
        model, conditions = self._model, self._conditions
        config = with_quick_reads(model, self._config, conditions)
        if self._holds:
            policies: tuple[Policy, ...] = ("kept", "patient")
            return [with_policy(policy, model, config, conditions) for policy in policies]
        # The most retries that still fit come first.
        fewer = range(min(self._limits.retries, 8), -1, -1)
        kept = [config.with_limits(model, retries=retries) for retries in fewer]
        return [
            *(with_policy("kept", model, each, conditions) for each in kept),
            with_policy("quick", model, config, conditions),
            with_policy("roomy", model, config, conditions),
        ]

    def _too_many_retries(self) -> Iterator[Finding]:
        limits = self._limits
        waits = [cut_off(self._entry, sla) for sla in self._entry.sla_seconds]
        longest = max((wait for wait in waits if wait < inf), default=0)
        total = (limits.retries + 1) * longest + limits.total_backoff
        if limits.total_backoff > FAIL_GRACE:
            yield Finding(
                "backoff",
                f"{self._model}: `retries: {limits.retries}` backs off for "
                f"{limits.total_backoff:,.0f} s in all, past {_GRACE}.",
                f"In a long outage each job {_COSTS}, where a quick fail is free.",
                model=self._model,
                mended=self._mended,
                caveat=self._caveat,
                size=limits.total_backoff,
            )
        elif limits.retries and total > FAIL_GRACE:
            yield Finding(
                "attempts",
                f"{self._model}: {limits.retries + 1} attempts of {longest:,.0f} s and their "
                f"back-off take {total:,.0f} s, past {_GRACE}.",
                f"When the backend hangs, each job {_COSTS}, where a quick fail is free.",
                model=self._model,
                mended=self._mended,
                caveat=self._caveat,
                size=total,
            )

    def _too_few_retries(self) -> Iterator[Finding]:
        lasts = self._limits.total_backoff
        if fails_fast(self._entry, self._config, self._conditions) and not self._batched:
            gives_up = f"after {spoken(lasts)} of errors" if lasts else "at its first error"
            yield Finding(
                "fails-fast",
                f"{self._model} holds jobs for later, but gives each up {gives_up}.",
                f"A held job is past its grace already, so that {_COSTS}, and an outage goes "
                "through the whole queue. Waiting costs nothing while the SLA lasts.",
                "Raise `retries` until they outlast an outage, and leave room for them in the "
                "windows.",
                model=self._model,
                mended=self._mended,
                caveat=self._caveat,
                size=-lasts,
            )

    def _no_timeout(self) -> Iterator[Finding]:
        entry = self._entry
        endless = [sla for sla in entry.sla_seconds if cut_off(entry, sla) == inf]
        for kind in dict.fromkeys(entry.api_for(sla).kind for sla in endless):
            if kind.startswith("openai"):
                yield Finding(
                    "polled-hang",
                    f"{self._model}: nothing ends a hung `{kind}` job before its deadline.",
                    f"`timeout_s` bounds only each read of its status, so each hung job {_COSTS}.",
                    "Hold few at once, or write a raw mapping, which has "
                    "`response.poll.timeout_s`.",
                    model=self._model,
                )
            else:
                yield Finding(
                    "no-timeout",
                    f"{self._model} has no `{_timeout_key(kind)}`.",
                    "A hung backend holds every slot until the deadline, and each job then "
                    f"{_COSTS}.",
                    "Set it above your slowest job.",
                    model=self._model,
                    mended=self._mended,
                    caveat=self._caveat,
                )

    @cached_property
    def _caveat(self) -> str:
        entry = self._entry
        unknown = not self._conditions.backends_for(entry)
        apis = {sla: entry.api_for(sla) for sla in entry.sla_seconds}
        bounded = [sla for sla, api in apis.items() if api.kind in ("plain", "polled")]
        if unknown and any(cut_off(entry, sla) == inf for sla in bounded):
            return f"If a job can take over {TIMEOUT_IN_GRACE} s, give its time and check again."
        return ""

    def _against_the_job(self, sla: int, job: Times) -> Iterator[Finding]:
        model, api, mean = self._model, self._entry.api_for(sla), job_length(job.mean)
        if job.mean >= sla - self._config.safety_margin_s > 0:
            yield Finding(
                "longer-than-sla",
                f"{model}: a job takes {mean}, which is longer than its {exact(sla)} SLA allows.",
                f"Such a job cannot settle, and {_COSTS}.",
                "Quote a longer SLA, or use a faster backend.",
                model=model,
            )
        elif job.mean > FAIL_GRACE:
            yield Finding(
                "long-jobs",
                f"{model}: a job takes {mean}, which is longer than {_GRACE}.",
                f"One that fails near its end {_COSTS}, whatever is set.",
                "Hold no more of them than your reputation can pay for.",
                model=model,
            )
        yield from self._cut_jobs(sla, job)
        if api.polled and api.interval(sla) > max(2, 2 * READS_MAY_COST * job.mean):
            yield Finding(
                "slow-reads",
                f"{model}: a job's status is read only every {job_length(api.interval(sla))}.",
                f"A {mean} job keeps its slot until the next read.",
                model=model,
                mended=[with_quick_reads(model, self._config, self._conditions), *self._mended],
            )

    def _cut_jobs(self, sla: int, job: Times) -> Iterator[Finding]:
        entry, config, conditions = self._entry, self._config, self._conditions
        share = share_cut(entry, sla, config, conditions)
        if share < FEW_CUT:
            return
        wait = cut_off(entry, sla)
        ends = f"{self._model}: `{_timeout_key(entry.api_for(sla).kind)}` ends an attempt after"
        finding = Finding(
            "short-timeout",
            f"{ends} {job_length(wait)}, which is shorter than "
            f"{'a job' if wait < job.mean else 'your slower jobs'}.",
            f"A job takes {job_length(job.mean)} on average. It cuts off {percent(share)} of them, "
            "and each is lost with its work.",
            f"Raise it above {job.slowest:,.0f} s.",
            model=self._model,
            mended=self._mended,
            size=share,
        )
        if share > MOST_CUT:
            yield finding
        fails_after = (self._limits.retries + 1) * wait + self._limits.total_backoff
        if self._holds or fails_after > FAIL_GRACE:
            hourly = share * conditions.pace(config, entry) * HOUR
            often = counted(round(hourly), "penalty") if hourly >= 1 else f"{hourly:.1g} penalties"
            yield replace(
                finding,
                code="late-timeout",
                problem=f"{ends} {job_length(wait)}. That cuts off {percent(share)} of healthy "
                f"jobs, and they fail after {_GRACE}.",
                cost=f"Each {_COSTS}: about {often} in a busy hour of a normal day.",
            )


def _timeout_key(kind: str) -> str:
    return "response.poll.timeout_s" if kind == "polled" else "timeout_s"
