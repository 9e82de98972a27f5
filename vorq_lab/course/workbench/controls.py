"""The workbench's controls. Each reads and writes one value of the project file."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from vorq_lab.course.workbench.desk import ABOUT_A_FILE, EARLIER_PAGE, OPTIONS, UNUSED, USES, Desk
from vorq_lab.files import Upload
from vorq_lab.inputs import values
from vorq_lab.stage.widgets.controls import Button, Control, Field, Files, Heading, Remark, Text

_OF_A_MODEL = [name for name, opt in OPTIONS.items() if opt.per_model]
_STANDING = ["reputation", "ceiling", "risk"]
_FOLDS = ("Your backend", "Your days", "The network", "The runs", "Prometheus")
_FILES = {"metrics": "a /metrics page", "log": "a log"}  # No field has these: they are added.
_BACKEND = "(`backend`|<code>backend</code>)"  # An option in two phrases, and else a config's key.
_KEYWORD = re.compile(r"`(\w+)`|<code>(\w+)</code>")


def label_of(name: str) -> str:
    return OPTIONS[name].label or name.replace("_", " ")


def in_its_own_words(text: str) -> str:
    """Name each option as its control does.

    >>> in_its_own_words("Give `time_unit`, or set `timeout_s`.")
    'Give “time unit”, or set `timeout_s`.'
    """

    def renamed(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name not in OPTIONS or name in ("backend", "job", "off"):  # A config has these too.
            return found[0]
        return _FILES.get(name) or f"“{label_of(name)}”"

    text = text.replace("<code>write(path, bolder=True)</code>", "“Download the bolder config”")
    text = re.sub(rf"(?<=backend file) \({_BACKEND}\)", "", text)
    text = re.sub(rf"{_BACKEND}(?= or )", "a backend file", text)
    return _KEYWORD.sub(renamed, text)


def controls(desk: Desk) -> Iterator[Control[Any]]:
    yield Heading("Your files")
    yield Files("Add files", lambda _, uploads: _receive(desk, uploads))
    for file in desk.files():
        yield from _file(desk, file)
    for model in desk.models:
        yield Heading(f"The model {model}")
        yield from (_model_field(desk, name, model) for name in _OF_A_MODEL)
    yield Heading("Your standing")
    yield from (_field(desk, name) for name in _STANDING)
    if desk.files_for("log"):
        yield Remark("For Explain, give them as they were at the start of the log.")
    others = {model for name in _OF_A_MODEL for model in desk.by_model(name)} - {*desk.models}
    if others:
        yield Remark(f"What you gave for {', '.join(sorted(others))} is kept, and is not in use.")
    yield Heading("More settings", folded=True)
    for name, opt in OPTIONS.items():
        is_elsewhere = opt.files or name in (*_OF_A_MODEL, *_STANDING, *ABOUT_A_FILE)
        if not is_elsewhere and (opt.heading in _FOLDS or name in desk.options):
            yield _field(desk, name)


def _receive(desk: Desk, uploads: list[Upload]) -> str:
    said = desk.receive(uploads)
    return " ".join(
        [*said, "All else is as it was, so see that the job times and the standing are yours."]
    )


def _file(desk: Desk, file: str) -> Iterator[Control[Any]]:
    one_model = [f"job times of {model}" for model in desk.models if len(desk.models) > 1]
    uses = dict.fromkeys([*USES.values(), EARLIER_PAGE, *one_model, desk.use_of(file), UNUSED])
    yield Heading(file)
    if file not in desk.uploads:
        yield Remark("Add this file. The workbench keeps its name, and never what is in it.", True)
    yield Text(
        f"{file}: used as",
        list(uses),
        lambda _: desk.use_of(file),
        lambda _, said: desk.use(file, said) if said != desk.use_of(file) else None,
        only=True,
        caption="used as",
    )
    if file in desk.files_for("job_time"):
        yield from (_file_field(desk, name, file) for name in ABOUT_A_FILE)
    yield Button(f"Remove {file}", lambda _: desk.remove(file))


def _field(desk: Desk, name: str) -> Control[Any]:
    value = desk.options.get(name)
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    return Field(
        label_of(name),
        OPTIONS[name].example,
        lambda _: ",".join(values.listed(value)),
        lambda _, text: desk.put(name, text),
    )


def _model_field(desk: Desk, name: str, model: str) -> Control[Any]:
    return Field(
        f"{model}: {label_of(name)}",
        OPTIONS[name].example,
        lambda _: " + ".join(desk.by_model(name).get(model, ())),
        lambda _, text: desk.put_for_model(name, model, text),
        caption=label_of(name),
    )


def _file_field(desk: Desk, name: str, file: str) -> Control[Any]:
    return Field(
        f"{file}: {label_of(name)}",
        OPTIONS[name].example,
        lambda _: desk.options.get(name, {}).get(file, ""),
        lambda _, text: desk.put_for_file(name, file, text),
        caption=label_of(name),
    )
