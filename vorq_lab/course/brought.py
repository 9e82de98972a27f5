"""What a reader has brought to a panel, held as the arguments of a command.

Nothing is derived here, so a panel and its command give one answer from the same files.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from vorq_lab.errors import InputError
from vorq_lab.files import Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.metrics_pages import read_page
from vorq_lab.inputs.options import Options, declared
from vorq_lab.stage.widgets.controls import Button, Control, Field

_IS_CONFIG = re.compile(
    rb"""^[\s{\xef\xbb\xbf]*["']?(provider|models)["']? *:(?! *\[\s*[^\s{])""", re.MULTILINE
)
_IS_BACKEND_FILE = re.compile(rb"^(\xef\xbb\xbf)?backends *:", re.MULTILINE)
_IS_PAGE = re.compile(rb"^vorqd_jobs_", re.MULTILINE)

_FILES = {
    "job_time": "the measured times",
    "metrics": "the /metrics pages",
    "backend": "the backend file",
}


class Brought:
    """`kind` declares the command's options. `examples` last until the reader brings a file."""

    def __init__(self, kind: type, file: ConfigFile | None = None, **examples: Any) -> None:
        self.kind, self.file = kind, file
        self.log: Upload | None = None
        self.model: str | None = None  # The one that a value is for. None is all of them.
        self._values: dict[tuple[str, str | None], Any] = {}  # By option and model.
        self._examples = {(name, None): value for name, value in examples.items()}

    @property
    def config(self) -> str:
        return self.file.source if self.file else "none yet"

    @property
    def models(self) -> list[str]:
        return list(self.file.config.entries) if self.file else []

    def get(self, name: str) -> Any:
        return self._value(name, self._scope(name))

    def put(self, name: str, value: Any) -> None:
        """Set an option, or unset it with None. A value for all models replaces each one's own."""
        scope = self._scope(name)
        if scope is None:
            self._examples.pop((name, None), None)
        self._forget(name, scope)
        if value is not None:
            self._values[name, scope] = value

    def options(self, kind: type) -> Options:
        """Return the keywords for a function that takes options of this kind."""
        options = {}
        for name, opt in declared(kind).items():
            value = self._value(name, None)
            if opt.per_model:
                by_model = {model: self._value(name, model) for model in self.models}
                value = {model: own for model, own in by_model.items() if own is not None} or None
            if value is not None:
                options[name] = value
        return options

    def receive(self, uploads: list[Upload]) -> None:
        """Take each file for what it is. One that is refused leaves everything as it was."""
        by_kind: dict[str, list[Upload]] = {}
        for upload in uploads:
            by_kind.setdefault(self._kind_of(upload), []).append(upload)
        for kind in ("config", "backend", "log"):
            if len(by_kind.get(kind, ())) > 1:
                names = " and ".join(map(str, by_kind[kind]))
                raise InputError(f"{names} each look like a {kind} file. Choose one.")
        pages = sorted(by_kind.get("metrics", ()), key=_age)
        if "config" in by_kind:
            self._adopt(ConfigFile.of(by_kind["config"][0]))
        self._examples.clear()
        if pages:
            latest = [*(self.get("metrics") or ()), *pages][-2:]
            self.put("metrics", sorted(latest, key=_age))
        if "backend" in by_kind:
            self.put("backend", by_kind["backend"][0])
        if "job_time" in by_kind:
            self.put("job_time", by_kind["job_time"])
        if "log" in by_kind:
            self.log = by_kind["log"][0]

    def label(self, name: str) -> str:
        return declared(self.kind)[name].label or name.replace("_", " ")

    def field(self, name: str) -> Control[Any]:
        return Field(
            self.label(name),
            declared(self.kind)[name].example,
            lambda _: self.get(name) or "",
            lambda _, text: self.put(name, text or None),
        )

    def controls_of_files(self) -> Iterator[Control[Any]]:
        """Yield a way to remove each kind of file, and a field for each option about it."""
        for name, what in _FILES.items():
            if self._keys_with_files(name):
                yield Button(f"Remove {what}", partial(self._remove_files, name))
                yield from map(self.field, self._about(name))

    def _scope(self, name: str) -> str | None:
        return self.model if declared(self.kind)[name].per_model else None

    def _value(self, name: str, model: str | None) -> Any:
        known = self._examples | self._values
        return known.get((name, model), known.get((name, None)))

    def _about(self, name: str) -> list[str]:
        return [other for other, opt in declared(self.kind).items() if opt.about == name]

    def _keys_with_files(self, name: str) -> list[tuple[str, str | None]]:
        return [
            key
            for key, value in self._values.items()
            if key[0] == name and isinstance(value, list | Upload)
        ]

    def _forget(self, name: str, model: str | None) -> None:
        """What was said about a file, such as its unit, goes with that file."""
        keys = [key for key in self._values if key[0] == name and model in (None, key[1])]
        if set(keys) & set(self._keys_with_files(name)):
            keys += [key for key in self._values if key[0] in self._about(name)]
        for key in keys:
            del self._values[key]

    def _remove_files(self, name: str, _: object) -> None:
        for _name, model in self._keys_with_files(name):
            self._forget(name, model)

    def _adopt(self, file: ConfigFile) -> None:
        """Keep what was said of the earlier models only while the config has the same ones."""
        if self.file and self.file.config.entries.keys() != file.config.entries.keys():
            for name, opt in declared(self.kind).items():
                if opt.per_model:
                    self._forget(name, None)
        self.file, self.model = file, None

    def _kind_of(self, upload: Upload) -> str:
        takes = declared(self.kind)
        if _IS_PAGE.search(upload.data):
            return "metrics"
        if "backend" in takes and _IS_BACKEND_FILE.search(upload.data):
            return "backend"
        if _IS_CONFIG.search(upload.data) or upload.name.lower().endswith((".yaml", ".yml")):
            return "config"
        return "job_time" if "job_time" in takes else "log"


def _age(page: Upload) -> tuple[float, ...]:
    samples = read_page(page)
    names = ("vorqd_jobs_settled_created", "vorqd_jobs_claimed_total")
    return tuple(samples.get((name, ""), 0) for name in names)
