"""The sandbox's controls that save its settings as a scenario file, and load one."""

import os
from pathlib import Path

from vorq_lab.errors import InputError
from vorq_lab.files import read_text, write_text
from vorq_lab.scenario.file import dump_scenario, load_scenario, shipped_scenarios
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.controls import Button, Row, Text

LABEL = "scenario or file"
LONGEST_NAME = 100
# By this line the sandbox knows, even after a restart, which files it may replace.
HEADER = "# Saved by the VORQ Lab sandbox, which replaces this file if you save under its name.\n"


def _named(run: Run) -> tuple[str, Path]:
    name = run.choices.get(LABEL, "").strip()
    if not name:
        raise InputError("Type the name of a scenario or a file first.")
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"A name has at most {LONGEST_NAME} characters, all of them printable.")
    return name, Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")


def _load(run: Run) -> Run:
    name, path = _named(run)
    own = os.path.lexists(path)
    loaded = run.again(load_scenario(path if own else name))
    loaded.notice = f"Loaded {path}." if own else f"Loaded the scenario {name}."
    if own and path.stem in shipped_scenarios():
        loaded.notice += " That is your own file, and not the shipped scenario of that name."
    return loaded


def _save(run: Run) -> None:
    _, path = _named(run)
    if run.refusal:
        raise InputError("Nothing was saved. Mend the config first.")
    if path.stem in shipped_scenarios():
        raise InputError(
            f"A file called {path} would hide a shipped scenario. Choose another name."
        )
    if (exists := os.path.lexists(path)) and not read_text(path).startswith(HEADER.strip()):
        raise InputError(f"{path} already exists, and is not the sandbox's. Choose another name.")
    write_text(path, HEADER + dump_scenario(run.scenario.replace(name=path.stem)))
    run.notice = f"Saved {path}{', over its earlier settings' * exists}."


FILES = Row[Run](
    [
        Text(
            LABEL,
            shipped_scenarios(),
            lambda run: str(run.choices.get(LABEL, "")),
            lambda run, name: run.choices.update({LABEL: name}),
        ),
        Button("Load", _load, "Play a file, or a shipped scenario."),
        Button("Save", _save, "Save the settings under this name."),
    ]
)
