"""Scenarios as YAML files, and one clear message for whatever is wrong with one."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError

from vorq_lab.bundled import SCENARIOS
from vorq_lab.daemon.loader import ConfigError, config_from, load_config
from vorq_lab.durations import exact
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.files import FastLoader, UniqueKeys, load_yaml, read_text
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.checked import Checked, explain
from vorq_lab.scenario.model import FORMAT_VERSION, MAX_PROVIDERS, Scenario
from vorq_lab.scenario.values import Name


class _Loader(UniqueKeys, FastLoader):  # type: ignore[misc]
    pass


def shipped_scenarios() -> list[str]:
    return sorted(path.stem for path in SCENARIOS.glob("*.yaml"))


def load_scenario(name_or_path: str | Path) -> Scenario:
    """Read a scenario file, or one of the shipped scenarios by name."""
    path, shipped = Path(name_or_path), shipped_scenarios()
    if str(name_or_path) in shipped and not path.is_file():
        path = SCENARIOS / f"{name_or_path}.yaml"
    elif not path.exists():
        raise InputError(
            f"{path}: is neither a file nor a shipped scenario ({', '.join(shipped)})."
            + did_you_mean(path, shipped)
        )
    return parse_scenario(read_text(path), source=str(path), folder=path.parent)


def parse_scenario(text: str, *, source: str, folder: Path | None = None) -> Scenario:
    """Read a scenario's text. A `config` may be a path only if there is a `folder` to start at."""
    document = load_yaml(text, source, _Loader)
    if not isinstance(document, dict):
        raise InputError(f"{source}: must be a mapping of {', '.join(Scenario.model_fields)}.")
    if document.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"{source}: version must be {FORMAT_VERSION}, unquoted. "
            "A higher one needs a newer VORQ Lab."
        )
    providers = document.get("providers")
    if isinstance(providers, list):
        if len(providers) > MAX_PROVIDERS:
            raise InputError(f"{source}: providers lists more than the limit of {MAX_PROVIDERS}.")
        document["providers"] = [
            _with_backends(
                _with_config(provider, f"{source}: providers[{i}].config", folder), folder
            )
            for i, provider in enumerate(providers)
        ]
    try:
        scenario = Scenario.model_validate({"name": Path(source).stem} | document, context="file")
    except ValidationError as error:
        problem: str | None = explain(error)
    else:
        problem = _unplayable(scenario)
    if problem:
        raise InputError(f"{source}: {problem}")
    return scenario


def dump_scenario(scenario: Scenario) -> str:
    """Return a scenario as YAML. Configs are written inline, with their capacity keys alone."""
    # Every value is written, so that the file means the same if a default ever changes.
    document = scenario.model_dump(mode="json")
    for key in ("demand", "incidents"):
        for i, part in enumerate(getattr(scenario, key)):
            document[key][i] = {"kind": part.kind} | document[key][i]
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


class BackendFile(Checked):
    version: Literal[1] = 1
    backends: Annotated[dict[Name, Backend], Field(min_length=1)]


def parse_backends(text: str, source: str) -> dict[str, Backend]:
    """Read a backend file's text."""
    document = load_yaml(text, source, _Loader)
    if not isinstance(document, dict):
        raise InputError(f"{source}: must be a mapping of version and backends.")
    backends = document.get("backends")
    for backend in backends.values() if isinstance(backends, dict) else ():
        if isinstance(backend, dict):
            if "job_time" not in backend and "samples" not in backend:
                raise InputError(f"{source}: each backend needs a job_time.")
            if not isinstance(backend.get("job_time"), dict):
                backend.setdefault("slots", None)  # One value is the time at any load.
    try:
        return BackendFile.model_validate(document, context="file").backends
    except ValidationError as error:
        problem = explain(error)
    raise InputError(f"{source}: {problem}")


def _with_backends(provider: Any, folder: Path | None) -> Any:
    name = provider.get("backends") if isinstance(provider, dict) else None
    if folder and isinstance(name, str):
        path = folder / Path(name).expanduser()
        return provider | {"backends": parse_backends(read_text(path), str(path))}
    return provider


def _with_config(provider: Any, where: str, folder: Path | None) -> Any:
    config = provider.get("config") if isinstance(provider, dict) else None
    if isinstance(config, dict):
        try:
            return provider | {"config": config_from({"provider": {}} | config)}
        except ConfigError as error:
            raise InputError(f"{where}.{error}") from None
    if not isinstance(provider, dict) or "config" not in provider:
        return provider
    if folder is None or not isinstance(config, str):
        paths = ", or the path of a vorqd.yaml" if folder else ", since an upload has no folder"
        raise InputError(f"{where} must be a mapping{paths}.")
    try:
        return provider | {"config": load_config(folder / Path(config).expanduser())}
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _unplayable(scenario: Scenario) -> str | None:
    """Catch the slips that would make a run show nothing, without a word."""
    if not scenario.providers:
        return "providers must list at least one provider."
    served: dict[str, set[int]] = {}
    for provider in scenario.providers:
        for entry in provider.config.models:
            served.setdefault(entry.model, set()).update(entry.sla_seconds)
    for i, demand in enumerate(scenario.demand):
        if demand.model not in served:
            return (
                f"demand[{i}].model must be one that a provider serves: {', '.join(served)}."
                + did_you_mean(demand.model, served)
            )
        if demand.sla not in served[demand.model]:
            slas = ", ".join(map(exact, sorted(served[demand.model])))
            return f"demand[{i}].sla must be one at which a provider serves that model: {slas}."
    return None
