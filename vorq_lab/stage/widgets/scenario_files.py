"""The sandbox's controls that save its settings as a scenario file, and load one."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.errors import InputError
from vorq_lab.files import Upload, read_text, write_text
from vorq_lab.scenario.file import dump_scenario, load_scenario, parse_scenario, shipped_scenarios
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, Scenario
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.controls import Button, Control, Files, Text
from vorq_lab.stage.widgets.knobs import STOP_TIMEOUT

LABEL = "scenario or file"
LONGEST_NAME = 100
# By this line the sandbox knows, even after a restart, which files it may replace.
HEADER = "# Saved by the VORQ Lab sandbox, which replaces this file if you save under its name.\n"
# A scenario has no key for this slider, so a comment carries it.
_STOP_TIMEOUT_IS = "# The sandbox's stop timeout, in seconds: "


def saved_stop_timeout(path: Path) -> float:
    """Return the stop timeout that the sandbox saved in this file, or else the default."""
    return _stop_timeout_in(read_text(path) if path.is_file() else "")


def _stop_timeout_in(text: str) -> float:
    saved = re.search(rf"^{_STOP_TIMEOUT_IS}(inf|\d+(\.\d+)?)\s*$", text, re.MULTILINE)
    return float(saved[1]) if saved else DOCKER_STOP_TIMEOUT


def _own_scenarios() -> list[str]:
    """Return the names of the scenario files beside the notebook."""
    names = []
    for path in sorted(Path().glob("*.y*ml")):
        with suppress(OSError):
            if _is_a_scenario(path.resolve(), path.stat().st_mtime_ns):
                names.append(path.name)
    return names


@lru_cache(maxsize=1000)  # Each frame asks.
def _is_a_scenario(path: Path, changed_at: int) -> bool:
    try:
        return bool(re.search(r"^providers *:", read_text(path), re.MULTILINE))
    except InputError:
        return False


def _as_shown(run: Run) -> Scenario:
    """Return the scenario with the standing that the sliders show, which moves as a run plays."""
    shown = run.setup.replace(reputation=run.record.reputation, ceiling=run.record.ceiling)
    providers = [shown if each.name == shown.name else each for each in run.scenario.providers]
    return run.scenario.replace(providers=providers)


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
    STOP_TIMEOUT.write(loaded, saved_stop_timeout(path))
    loaded.notice = f"Loaded {path}." if own else f"Loaded the scenario {name}."
    if own and path.stem in shipped_scenarios():
        loaded.notice += " That is your own file, and not the shipped scenario of that name."
    return loaded


def _open(run: Run, uploads: list[Upload]) -> Run:
    if len(uploads) > 1:
        raise InputError("Choose one scenario file.")
    text = read_text(uploads[0])
    loaded = run.again(parse_scenario(text, source=uploads[0].name))
    STOP_TIMEOUT.write(loaded, _stop_timeout_in(text))
    loaded.notice = f"Loaded {uploads[0]}."
    return loaded


def _save(run: Run) -> str:
    _, path = _named(run)
    if run.refusal:
        raise InputError("Nothing was saved. Mend the config first.")
    if path.stem in shipped_scenarios():
        raise InputError(
            f"A file called {path} would hide a shipped scenario. Choose another name."
        )
    exists = os.path.lexists(path)
    if exists and not read_text(path).startswith(HEADER.strip()):
        raise InputError(f"{path} already exists, and is not the sandbox's. Choose another name.")
    header = f"{HEADER}{_STOP_TIMEOUT_IS}{STOP_TIMEOUT.read(run):g}\n"
    text = header + dump_scenario(_as_shown(run).replace(name=path.stem))
    write_text(path, text)
    if IN_BROWSER:
        run.download = path.name, text
    return f"Saved {path}, over its earlier settings." if exists else f"Saved {path}."


class ScenarioFiles(Control[Run]):
    def leaves(self, run: Run) -> Iterator[Control[Run]]:
        yield Text(
            LABEL,
            [*_own_scenarios(), *shipped_scenarios()],
            lambda run: str(run.choices.get(LABEL, "")),
            lambda run, name: run.choices.update({LABEL: name}),
        )
        yield Button("Load", _load, "Play a file, or a shipped scenario.")
        yield Button("Save", _save, "Save the settings under this name.")
        if IN_BROWSER:
            yield Files("Open a file", _open)
