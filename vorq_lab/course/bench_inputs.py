"""All that the sizing workbench has been given, and the controls that change it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.errors import InputError
from vorq_lab.files import Upload, read_text
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.metrics_pages import read_page, read_pages
from vorq_lab.scenario.backend import Backend, backend_name
from vorq_lab.scenario.file import parse_backends
from vorq_lab.stage.widgets import knobs, units
from vorq_lab.stage.widgets.controls import (
    Button,
    Control,
    Field,
    Files,
    Heading,
    Remark,
    Slider,
    Text,
)

_IS_CONFIG = re.compile(
    rb"""^[\s{\xef\xbb\xbf]*["']?(provider|models)["']? *:(?! *\[\s*[^\s{])""", re.MULTILINE
)
_IS_BACKEND_FILE = re.compile(rb"^(\xef\xbb\xbf)?backends *:", re.MULTILINE)

# Each option that is typed as in a command: its label, and an example.
_ABOUT_DAYS = {
    "sla_mix": ("SLA mix", "1h=70%,24h=30%"),
    "stop_timeout": ("stop timeout", "10s"),
    "restarts_per_day": ("deploys a day", "2"),
    "off": ("switched off", "22:00-08:00"),
}
_ABOUT_RUNS = {
    "incident_lasts": ("incidents last", "10m-2h"),
    "duration": ("length of a run", "6h"),
    "seeds": ("seeds", "20"),
}
_ABOUT_TIMES = {"time_column": ("time column", "elapsed"), "time_unit": ("time unit", "ms")}


@dataclass
class ModelInputs:
    job_time: float = 90
    p95: float = 0
    slots: int = 4
    error_rate: float = -1  # Unstated.
    demand: int = 0
    times: list[Upload] = field(default_factory=list)


class Inputs:
    def __init__(self, file: ConfigFile) -> None:
        self.standing: dict[str, Any] = {"reputation": 200, "ceiling": 20}
        self.risk, self.typed = 0.05, dict[str, str]()
        self.pages: list[Upload] = []
        self.backend_file: Upload | None = None
        self._backends: dict[str, Backend] = {}  # What that file holds.
        self._timed: Collection[str] = ()  # The models that the pages give a job time.
        self.models: dict[str, ModelInputs] = {}
        self.model = ""  # The one that the sliders describe.
        self._adopt(file)

    @property
    def config(self) -> Config:
        return self.file.config

    def receive(self, uploads: list[Upload]) -> None:
        """Take each file for what it is. A config that is refused leaves the earlier one in use."""
        times = []
        for upload in uploads:
            if b"vorqd_jobs_" in upload.data:
                read_page(upload)
                self.pages = sorted([*self.pages[-1:], upload], key=_age)
                self._read_pages()
            elif _IS_BACKEND_FILE.search(upload.data):
                self._backends = parse_backends(read_text(upload), upload.name)
                self.backend_file = upload
            elif _IS_CONFIG.search(upload.data) or upload.name.endswith((".yaml", ".yml")):
                self._adopt(ConfigFile.of(upload))
            else:
                times.append(upload)
        self.models[self.model].times = times or self.models[self.model].times

    def setting(self) -> dict[str, Any]:
        """Return the inputs as the keywords of `check`, `forecast` and `size`."""
        keys: dict[str, Any] = {
            k: {} for k in ("job_time", "backend_slots", "error_rate", "demand")
        }
        for name in self.config.entries:
            model, source = self.models[name], self._source(name)
            typed = exact(model.job_time) + f",p95={exact(model.p95)}" * bool(model.p95)
            for key, value, stated in (
                ("job_time", model.times or typed, source in ("typed", "times")),
                ("backend_slots", model.slots, source != "backend"),
                ("error_rate", model.error_rate, model.error_rate >= 0),
                ("demand", model.demand, model.demand),
            ):
                keys[key] |= {name: value} if stated else {}
        files = {"metrics": self.pages, "backend": self.backend_file}
        return (
            keys | files | self.standing | {key: text for key, text in self.typed.items() if text}
        )

    def controls(self) -> Iterator[Control[Any]]:
        yield Heading("Your files")
        yield Files("Upload", lambda _, uploads: self.receive(uploads))
        yield Remark(
            f"Using {self.file.source}. You can also bring measured times, /metrics pages or "
            "a backend file."
        )
        model = self.models[self.model]
        if model.times:
            yield Button("Remove the measured times", lambda _: model.times.clear())
            yield from map(self._field, _ABOUT_TIMES.items())
        if self.pages:
            yield Button("Remove the /metrics pages", lambda _: self.pages.clear())
            yield self._field(("apart", ("pages apart", "30m")))
        if self.backend_file:
            yield Button("Remove the backend file", lambda _: setattr(self, "backend_file", None))
        yield Heading("Your standing")
        yield _slider("reputation", knobs.REPUTATION.values, self.standing, "reputation")
        yield _slider("ceiling", knobs.COUNTS, self.standing, "ceiling", most=100_000)
        yield _slider(
            "risk", (0.01, 0.02, 0.05, 0.1, 0.25, 0.5), vars(self), "risk", unit=units.PERCENT
        )
        yield from self._backend_controls()
        yield Heading("Your days (optional)")
        yield from map(self._field, _ABOUT_DAYS.items())
        yield Heading("The runs (optional)")
        yield from map(self._field, _ABOUT_RUNS.items())

    def _backend_controls(self) -> Iterator[Control[Any]]:
        yield Heading("Your backend")
        if len(names := list(self.config.entries)) > 1:
            yield Text("model", names, lambda _: self.model, self._choose, only=True)
        model, source, times = (
            vars(self.models[self.model]),
            self._source(self.model),
            knobs.JOB_TIME.values,
        )
        if source == "typed":
            yield _slider("job time", times, model, "job_time", unit=units.DURATION, most=86_400)
            yield _slider(
                "p95",
                (0, *times),
                model,
                "p95",
                unit=units.DURATION,
                most=86_400,
                words={"unset": 0},
            )
        else:
            yield Remark(
                "Its job time comes from "
                f"your {'backend file' if source == 'backend' else 'upload'}."
            )
        if source != "backend":
            yield _slider("at a time", knobs.COUNTS, model, "slots", most=10_000)
        rates = (-1, 0, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5)
        yield _slider("errors", rates, model, "error_rate", unit=units.PERCENT, words={"unset": -1})
        orders = (0, 5, 10, 30, 60, 120, 300, 1000, 3000)
        yield _slider("orders/hour", orders, model, "demand", most=1_000_000, words={"any": 0})

    def _field(self, item: tuple[str, tuple[str, str]]) -> Control[Any]:
        key, (label, example) = item
        return Field(
            label,
            example,
            lambda _: self.typed.get(key, ""),
            lambda _, text: self.typed.update({key: text}),
        )

    def _choose(self, _: object, model: str) -> None:
        self.model = model if model in self.config.entries else self.model

    def _adopt(self, file: ConfigFile) -> None:
        self.file, self.model = file, file.config.models[0].model
        for name, entry in file.config.entries.items():
            self.models.setdefault(name, ModelInputs(slots=entry.limits.concurrency or 4))
        self._read_pages()

    def _read_pages(self) -> None:
        try:
            self._timed = read_pages(self.pages, self.config).job_times if self.pages else ()
        except InputError:  # The report says why.
            self._timed = ()

    def _source(self, model: str) -> str:
        """Return where a model's job time comes from."""
        if self.backend_file and backend_name(self._backends, model, None):
            return "backend"
        if self.models[model].times:
            return "times"
        return "metrics" if self.pages and model in self._timed else "typed"


def _slider(label: str, stops: Any, values: dict[str, Any], key: str, **more: Any) -> Control[Any]:
    return Slider(
        label,
        stops,
        lambda _: values[key],
        lambda _, v: values.update({key: v}),
        replay=True,
        **more,
    )


def _age(page: Upload) -> tuple[float, ...]:
    samples = read_page(page)
    return tuple(
        samples.get((f"vorqd_jobs_{name}", ""), 0) for name in ("settled_created", "claimed_total")
    )
