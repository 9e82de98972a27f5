"""The project file, vorq-lab.yaml: the options that every command would otherwise be given."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from vorq_lab.errors import InputError, did_you_mean, in_terminal
from vorq_lab.files import Readable, UniqueKeys, Upload, load_yaml, read_text
from vorq_lab.inputs import values
from vorq_lab.inputs.options import EveryOption, Options, declared, read

NAME = "vorq-lab.yaml"
VERSION = 1

_UNSET = ("", "~", "null")
# Two ways to describe a backend. A flag of one kind overrules the file's keys of the other.
_TIMES, _BACKEND = {"job_time", "backend_slots"}, {"backend"}


class _AsTyped(UniqueKeys, yaml.BaseLoader):
    """Every value stays text, as a flag's is. YAML itself would read the key `off` as false."""


@dataclass(frozen=True)
class Project:
    """Options as they were typed. A file is named from `folder`, or else is one of `uploads`."""

    options: Mapping[str, Any] = field(default_factory=dict)
    config: str | None = None
    source: str = NAME
    folder: Path = field(default_factory=Path)
    uploads: Mapping[str, Upload] = field(default_factory=dict)

    @classmethod
    def of(cls, given: "Project | Readable") -> "Project":
        if isinstance(given, Project):
            return given
        folder = Path() if isinstance(given, Upload) else Path(given).parent
        return cls.parse(read_text(given), str(given), folder)

    @classmethod
    def parse(cls, text: str, source: str = NAME, folder: Path | None = None) -> Self:
        document = load_yaml(text, source, _AsTyped) or {"version": str(VERSION)}
        if not isinstance(document, dict):
            raise InputError(f"{source}: must be a mapping of options, such as `job_time: 90s`.")
        keys = {key: value for key, value in document.items() if value not in _UNSET}
        _check_keys(document, source)
        if keys.pop("version", None) != str(VERSION):
            raise InputError(
                f"{source}: needs the line `version: {VERSION}`. A higher one needs a newer "
                "VORQ Lab."
            )
        config = keys.pop("config", None)
        if not isinstance(config, str | None) or "\n" in (config or ""):
            raise InputError(f"{source}: config must be the path of a vorqd.yaml.")
        return cls(keys, config, source, folder or Path())

    def to_yaml(self) -> str:
        document = {"version": VERSION, "config": self.config, **self.options}
        stated = {key: value for key, value in document.items() if value is not None}
        return yaml.safe_dump(stated, sort_keys=False, allow_unicode=True)

    def file(self, name: str) -> Readable:
        return self.uploads.get(name) or self.folder / Path(name).expanduser()

    def read(self, kind: type, models: Collection[str]) -> Options:
        """Parse the options that one function takes, and pass over the rest."""
        given = {}
        for name, opt in declared(kind).items():
            value = self.options.get(name)
            if opt.files:
                value = self._located(value, may_be_a_time=opt.per_model)
            elif opt.about == "job_time" and isinstance(value, Mapping):
                value = {str(self.file(file)): each for file, each in value.items()}
            given[name] = value
        as_keys = in_terminal.set(False)
        try:
            return read(kind, given, models)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from None
        finally:
            in_terminal.reset(as_keys)

    def _located(self, value: Any, *, may_be_a_time: bool) -> Any:
        if isinstance(value, Mapping):
            return {key: self._located(each, may_be_a_time=True) for key, each in value.items()}
        if isinstance(value, list):
            return [self._located(each, may_be_a_time=may_be_a_time) for each in value]
        if not isinstance(value, str):
            return value
        if not may_be_a_time:
            return self.file(value)
        model, equals, name = value.rpartition("=")
        if not equals or values.exists(self.file(value)):
            return self.file(value) if values.is_file(self.file(value)) else value
        return f"{model}={self.file(name)}" if values.is_file(self.file(name)) else value


def _check_keys(document: dict[str, Any], source: str) -> None:
    known = ["version", "config", *declared(EveryOption).keys() - {"project"}]
    if "models" in document:
        raise InputError(f"{source}: is a vorqd.yaml, and not a project file.")
    for key in document.keys() - known:
        hint = did_you_mean(key.replace("-", "_").lstrip("_"), known)
        # A key that resembles no option could be anything, even a secret.
        shown = f"`{key}`" if hint or (key.islower() and key.isidentifier()) else "one of its keys"
        raise InputError(f"{source}: {shown} is not an option.{hint}")


def read_options(kind: type, given: Mapping[str, Any], models: Collection[str] = ()) -> Options:
    """Parse a function's options. What it was not given comes from its `project`, if it has one."""
    options = read(kind, given, models)
    if "project" not in options:
        return options
    project = options["project"] = Project.of(options["project"])
    saved = project.read(kind, models)
    stated = {name for name, value in given.items() if value is not None}
    for name, opt in declared(kind).items():
        if name not in saved or _is_overruled(name, opt.about, stated):
            continue
        value = saved[name]
        if name not in stated:
            options[name] = value
        elif opt.per_model:
            options[name] = value | options[name]
    if stated & (_TIMES | _BACKEND):
        _describe_own_files(options, saved, stated)
    return options


def _is_overruled(name: str, about: str | None, stated: set[str]) -> bool:
    if name in _BACKEND:
        return bool(stated & _TIMES)
    if name in _TIMES:
        return bool(stated & _BACKEND)
    return about in stated and about != "job_time"


def _describe_own_files(options: Options, saved: Options, stated: set[str]) -> None:
    """What a project says of its files of times is not said of a file that a flag brings."""
    in_use = _files_of_times(saved) & _files_of_times(options)
    for name in saved.keys() - stated:
        if declared(EveryOption)[name].about == "job_time":
            by_file = saved[name]
            options[name] = {file: by_file.get(file, by_file.get(None)) for file in in_use}


def _files_of_times(options: Options) -> set[str]:
    times = options.get("job_time", {}).values()
    return {str(file) for each in times if isinstance(each, list) for file in each}
