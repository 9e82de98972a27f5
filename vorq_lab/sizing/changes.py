"""How an advised config differs from the reader's file."""

from dataclasses import asdict
from typing import NamedTuple

from vorq_lab.advice.edits import api_keys, as_yaml, edits_between
from vorq_lab.advice.file_rules import repeated_keys, stray_keys
from vorq_lab.advice.reasons import reason
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.report.document import Note

MOST_LINES = 5  # Of changes, on the first screen.


class Change(NamedTuple):
    """An edit, or the tidying of a key that vorqd ignores, as the report gives it."""

    model: str | None
    key: str
    old: object
    new: object
    why: str

    @property
    def name(self) -> str:
        return f"{self.model}: {self.key}" if self.model else self.key

    def note(self) -> Note:
        return Note("info", f"{self.model}: {self}." if self.model else f"{self}.", self.why)

    def __str__(self) -> str:
        if self.old == "set":
            return f"{self.key} deleted"
        return f"{self.key} {as_yaml(self.old)} → {as_yaml(self.new)}"


def changes_to(file: ConfigFile, advised: Deployment) -> list[Change]:
    changes = [
        Change(edit.model, edit.name, edit.old, edit.new, reason(edit, advised))
        for edit in edits_between(file.config, advised.config)
    ]
    for stray in stray_keys(file):
        why = "vorqd ignores this key, so it is deleted."
        changes.append(Change(None, stray.name, "set", None, why))
    for each in repeated_keys(file):
        why = f"{each.problem} The copy has it once."
        changes.append(Change(None, f"line {each.line and each.line.number}", "set", None, why))
    return changes


def in_a_few_lines(changes: list[Change]) -> str:
    by_model: dict[str, list[str]] = {}
    for change in changes:
        by_model.setdefault(change.model or "", []).append(str(change))
    lines = [
        f"{model}: {', '.join(keys)}" if model else ", ".join(keys)
        for model, keys in by_model.items()
    ]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES - 1 :] = [f"and changes to {len(lines) - MOST_LINES + 1} more models"]
    return "\n".join(f"• {line}" for line in lines)


def config_json(config: Config) -> Json:
    return {
        "capacity": config.capacity,
        "poll_interval_s": config.poll_interval_s,
        "models": {model: _entry_json(entry) for model, entry in config.entries.items()},
    }


def _entry_json(entry: ModelEntry) -> Json:
    keys = {key: value for key, value in asdict(entry.limits).items() if value not in (None, {})}
    keys |= _api_json(entry.api)
    patches = {sla: _api_json(api) for sla, api in entry.sla_apis.items() if _api_json(api)}
    if patches:
        keys["sla_backends"] = patches
    return keys


def _api_json(api: Api) -> Json:
    return {key: value for key, value in api_keys(api).items() if value is not None}
