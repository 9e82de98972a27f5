"""What vorqd's loader accepts without a word, though it will cost its owner."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import accumulate
from typing import Any, Literal

from vorq_lab.daemon.config import LIMIT_KEYS, Config, Limits, ModelEntry
from vorq_lab.durations import exact, spoken
from vorq_lab.rules import FAIL_GRACE, PENALTY
from vorq_lab.scenario.model import Backend
from vorq_lab.sizing.inputs.config_file import ConfigFile

Code = Literal[
    "misspelt", "misplaced", "listed-twice", "backoff", "no-timeout", "holding", "budget", "margin"
]

_PROVIDER_KEYS = ("capacity", "poll_interval_s", "safety_margin_s")
_KEYS = (*LIMIT_KEYS, *_PROVIDER_KEYS)
# What other tools call these limits, and real keys that merely look like one.
_OTHER_NAMES = {
    "timeout": "timeout_s",
    "retry": "retries",
    "max_retries": "retries",
    "max_concurrency": "concurrency",
    "max_concurrent": "concurrency",
    "backoff_s": "retry_backoff_s",
    "cooldown_s": "trip_cooldown_s",
}
_REAL_KEYS = {"retry_statuses"}
_COST = -PENALTY


@dataclass(frozen=True)
class Hazard:
    code: Code
    problem: str
    cost: str
    cure: str

    def __str__(self) -> str:
        return f"[{self.code}] {self.problem} {self.cost} {self.cure}"


def hazards(file: ConfigFile, backends: Mapping[str, Backend]) -> list[Hazard]:
    """`backends` holds the models whose job time is known."""
    config = file.config
    found = [*_stray_keys(file.document), *_listed_twice(config)]
    for entry in config.entries.values():
        found += _retrying(entry)
        found += _holding(entry, config, backends.get(entry.model))
    return found + [hazard for entry in config.models for hazard in _margin(entry, config)]


def _stray_keys(document: dict[Any, Any]) -> Iterator[Hazard]:
    # An anchor's home is any spare key at the top, so a limit there is only stray if it is bare.
    blocks: list[tuple[str, Any, tuple[str, ...]]] = [
        ("", document, ()),
        ("provider.", document["provider"], _PROVIDER_KEYS),
    ]
    for i, item in enumerate(document["models"]):
        at, backend = f"models[{i}].", item["backend"]
        blocks += [(at, item, ()), (f"{at}backend.", backend, LIMIT_KEYS)]
        blocks += [(f"{at}slas.{sla}.", rates, ()) for sla, rates in item["slas"].items()]
        blocks += [(f"{at}backend.{key}.", backend.get(key), ()) for key in ("params", "request")]
    for at, block, at_home in blocks:
        for key, value in block.items() if isinstance(block, dict) else ():
            meant = _meant(key)
            if (
                meant is None
                or key in at_home
                or (not at and isinstance(value, dict) and key != meant)
            ):
                continue
            home = "provider" if meant in _PROVIDER_KEYS else "the model's backend block"
            cost = f"vorqd ignores it, and runs {_without(meant)}."
            if meant in at_home:
                yield Hazard("misspelt", f"`{at}{key}` is not a key.", cost, f"Write `{meant}`.")
            else:
                problem = f"`{at}{key}` is in the wrong place."
                yield Hazard("misplaced", problem, cost, f"Put `{meant}` under {home}.")


def _meant(key: object) -> str | None:
    """Return the limit that a key looks like. Only such a key is ever repeated in a message."""
    word = str(key).lower().replace("-", "_").replace(" ", "_")
    if word in _REAL_KEYS or len(word) > 30:
        return None
    close = get_close_matches(word, [*_KEYS, *_OTHER_NAMES], n=1, cutoff=0.8)
    return _OTHER_NAMES.get(close[0], close[0]) if close else None


def _without(key: str) -> str:
    if key in _PROVIDER_KEYS:
        return f"as if `{key}` were unset"
    default = getattr(Limits(), key)
    return f"with no `{key}`" if default in (None, {}) else f"with the default of {default}"


def _listed_twice(config: Config) -> Iterator[Hazard]:
    for model, times in Counter(entry.model for entry in config.models).items():
        if times > 1:
            yield Hazard(
                "listed-twice",
                f"{model} is listed {'twice' if times == 2 else f'{times} times'}.",
                "Only the last entry's limits apply, yet each counts towards an unset `capacity`.",
                "Merge them into one entry, with all its SLAs under `slas`.",
            )


def _retrying(entry: ModelEntry) -> Iterator[Hazard]:
    limits = entry.limits
    if limits.total_backoff > FAIL_GRACE:
        waited = accumulate(map(limits.backoff, range(1, min(limits.retries, 10_000) + 1)))
        fit = sum(total < FAIL_GRACE for total in waited)
        yield Hazard(
            "backoff",
            f"{entry.model}: `retries: {limits.retries}` backs off for "
            f"{limits.total_backoff:,.0f} s in all, past the {FAIL_GRACE} s grace window.",
            f"In a long outage each job costs {_COST} reputation, where a quick fail is free.",
            f"Set `retries` to {fit} or fewer, or lower `retry_backoff_s`.",
        )
    if limits.timeout_s is None:
        yield Hazard(
            "no-timeout",
            f"{entry.model} has no `timeout_s`.",
            f"A hung backend holds every slot until the deadline, and each job then costs {_COST}.",
            f"Set it above your slowest job, and under {FAIL_GRACE} if you can.",
        )


def _holding(entry: ModelEntry, config: Config, backend: Backend | None) -> Iterator[Hazard]:
    if not (budget := entry.hold_budget):
        return
    sla, concurrency = exact(entry.shortest_sla), entry.limits.concurrency
    if (held := min(budget, config.capacity)) > (concurrency or 0):
        yield Hazard(
            "holding",
            f"{entry.model}: the {sla} `rate_limit` window is as long as its shortest SLA, which "
            f"switches on holding. It may hold {held} jobs"
            + (f", and run {concurrency}." if concurrency else ", and run them all at once."),
            f"Held jobs spend their grace in the queue, so an outage can cost {_COST} for each.",
            f"If you meant only a quota, write the window as `{exact(entry.shortest_sla + 60)}`.",
        )
    if backend:
        at_once = min(concurrency or held, backend.slots or held)
        can = int(at_once * max(0, entry.shortest_sla - config.safety_margin_s) / backend.mean)
        if budget > can:
            yield Hazard(
                "budget",
                f"{entry.model}: the hold budget of {budget} is above the {can} jobs that the "
                f"backend can finish in {sla}, {at_once} at a time at {spoken(backend.mean)} each.",
                f"Whatever you hold beyond that runs out of time, at {_COST} reputation a job.",
                f"Lower the {sla} count to {max(1, can * 9 // 10)} or less.",
            )


def _margin(entry: ModelEntry, config: Config) -> Iterator[Hazard]:
    if entry.shortest_sla <= config.safety_margin_s:
        yield Hazard(
            "margin",
            f"{entry.model}: the {exact(entry.shortest_sla)} SLA is within `safety_margin_s`, "
            f"which is {config.safety_margin_s:g}.",
            "Each job is past its deadline when it is claimed, so none can settle.",
            "Lower `safety_margin_s`, or drop that SLA.",
        )
