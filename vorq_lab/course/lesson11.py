"""Will the real daemon agree?"""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from textwrap import shorten
from typing import TYPE_CHECKING, Any, TypeVar, cast

from vorq_lab.bundled import IN_BROWSER, NOTEBOOKS
from vorq_lab.course import recordings, tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.recordings import real_step
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved, unsolved
from vorq_lab.daemon.events import Stopping
from vorq_lab.daemon.log import failure_reason
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import load_yaml
from vorq_lab.forecasting.preparing import playable
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import RehearseOptions
from vorq_lab.network import DEFAULT_ENGINE
from vorq_lab.rehearsing import api as rehearsing
from vorq_lab.rehearsing import require_vorqd
from vorq_lab.report.page import Aside, Lines, Shown
from vorq_lab.scenario.model import Scenario
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Button, Heading
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.rehearsing.virtual import Rehearsal

T = TypeVar("T")

_LESSON = Lesson("11")
_ADVISED = NOTEBOOKS / "examples/advised.yaml"
_SETTING: dict[str, Any] = {"job_time": "90s", "reputation": 200, "ceiling": 20, "seeds": 2}
_CHOICES = ("exactly as many", "within a tenth", "further off")
_SLIP = "{job.units}"
_JOB_FIELDS = (
    "A job has `job.id`, `job.owner`, `job.modality` and `job.units_out`. The last is the number "
    "of tokens that the client has paid for."
)
_FIELDS = (_SLIP, "{job.max_tokens}", "{job.tokens}", "{job.units_out}", "{job.units_in}")
_CONFIG = """
provider: {}
models:
  - model: example/chat
    slas: {1h: {rate_out: "0.40"}}
    backend:
      request:
        url: https://vendor.example/generate
        body: {prompt: "{input.prompt}", max_tokens: "{job.units}"}
      response:
        mode: sync
        result: {text: $.text, completion_tokens: $.tokens}
      concurrency: 4
      timeout_s: 280
"""
_TROUBLES: dict[str, list[dict[str, str]]] = {
    "No trouble": [],
    knobs.OUTAGE.label: [{"kind": "outage", "at": "1m", "lasts": "5m"}],
    knobs.HANG.label: [{"kind": "hang", "at": "1m", "lasts": "5m"}],
    knobs.STOP.label: [{"kind": "stop", "at": "1m", "lasts": "30s"}],
    knobs.RESTART.label: [{"kind": "crash", "at": "1m", "lasts": "30s"}],
}
_LOG_LINES, _LONGEST_LINE = 3, 90


def with_vorqd(step: Callable[[], T], key: str = "") -> T | Shown:
    """Take a step that needs the real daemon. A browser shows its recording."""
    missing = not IN_BROWSER and _missing()
    return Aside(missing) if missing else real_step("the real vorqd", step, key)


def _missing() -> str:
    try:
        require_vorqd()
    except LabError as missing:
        return str(missing)
    return ""


def _recorded(name: str) -> Any:
    if name not in recordings.kept():
        raise InputError("This site was built where the real vorqd could not be recorded.")
    return recordings.kept()[name]


def record() -> None:
    """Play all that this lesson lets a reader do in a browser, as the site is built."""
    from vorq_lab.rehearsing.virtual import Rehearsal

    require_vorqd()
    recordings.keep("11 guess", _both_settled())
    for field in _FIELDS:
        recordings.keep(f"11 {field}", _rehearsed(_config_with(field)))
    for trouble in _TROUBLES:
        with Rehearsal(_day_with(trouble), "twin", ConfigFile.of(_ADVISED)) as rehearsal:
            rehearsal.play()
        recordings.keep(f"11 {trouble}", [(each.at, _cut(each.line)) for each in rehearsal.log])


def _both_settled() -> tuple[int, int]:
    bad_hour: dict[str, Any] = {"day": "hang", "duration": "1h", "incident_lasts": "20m"}
    report = rehearsing.rehearse(_ADVISED, **_SETTING, **bad_hour).to_json()
    return report["settled"], report["model"]["settled"]


def predict() -> Prediction:
    def experiment() -> Finding:
        real, model = _recorded("11 guess") if IN_BROWSER else _both_settled()
        same, close, far = _CHOICES
        answer = close if abs(real - model) <= model / 10 else far
        said = f"The model settled {model}, and the real daemon settled {real}."
        when = " That run was recorded when this site was built." if IN_BROWSER else ""
        return Finding(same if real == model else answer, said + when)

    question = (
        "The lab's model and the real vorqd get the same config, the same orders and the same "
        "20-minute hang. How many jobs does the real one settle, compared with the model?"
    )
    return _LESSON.prediction(question, _CHOICES, experiment)


