"""A project file, and the files that the reader has brought. Nothing is derived and kept."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from vorq_lab.errors import InputError
from vorq_lab.files import Upload, read_text
from vorq_lab.inputs import values
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.metrics_pages import read_page
from vorq_lab.inputs.options import BackendOptions, EveryOption, declared, read
from vorq_lab.inputs.project import Project
from vorq_lab.inputs.reading import read_inputs

OPTIONS = declared(EveryOption)
ABOUT_A_FILE = [name for name, opt in OPTIONS.items() if opt.about == "job_time"]
# What a file may be used for: the project's key, and the reader's words.
USES = {
    "config": "the config",
    "job_time": "job times of all models",
    "backend": "the backend file",
    "metrics": "the /metrics page",
    "log": "the log",
}
UNUSED = "nothing"
EARLIER_PAGE = "the earlier /metrics page"

_SIGNS = {
    "metrics": rb"^vorqd_jobs_",
    "backend": rb"^(\xef\xbb\xbf)?backends *:",
    "config": rb"""^[\s{\xef\xbb\xbf]*["']?(provider|models)["']? *:(?! *\[\s*[^\s{])""",
    "project": rb"^(\xef\xbb\xbf)?version *:",
    "log": rb"""\\?"logger\\?"+: *\\?"+vorqd|\A\x1f\x8b""",
}
_MOST_PAGES = 2


class Desk:
    def __init__(self, config: Upload, options: Mapping[str, Any]) -> None:
        self.options: dict[str, Any] = {"config": config.name}  # The keys of the project file.
        self.uploads = {config.name: config}
        self.models = list(ConfigFile.of(config).config.entries)
        self._load(Project(options))

    def project(self) -> Project:
        """Return the project file, without what it says of models and files that are not in use."""
        options = dict(self.options)
        for name, opt in OPTIONS.items():
            if isinstance(options.get(name), Mapping) and (opt.per_model or name in ABOUT_A_FILE):
                in_use = self.models if opt.per_model else self.files_for("job_time")
                options[name] = {k: v for k, v in options[name].items() if k in in_use}
        config = options.pop("config", None)
        stated = {name: value for name, value in options.items() if value}
        return Project(stated, config, uploads=dict(self.uploads))

    def ready(self) -> tuple[Upload, Project]:
        """Return the config and the project, or say which file is lacking."""
        missing = [name for name in self.files() if name not in self.uploads]
        if missing:
            raise InputError(f"Add {' and '.join(missing)}, which these settings name.")
        if "config" not in self.options:
            raise InputError("Add your vorqd.yaml first.")
        return self.uploads[self.options["config"]], self.project()

    def files(self) -> list[str]:
        named = (name for use in USES for name in self.files_for(use))
        return list(dict.fromkeys([*self.uploads, *named]))

    def files_for(self, use: str) -> list[str]:
        if use != "job_time":
            return values.listed(self.options.get(use))
        return list(dict.fromkeys(name for model in self.models for name in self.times_of(model)))

    def times_of(self, model: str) -> list[str]:
        """Return the files that give a model its job times."""
        return [text for text in self.by_model("job_time").get(model, []) if not _is_a_time(text)]

    def use_of(self, file: str) -> str:
        timed = [model for model in self.models if file in self.times_of(model)]
        if timed and timed != self.models:
            return f"job times of {', '.join(timed)}"
        if file in self.files_for("metrics")[:-1]:
            return EARLIER_PAGE
        return next((said for use, said in USES.items() if file in self.files_for(use)), UNUSED)

    def by_model(self, name: str) -> dict[str, list[str]]:
        value = self.options.get(name)
        if isinstance(value, Mapping):
            return {model: values.listed(each) for model, each in value.items()}
        return dict.fromkeys(self.models, values.listed(value)) if value else {}

    def put(self, name: str, text: str) -> None:
        if text:
            read(EveryOption, {name: text})
        self._set(name, text)

    def put_for_model(self, name: str, model: str, text: str) -> None:
        """A job time may be the names of files, with + between them."""
        parts = [part.strip() for part in text.split(" + ")] if text else []
        if parts and not (name == "job_time" and self.uploads.keys() >= set(parts)):
            read(EveryOption, {name: {model: text}}, [model])
            parts = [text]
        self._set_by_model(name, self.by_model(name) | {model: parts})

    def put_for_file(self, name: str, file: str, text: str) -> None:
        if text:
            read(EveryOption, {name: text})
        by_file = self.options.get(name, {}) | {file: text}
        self._set(name, {file: text for file, text in by_file.items() if text})

    def use(self, file: str, said: str) -> None:
        """Use a file for what the reader has chosen in its menu."""
        use = next((use for use, words in USES.items() if words == said), None)
        use = "metrics" if said == EARLIER_PAGE else use
        if use in ("config", "metrics") and file in self.uploads:
            (ConfigFile.of if use == "config" else read_page)(self.uploads[file])
        self._release(file)
        timed = [m for m in self.models if use == "job_time" or said == f"job times of {m}"]
        if timed:
            files = {model: [*self.times_of(model), file] for model in timed}
            self._set_by_model("job_time", self.by_model("job_time") | files)
        elif said == EARLIER_PAGE:
            self._set("metrics", [file, *self.files_for("metrics")[-1:]])
        elif use:
            self._take(use, file)

    def remove(self, file: str) -> None:
        self._release(file)
        self._forget_about(file)
        self.uploads.pop(file, None)

    def receive(self, uploads: Iterable[Upload]) -> list[str]:
        """Take each file for what it is, and say so. One that is refused leaves all as it was."""
        by_kind: dict[str, list[Upload]] = {kind: [] for kind in ("project", *USES)}
        for upload in uploads:
            by_kind[_kind_of(upload)].append(upload)
        for kind in ("project", "config", "backend", "log"):
            if len(by_kind[kind]) > 1:
                names = " and ".join(map(str, by_kind[kind]))
                raise InputError(f"{names} each look like a {kind} file. Choose one.")
        by_kind["metrics"].sort(key=_age)
        before = dict(self.options), dict(self.uploads), self.models
        try:
            return self._take_all(by_kind)
        except InputError:
            self.options, self.uploads, self.models = before
            raise

    def _take_all(self, by_kind: dict[str, list[Upload]]) -> list[str]:
        said = []
        for upload in by_kind.pop("project"):
            self._load(Project.parse(read_text(upload), upload.name))
            said.append(f"{upload} has given its settings.")
        for kind, uploads in by_kind.items():
            named = [self._name_for(upload) for upload in uploads]
            # A file that the settings were waiting for is used as they say.
            new = [name for name in named if name in self.uploads or self.use_of(name) == UNUSED]
            for name, upload in zip(named, uploads, strict=True):
                if self.uploads.get(name, upload).data != upload.data:
                    self._forget_about(name)  # Its unit was that of the file that it replaces.
                self.uploads[name] = Upload(name, upload.data)
            if kind == "job_time":
                said += self._take_times([name for name in new if self.use_of(name) == UNUSED])
                continue
            for name in named if kind == "config" else new:
                self._release(name)
                self._take(kind, name)
            said += [
                f"{name} is {self.use_of(name)}." for name in named if self.use_of(name) != UNUSED
            ]
        return said

    def _name_for(self, upload: Upload) -> str:
        """A project names a file by its path, and a browser gives only the last part of that."""
        alike = (name for name in self.files() if PurePosixPath(name).name == upload.name)
        return next(alike, upload.name)

    def _take(self, use: str, file: str) -> None:
        if use == "config" and file in self.uploads:
            self.models = list(ConfigFile.of(self.uploads[file]).config.entries)
        is_one_of_two = use == "metrics"
        self._set(use, [*self.files_for(use), file][-_MOST_PAGES:] if is_one_of_two else file)

    def _take_times(self, files: list[str]) -> list[str]:
        """Give the files to the models that they have rows for."""
        if not files:
            return []
        timed, before = self.models, self.by_model("job_time")
        with suppress(InputError, KeyError):  # The reader will be asked, when a command needs it.
            config = ConfigFile.of(self.uploads[self.options["config"]])
            given = {"job_time": [self.uploads[name] for name in files]}
            timed = list(read_inputs(config, BackendOptions, given).measured) or timed
        self._set_by_model("job_time", before | dict.fromkeys(timed, files))
        was = {" + ".join(before[model]) for model in timed if model in before}
        instead = f", in place of {' and '.join(sorted(was))}" if was else ""
        return [f"The job times of {', '.join(timed)} now come from {' + '.join(files)}{instead}."]

    def _load(self, project: Project) -> None:
        if project.config:
            self._take("config", project.config)
        for name, value in project.options.items():
            self._set(name, self._fit_to_show(name, value))
        for name in ABOUT_A_FILE:
            if isinstance(self.options.get(name), str):
                self._set(name, dict.fromkeys(self.files_for("job_time"), self.options[name]))

    def _fit_to_show(self, name: str, value: Any) -> Any:
        """Return a project's value as the controls hold it, or refuse one that they cannot."""
        if name not in OPTIONS or not (OPTIONS[name].files or OPTIONS[name].per_model):
            read(EveryOption, {name: value})
            return value
        is_by_model = OPTIONS[name].per_model and isinstance(value, Mapping)
        parts = value.values() if is_by_model else [value]
        texts = [text for part in parts for text in values.listed(part)]
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"`{name}` must be a value, or a list of values.")
        if is_by_model or not OPTIONS[name].per_model:
            return value
        # They may be the models of a config that has yet to be added.
        named = [model for text in texts if (model := _model_named_in(text))]
        return values.by_model(value, [*self.models, *named]) if named else value

    def _release(self, file: str) -> None:
        for use in USES.keys() - {"job_time"}:
            if file in self.files_for(use):
                self._set(use, [name for name in self.files_for(use) if name != file])
        times = self.by_model("job_time")
        if any(file in texts for texts in times.values()):
            rest = {model: [t for t in texts if t != file] for model, texts in times.items()}
            self._set_by_model("job_time", rest)

    def _forget_about(self, file: str) -> None:
        for name in ABOUT_A_FILE:
            self.put_for_file(name, file, "")

    def _set_by_model(self, name: str, by_model: Mapping[str, list[str]]) -> None:
        stated = {m: own[0] if len(own) == 1 else [*own] for m, own in by_model.items() if own}
        first = next(iter(stated.values()), None)
        is_shared = stated == dict.fromkeys(self.models, first)
        is_plain = not any(map(_model_named_in, values.listed(first)))
        self._set(name, first if is_shared and is_plain else stated)

    def _set(self, name: str, value: object) -> None:
        self.options[name] = value
        if not value:
            del self.options[name]


def _is_a_time(text: str) -> bool:
    try:
        return isinstance(values.job_time([text]), dict)
    except InputError:
        return False


def _model_named_in(text: str) -> str:
    """Return the model of a value that is written as MODEL=VALUE."""
    return text.partition("=")[0].strip() if "=" in text and not _is_a_time(text) else ""


def _kind_of(upload: Upload) -> str:
    kinds = (kind for kind, sign in _SIGNS.items() if re.search(sign, upload.data, re.MULTILINE))
    endings = {".yaml": "config", ".yml": "config", ".log": "log"}
    return next(kinds, endings.get(PurePosixPath(upload.name.lower()).suffix, "job_time"))


def _age(page: Upload) -> tuple[float, ...]:
    samples = read_page(page)
    names = ("vorqd_jobs_settled_created", "vorqd_jobs_claimed_total")
    return tuple(samples.get((name, ""), 0) for name in names)
