"""Takes over what a reader set on the web pages of release 0.2.0, where lessons had forms.

A page kept each change as the label of a control and what was typed in it.
"""

from collections.abc import Iterable
from contextlib import suppress

from vorq_lab.course.workbench.controls import label_of
from vorq_lab.course.workbench.desk import OPTIONS, Desk
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.stage.widgets import units

_NAMES = {label_of(name): name for name in OPTIONS} | {"length of a run": "duration"}
# A slider read its text by these, so "5" meant 5% or 5 seconds.
_UNITS = {
    "risk": units.PERCENT,
    "errors": units.PERCENT,
    "job time": units.DURATION,
    "p95": units.DURATION,
    **dict.fromkeys(["reputation", "ceiling", "at a time", "orders/hour", "burst"], units.WHOLE),
}
_UNSET = ("", "unset", "any")


def take_over(desk: Desk, changes: Iterable[Json]) -> str:
    """Make the changes again, oldest first. Return a sentence for each lesson's settings."""
    by_lesson: dict[int, dict[str, str]] = {}
    for change in sorted(changes, key=lambda change: change["serial"]):
        label = change["label"]
        with suppress(InputError):  # The form refused it too.
            text = _as_shown(label, str(change["value"]).strip())
            _put(desk, label, text)
            by_lesson.setdefault(change["lesson"], {})[label] = text or "unset"
    said = [
        f"In lesson {lesson}: {', '.join(f'{label} {text}' for label, text in settings.items())}."
        for lesson, settings in by_lesson.items()
    ]
    latest = ["Where they differ, the latest stands."] if len(said) > 1 else []
    return " ".join(["What you had set in the lessons' forms is now here.", *said, *latest])


def _as_shown(label: str, typed: str) -> str:
    if label not in _UNITS:
        return typed
    if typed.lower() in _UNSET:
        return ""
    return _UNITS[label].show(_UNITS[label].parse(typed.lower()))


def _put(desk: Desk, label: str, text: str) -> None:
    (model,) = desk.models
    if label in ("job time", "p95"):  # Two sliders wrote the one option, as in `90s,p95=3m`.
        mean, _, p95 = "".join(desk.by_model("job_time").get(model, ())).partition(",p95=")
        mean, p95 = (mean, text) if label == "p95" else (text, p95)
        desk.put_for_model("job_time", model, f"{mean},p95={p95}" if mean and p95 else mean)
    elif label not in _NAMES:
        raise InputError(label)
    elif OPTIONS[_NAMES[label]].per_model:
        desk.put_for_model(_NAMES[label], model, text)
    else:
        desk.put(_NAMES[label], text)