def panel(config: Source = _ADVISED, **setting: Any) -> Panel | Aside:
    """`setting` takes the keywords of `forecast`."""
    if IN_BROWSER:
        if config != _ADVISED or setting:
            return Aside("A browser has recordings of the example alone. Install the lab.")
        return recorded_panel()
    if missing := _missing():
        return Aside(missing)
    from vorq_lab.rehearsing.virtual import Rehearsal

    file = ConfigFile.of(config)
    return _LESSON.panel(
        _day(file, setting).replace(name="the real vorqd"),
        [Heading("Make trouble"), knobs.OUTAGE, knobs.HANG, knobs.STOP, knobs.RESTART],
        goals=_goals(_live_log),
        headline=lambda run: Lines(_live_log(run)[-_LOG_LINES:]),
        untaught=["history", "polls", "grace", "limits"],
        simulation=lambda scenario: Rehearsal(scenario, DEFAULT_ENGINE, file),
    )


def recorded_panel() -> Panel:
    """The model plays a day on the stage, above what the real daemon logged on that same day."""

    def log(run: Run) -> list[str]:
        return [line for at, line in _recorded(f"11 {run.scenario.name}") if at <= run.lab.now]

    def button(trouble: str) -> Button[Run]:
        return Button(trouble, lambda run: run.again(_day_with(trouble)))

    calm, *troubles = _TROUBLES
    return _LESSON.panel(
        _day_with(calm),
        [Heading("Play a recording of the real vorqd's log"), *map(button, troubles)],
        goals=_goals(log),
        headline=lambda run: Lines(log(run)[-_LOG_LINES:]),
        untaught=["history", "polls", "grace", "limits"],
        speed=30,
    )


def _day(file: ConfigFile, setting: dict[str, Any]) -> Scenario:
    given = {"job_time": None} if setting.keys() & {"backend", "metrics"} else {}
    inputs = playable(file, RehearseOptions, _SETTING | given | setting)
    return rehearsing.planned_day(inputs)


def _day_with(trouble: str) -> Scenario:
    day = _day(ConfigFile.of(_ADVISED), {})
    return day.replace(name=trouble, duration="12m", incidents=_TROUBLES[trouble])


def _goals(log: Callable[[Run], list[str]]) -> list[Goal[Run]]:
    def says(word: str) -> Goal[Run]:
        return Goal(f"Make the log say “{word}”", lambda run: any(word in s for s in log(run)))

    sigterm = Goal[Run]("Send SIGTERM", lambda run: Stopping in map(type, run.trace.events))
    return [says("abandoned"), says("recovered"), sigterm]


def _live_log(run: Run) -> list[str]:
    return [_cut(each.line) for each in cast("Rehearsal", run.simulation).log]


@lru_cache(maxsize=10_000)  # Each frame asks.
def _cut(line: str) -> str:
    """Keep a line's level, its event and the start of its job's id."""
    fields = json.loads(line) if line.startswith("{") else {"event": line}
    parts = (fields.get("level"), fields.get("job_id", "")[:6], fields["event"])
    return shorten(" ".join(filter(None, parts)), _LONGEST_LINE, placeholder=" …")


def _config_with(field: str) -> str:
    return _CONFIG.replace(_SLIP, field)


def task() -> Form[tasks.Answers]:
    return tasks.by_answers(
        {"max_tokens": _SLIP},
        [tasks.menu("max_tokens", _FIELDS)],
        lambda given: check(_config_with(given["max_tokens"])),
    )


def _rehearsed(config: str) -> tuple[int, list[tuple[str, int]]]:
    """Return the jobs that the real daemon settles, and its commonest reason to fail one."""
    report = rehearsing.rehearse(config, duration="10m", **_SETTING)
    reasons = Counter(line.message for line in report.lines if failure_reason(line.message))
    return report.trace.provider().outcomes["settled"], reasons.most_common(1)


@_LESSON.exercise
def check(config: str) -> Verdict:
    if not IN_BROWSER and (missing := _missing()):
        return not_yet(missing)
    try:
        if IN_BROWSER:
            keys = load_yaml(config, "The config")
            same = [field for field in _FIELDS if load_yaml(_config_with(field), "") == keys]
            if not same:
                return not_yet(f"A browser has recordings for {', '.join(_FIELDS)} alone.")
        settled, reasons = _recorded(f"11 {same[0]}") if IN_BROWSER else _rehearsed(config)
    except InputError as refusal:
        return not_quite(
            str(refusal), "The daemon did not start. Undo your change to the key that it names."
        )
    said = "In a recording, the" if IN_BROWSER else "The"
    said += f" real daemon settled {counted(settled, 'job')}"
    if not reasons and settled:
        return solved(f"{said}, and failed none.")
    said += "." + "".join(f" For {counted(n, 'job')}, its log says: “{why}”." for why, n in reasons)
    used = dict.fromkeys(re.findall(r"\{(job\.[^{}]*)\}", str(config)))
    hint = "".join(f"Your mapping uses `{name}`. " for name in used) + _JOB_FIELDS
    return unsolved(said, hint, untouched=_SLIP in str(config))
