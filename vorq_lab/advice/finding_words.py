"""Each finding in three sentences: the problem, what it costs, and the cure."""

from dataclasses import asdict, dataclass
from typing import Any

from vorq_lab.advice.findings import WARNINGS
from vorq_lab.advice.stray_keys import Place
from vorq_lab.inputs.remark import Remark
from vorq_lab.inputs.wording import fill
from vorq_lab.report.document import Note
from vorq_lab.rules import FAIL_GRACE, LIVE_AFTER_POLL, PENALTY

_CONSTANTS = {"grace": FAIL_GRACE, "cost": -PENALTY, "live": LIVE_AFTER_POLL}
_SENTENCES = {
    "misspelt": ("`{key}` is not a key.", "vorqd ignores it{result}.", "{cure}"),
    "misplaced": ("`{key}` is in the wrong place.", "vorqd ignores it{result}.", "{cure}"),
    "repeated-key": (
        "{name} is written twice, on lines {first} and {last}.",
        "The second wins, and vorqd says nothing.",
        "Delete one of them.",
    ),
    "listed-twice": (
        "{model} is listed {often}.",
        "Only the last entry's limits apply, yet each counts towards an unset `capacity`.",
        "Merge them into one entry, with all its SLAs under `slas`.",
    ),
    "poll-interval": (
        "`poll_interval_s` is {interval:g}.",
        "The coordinator counts you as live for only {live} s after a poll, so you lose designated "
        "work, and a freed slot stays empty until the next poll.",
        "Set it to 5, or leave it out.",
    ),
    "backoff": (
        "{model}: `retries: {retries}` backs off for {total:,.0f} s in all, past the {grace} s "
        "grace window.",
        "In a long outage each job costs {cost} reputation, where a quick fail is free.",
        "Set `retries` to {fit} or fewer, or lower `retry_backoff_s`.",
    ),
    "attempts": (
        "{model}: {attempts} attempts of {each:,.0f} s and their back-off take {total:,.0f} "
        "s, past "
        "the {grace} s grace window.",
        "When the backend hangs, each job costs {cost} reputation, where a quick fail is free.",
        "Lower `retries`, the timeout or `retry_backoff_s`, until they all fit in {grace} s.",
    ),
    "no-timeout": (
        "{model} has no `{key}`.",
        "A hung backend holds every slot until the deadline, and each job then costs {cost}.",
        "Set it above your slowest job, and under {grace} if you can.",
    ),
    "batch-retries": (
        "{model} has `retries: {retries}` on an `openai-batch` backend.",
        "A batch that is sent again is billed twice, and one that has failed is never retried.",
        "Set `retries` to 0.",
    ),
    "short-timeout": (
        "{model}: `{key}` ends an attempt after {timeout:spoken}, which is shorter than {which}.",
        "A job takes {mean:spoken} on average. Each that is cut off is lost, with its work.",
        "Raise it above {slow:,.0f} s.",
    ),
    "slow-reads": (
        "{model}: a job's status is read only every {interval:spoken}.",
        "A {mean:spoken} job keeps its slot until the next read.",
        "Set `{key}` to {value}.",
    ),
    "longer-than-sla": (
        "{model}: a job takes {mean:spoken}, which is longer than its {sla:exact} SLA allows.",
        "Such a job cannot settle, and costs {cost} reputation.",
        "Quote a longer SLA, or use a faster backend.",
    ),
    "holding": (
        "{model}: the {sla:exact} `rate_limit` window is as long as its shortest SLA, which "
        "switches on holding. It may hold {held} jobs, and run {runs}.",
        "Held jobs use up their {grace} s grace window while they wait, so an outage can "
        "cost {cost} for each.",
        "If you meant only a quota, write the window as `{longer:exact}`.",
    ),
    "budget": (
        "{model}: the hold budget of {budget} is above the {can} jobs that the backend can finish "
        "in {sla:exact}, {at_once} at a time at {mean:spoken} each.",
        "Whatever you hold beyond that runs out of time, at {cost} reputation a job.{hidden}",
        "If you mean to hold jobs, lower the {sla:exact} count to {lower} or less.",
    ),
    "too-many": (
        "{models:list}: the config runs up to {load:,} jobs on a backend that sustains {slots:,}.",
        "No more get done, and each then takes {mean:spoken}.",
        "Lower `concurrency` to {slots:,} in all.",
    ),
    "quota": (
        "{models:list}: the config can start {starts:,} jobs in {window:exact}, and the vendor "
        "allows {quota:,}.",
        "It answers the rest with 429, which loses jobs and trips the breaker.",
        "Add that window to `rate_limit`.",
    ),
    "margin": (
        "{model}: the {sla:exact} SLA is within `safety_margin_s`, which is {margin:g}.",
        "Each job is past its deadline when it is claimed, so none can settle.",
        "Lower `safety_margin_s`, or drop that SLA.",
    ),
    "restart-forgets": (
        "{model}: vorqd forgets its windows when it restarts.",
        "It may then start {count:,} more jobs in the same {window:exact}. If that window is a "
        "vendor's quota, a restart exceeds the quota.",
        "Restart when little of the window is used, or leave room in its count.",
    ),
    "polled-hang": (
        "{model}: nothing ends a hung `{preset}` job before its deadline.",
        "`timeout_s` bounds only each read of its status, so each hung job costs {cost}.",
        "Hold few at once, or write a raw mapping, which has `response.poll.timeout_s`.",
    ),
    "long-jobs": (
        "{model}: a job takes {mean:spoken}, which is longer than the {grace} s grace window.",
        "One that fails near its end costs {cost} reputation, whatever is set.",
        "Hold no more of them than your reputation can pay for.",
    ),
    "failures": (
        "The metrics count {failed:of failed job} beside {settled:,} settled: {reasons:list}.",
        "Each that failed more than {grace} s after its claim cost {cost} reputation.",
        "`vorq-lab explain` finds the cause in the daemon's log.",
    ),
    "lost-grant": (
        "The metrics show a grant of {after}{history}.",
        "The grant follows reputation, and only penalties or curation lower that.",
        "Each clean settle earns 5 reputation back.",
    ),
}


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    model: str | None
    problem: str
    cost: str
    cure: str

    @classmethod
    def of(cls, remark: Remark) -> "Finding":
        facts = _CONSTANTS | remark.facts | _derived(remark.kind, remark.facts)
        problem, cost, cure = (fill(sentence, facts) for sentence in _SENTENCES[remark.kind])
        severity = "warning" if remark.kind in WARNINGS else "note"
        return cls(remark.kind, severity, remark.facts.get("model"), problem, cost, cure)

    def __str__(self) -> str:
        return f"[{self.code}] {self.problem} {self.cost} {self.cure}"

    @property
    def warns(self) -> bool:
        return self.code in WARNINGS

    def note(self) -> Note:
        tone: Any = "warn" if self.warns else "info"
        return Note(tone, self.problem, f"{self.cost} {self.cure} [{self.code}]")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def dotted(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)[1:]


