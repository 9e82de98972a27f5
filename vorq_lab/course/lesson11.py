"""Will the real daemon agree?"""

import re
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved, unsolved
from vorq_lab.daemon.events import Stopping
from vorq_lab.daemon.log import failure_reason
from vorq_lab.errors import InputError, LabError
from vorq_lab.forecasting.preparing import playable
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import RehearseOptions
from vorq_lab.network import DEFAULT_ENGINE
from vorq_lab.rehearsing import api as rehearsing
from vorq_lab.rehearsing import require_vorqd
from vorq_lab.report.page import Aside, Lines
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Heading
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
_LOG_LINES = 7


def with_vorqd(step: Callable[[], T]) -> T | Aside:
    """Call `step` where the real daemon is installed, and otherwise say that it needs that."""
    try:
        require_vorqd()
    except LabError as missing:
        return Aside(str(missing))
    return step()


def predict() -> Prediction | Aside:
    def experiment() -> Finding:
        bad_hour = {"day": "hang", "duration": "1h", "incident_lasts": "20m"}
        report = rehearsing.rehearse(_ADVISED, **_SETTING, **bad_hour).to_json()  # type: ignore[arg-type]
        real, model = report["settled"], report["model"]["settled"]
        same, close, far = _CHOICES
        answer = far if abs(real - model) > model / 10 else close if real != model else same
        return Finding(answer, f"The model settled {model}, and the real daemon settled {real}.")

    question = (
        "The lab's model and the real vorqd get the same config, the same orders and the same "
        "20-minute hang. How many jobs does the real one settle, compared with the model?"
    )
    return with_vorqd(lambda: _LESSON.prediction(question, _CHOICES, experiment))


def panel(config: Source = _ADVISED, **setting: Any) -> Panel | Aside:
    """`setting` takes the keywords of `forecast`."""

    def start() -> Panel:
        from vorq_lab.rehearsing.virtual import Rehearsal

        file = ConfigFile.of(config)
        given = {"job_time": None} if setting.keys() & {"backend", "metrics"} else {}
        inputs = playable(file, RehearseOptions, _SETTING | given | setting)
        scenario = rehearsing.planned_day(inputs)
        return _LESSON.panel(
            scenario.replace(name="the real vorqd"),
            [Heading("Make trouble"), knobs.OUTAGE, knobs.HANG, knobs.STOP, knobs.RESTART],
            goals=[
                Goal("Make the log say “abandoned”", lambda run: _logged(run, "abandoned")),
                Goal("Make the log say “recovered”", lambda run: _logged(run, "recovered")),
                Goal(
                    "Send SIGTERM", lambda run: any(type(e) is Stopping for e in run.trace.events)
                ),
            ],
            readouts=[_log],
            simulation=lambda scenario: Rehearsal(scenario, DEFAULT_ENGINE, file),
        )

    return with_vorqd(start)


@_LESSON.exercise
def check(config: str) -> Verdict:
    missing = with_vorqd(lambda: None)
    if isinstance(missing, Aside):
        return not_yet(repr(missing))
    try:
        report = rehearsing.rehearse(config, duration="10m", **_SETTING)
    except InputError as refusal:
        return not_quite(
            str(refusal), "The daemon did not start. Undo your change to the key that it names."
        )
    settled = report.trace.provider().outcomes["settled"]
    reasons = Counter(line.message for line in report.lines if failure_reason(line.message))
    if not reasons and settled:
        return solved(f"The real daemon settled {counted(settled, 'job')}, and failed none.")
    said = f"The real daemon settled {counted(settled, 'job')}." + "".join(
        f" For {counted(n, 'job')}, its log says: “{reason}”."
        for reason, n in reasons.most_common(1)
    )
    used = dict.fromkeys(re.findall(r"\{(job\.[^{}]*)\}", str(config)))
    hint = "".join(f"Your mapping uses `{name}`. " for name in used) + _JOB_FIELDS
    return unsolved(said, hint, untouched=_SLIP in str(config))


def _real(run: Run) -> "Rehearsal":
    return cast("Rehearsal", run.simulation)


def _log(run: Run) -> Lines:
    lines = (each.line for each in _real(run).log[-_LOG_LINES:])
    return Lines([re.sub(r'(0x\w{4})\w+|, "result_cid": "\w+"', r"\1", line) for line in lines])


def _logged(run: Run, word: str) -> bool:
    return any(line.message.startswith(word) for line in _real(run).log)
