"""Rules that need more than the limits: the file as it was written, or its /metrics pages."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import yaml

from vorq_lab import files
from vorq_lab.advice.edits import Edit, as_yaml, edited, instruction
from vorq_lab.advice.finding import Finding
from vorq_lab.advice.findings import cures, findings
from vorq_lab.advice.policies import times_at
from vorq_lab.daemon.config import LIMITS, Config, Limits, window_seconds
from vorq_lab.daemon.loader import resolved
from vorq_lab.durations import spoken
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.metrics_pages import Reading
from vorq_lab.rules import FAIL_GRACE, PENALTY, SETTLE_REWARD
from vorq_lab.words import counted

Place = tuple[str | int, ...]  # The keys and indexes that lead to a value in a config.

PROVIDER_KEYS = ("capacity", "poll_interval_s", "safety_margin_s")

_KEYS = (*LIMITS, *PROVIDER_KEYS)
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
_STRUCTURE = ("provider", "models", "model", "slas", "backend", "sla_backends", "stream", "preset")


@dataclass(frozen=True)
class StrayKey:
    """A limit that vorqd passes over, because it is misspelt or in the wrong place."""

    place: Place
    meant: str
    value: Any
    model: str | None
    misspelt: bool
    already_set: bool

    @property
    def name(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place)
        return "".join(steps).removeprefix(".")


@dataclass(frozen=True)
class RepeatedKey:
    name: str | None  # None if it could be a secret.
    first_line: int
    last_line: int


def all_findings(file: ConfigFile, conditions: Conditions, pages: Reading | None) -> list[Finding]:
    found = [_stray(key, file.config, conditions) for key in stray_keys(file)]
    found += map(_repeated, repeated_keys(file))
    found += health_paths(file)
    found += findings(file.config, conditions)
    if pages:
        found += _of_pages(pages, file.config, conditions)
    return found


def stray_keys(file: ConfigFile) -> Iterator[StrayKey]:
    provider = file.document["provider"]
    for place, block, model, backend in _blocks(file):
        for key, value in block.items():
            meant = _meant(key)
            if not meant:
                continue
            home = provider if meant in PROVIDER_KEYS else backend
            if key == meant and block is home:
                continue
            # An anchor's home is any spare key at the top, so a mapping there may be innocent.
            if key != meant and not place and isinstance(value, dict):
                continue
            owner = None if home is provider else model
            yield StrayKey((*place, key), meant, value, owner, block is home, meant in (home or ()))


def _blocks(file: ConfigFile) -> Iterator[tuple[Place, dict[Any, Any], str | None, Any]]:
    """Yield each block with its place, and the model and backend block that it belongs to."""
    document = file.document
    yield (), document, None, None
    yield ("provider",), document["provider"], None, None
    for i, (item, entry) in enumerate(zip(document["models"], file.config.models, strict=True)):
        backend = item["backend"]
        blocks: dict[Place, Any] = {(): item, ("backend",): backend}
        blocks |= {("slas", sla): rates for sla, rates in item["slas"].items()}
        blocks |= {("backend", key): backend.get(key) for key in ("params", "request")}
        for place, block in blocks.items():
            if isinstance(block, dict):
                yield ("models", i, *place), block, entry.model, backend


def _meant(key: object) -> str | None:
    """Return the limit that a key looks like. Only such a key is ever repeated in a message."""
    word = str(key).lower().replace("-", "_").replace(" ", "_")
    if word in _REAL_KEYS or len(word) > 30:
        return None
    close = get_close_matches(word, [*_KEYS, *_OTHER_NAMES], n=1, cutoff=0.8)
    return _OTHER_NAMES.get(close[0], close[0]) if close else None


def _stray(key: StrayKey, config: Config, conditions: Conditions) -> Finding:
    default = getattr(Limits(), key.meant, None)
    if key.already_set:
        result = f"uses the `{key.meant}` that is also set"
    elif default:
        result = f"runs with the default of {as_yaml(default)}"
    else:
        result = f"runs with no `{key.meant}`"
    finding = Finding(
        "misspelt" if key.misspelt else "misplaced",
        f"`{key.name}` {'is not a key' if key.misspelt else 'is in the wrong place'}.",
        f"vorqd ignores it, and {result}.",
        "Delete it.",
    )
    if key.already_set:
        return finding
    home = "provider" if key.meant in PROVIDER_KEYS else "the model's backend block"
    cure = f"Write `{key.meant}`" if key.misspelt else f"Put `{key.meant}` under {home}"
    model = None if key.meant in PROVIDER_KEYS else key.model or config.models[0].model
    as_meant = edited(config, [Edit(key.meant, None, key.value, model)])
    if not as_meant:
        return replace(finding, cure=f"{cure}.")
    # Once vorqd reads the key, its value may need other keys to change with it.
    for edits in cures(replace(finding, mended=[as_meant]), config, conditions):
        more = [edit for edit in edits if (edit.key, edit.new) != (key.meant, key.value)]
        more = [edit for edit in more if not (edit.window and key.meant == "rate_limit")]
        if edited(config, edits) == as_meant:
            return replace(finding, cure=f"{cure}.", edits=edits)
        if any(edit.key == key.meant for edit in edits):
            said = instruction(more, name_models=len(config.entries) > 1)
            return replace(finding, cure=f"{cure}, and {said}.", edits=edits)
    return replace(finding, cure=f"Delete it. As `{key.meant}`, its value would bring a warning.")


def repeated_keys(file: ConfigFile) -> Iterator[RepeatedKey]:
    """Of a key that is written twice, YAML keeps the later without a word."""
    for first, last in files.repeated_keys(yaml.compose(file.text, yaml.SafeLoader)):
        name = str(last.value)
        known = name in (*_KEYS, *_STRUCTURE) or window_seconds(name)
        yield RepeatedKey(
            name if known else None, first.start_mark.line + 1, last.start_mark.line + 1
        )


def _repeated(key: RepeatedKey) -> Finding:
    name = f"`{key.name}`" if key.name else "A key"
    return Finding(
        "repeated-key",
        f"{name} is written twice, on lines {key.first_line} and {key.last_line}.",
        "The second wins, and vorqd says nothing.",
        f"Delete the one on line {key.first_line}.",
    )


def health_paths(file: ConfigFile) -> Iterator[Finding]:
    for model in file.config.entries:
        backend = file.item(model)["backend"]
        health, base_url = backend.get("health"), backend.get("base_url")
        if not (backend.get("preset") and isinstance(health, dict) and isinstance(base_url, str)):
            continue
        path = resolved(str(health.get("path", "")), os.environ)
        version = re.search(r"/(v\d)/?$", resolved(base_url, os.environ))
        # The list of models is the one route under a version that suits a health check.
        if version and path and not re.match(r"http|/?models", path):
            shown = path if re.fullmatch(r"/[a-z1_/]{1,24}", path) else "/…"  # It may hold a key.
            yield Finding(
                "health-path",
                f"{model}: vorqd glues the health check's path to the end of `base_url`, so it "
                f"probes `/{version[1]}{shown}`.",
                "Most servers answer that with 404. vorqd then publishes no ask for the model, and "
                "logs nothing.",
                "Write `health.path` as a whole address, starting with http.",
                model=model,
            )


def _of_pages(pages: Reading, config: Config, conditions: Conditions) -> Iterator[Finding]:
    if _is_stalled(pages, config, conditions):
        since = f"for {spoken(pages.apart)}" if pages.apart else "between the two pages"
        yield Finding(
            "stalled",
            f"The daemon holds {counted(pages.held[-1], 'job')}, and none has settled {since}.",
            f"The backend may hang. Each job costs {-PENALTY} reputation when its time runs out.",
            "Look at the backend now. Once it answers, restart vorqd, which starts them again.",
        )
    if pages.failures:
        reasons = ", ".join(f"{count:,} `{reason}`" for reason, count in pages.failures.items())
        failed = counted(sum(pages.failures.values()), "failed job")
        yield Finding(
            "failures",
            f"The metrics count {failed} beside {pages.settled:,} settled: {reasons}.",
            f"Each that failed over {FAIL_GRACE} s after its claim cost {-PENALTY} reputation.",
            "`vorq-lab explain` finds the cause in the daemon's log.",
        )
    full = min(config.capacity, conditions.ceiling)
    if pages.grants and pages.grants[-1] < max(pages.grants[0], full):
        before, after = pages.grants[0], pages.grants[-1]
        history = f", down from {before}" if after < before else f" of {full}"
        yield Finding(
            "lost-grant",
            f"The metrics show a grant of {after}{history}.",
            "The grant follows reputation, and only penalties or curation lower that.",
            f"Each clean settle earns {SETTLE_REWARD} reputation back.",
        )


def _is_stalled(pages: Reading, config: Config, conditions: Conditions) -> bool:
    if len(pages.held) < 2 or pages.restarted or pages.settled or min(pages.held) < 1:
        return False
    # How long a healthy daemon may settle nothing: a long job, or a holder's wait for its window.
    pauses = [float(FAIL_GRACE)]
    for entry in config.entries.values():
        times = (times_at(entry, sla, config, conditions) for sla in entry.sla_seconds)
        pauses += [job.p99 for job in times if job]
        if entry.hold_budget:
            pauses += [length for length in entry.limits.windows if length < entry.shortest_sla]
    return pages.apart is None or pages.apart >= max(pauses)