def _derived(kind: str, facts: dict[str, Any]) -> dict[str, Any]:
    match kind:
        case "misspelt" | "misplaced":
            return {"key": dotted(facts["place"])} | _stray(kind, facts)
        case "repeated-key":
            return {"name": f"`{facts['key']}`" if facts["key"] else "A key"}
        case "listed-twice":
            return {"often": "twice" if facts["times"] == 2 else f"{facts['times']} times"}
        case "short-timeout":
            return {"which": "a job" if facts["timeout"] < facts["mean"] else "your slower jobs"}
        case "holding":
            return {"longer": facts["sla"] + 60}
        case "budget":
            most, can = facts["allowance"], facts["can"]
            hidden = f" For now your grant prevents that, since it cannot exceed {most}."
            return {"lower": max(1, can * 9 // 10), "hidden": hidden * (most <= can)}
        case "failures":
            reasons = [f"{count:,} `{reason}`" for reason, count in facts["failures"].items()]
            return {"failed": sum(facts["failures"].values()), "reasons": reasons}
        case "lost-grant":
            fell = facts["after"] < facts["before"]
            return {"history": f", down from {facts['before']}" if fell else f" of {facts['full']}"}
    return {}


def _stray(kind: str, facts: dict[str, Any]) -> dict[str, str]:
    meant, default = facts["meant"], facts["default"]
    if facts["already_set"]:
        return {"result": f", and uses the `{meant}` that is also set", "cure": "Delete it."}
    home = "provider" if facts["in_provider"] else "the model's backend block"
    return {
        "result": f", and runs with the default of {default}"
        if default
        else f", and runs with no `{meant}`",
        "cure": f"Write `{meant}`." if kind == "misspelt" else f"Put `{meant}` under {home}.",
    }
