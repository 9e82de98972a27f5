"""What a lesson is made of: a prediction, a panel and an exercise."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial, wraps
from typing import ClassVar, ParamSpec
from weakref import WeakSet

from vorq_lab.course.verdict import Verdict
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import Json
from vorq_lab.lab.lab import Lab
from vorq_lab.progress import store
from vorq_lab.progress.record import Attempts, Guess, Record, record_from
from vorq_lab.report.page import card
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.stage.widgets.question import Asking, Question

P = ParamSpec("P")


@dataclass(frozen=True)
class Finding:
    """What an experiment found: one of the prediction's choices, and a sentence on how."""

    answer: object
    story: str


class Lesson:
    """`name` is what the reader's record, and so a host's roster, calls it."""

    panel = Panel

    def __init__(self, name: str) -> None:
        if not (isinstance(name, str) and 0 < len(name) <= 80 and name.isprintable()):
            raise InputError("A lesson's name is a text of 1 to 80 printable characters.")
        self.name = name

    def prediction(
        self, question: str, choices: Sequence[object], experiment: Callable[[], Finding]
    ) -> "Prediction":
        """Ask for a guess. `experiment` runs only once the reader has committed to one."""
        return Prediction(self.name, question, [*map(str, choices)], experiment)

    def exercise(self, check: Callable[P, Verdict]) -> Callable[P, Verdict]:
        """Decorate the function that judges an answer, so that its verdicts enter the record."""

        @wraps(check)
        def judged(*arguments: P.args, **keywords: P.kwargs) -> Verdict:
            verdict = check(*arguments, **keywords)
            if not isinstance(verdict, Verdict):
                raise InputError("An exercise must return solved(…), not_quite(…) or not_yet(…).")
            for lab in (each for each in arguments if isinstance(each, Lab)):
                for sent in lab.forgive_reverts()[:1]:
                    verdict = verdict.after(f"A step reverted with `{sent.revert}`.")
            if verdict.tried:
                store.note(partial(self._with_try, verdict.passed))
            return verdict.and_then(store.news())

        return judged

    def _with_try(self, solved: bool, record: Record) -> Record:
        earlier = record.exercises.get(self.name)
        if earlier and earlier.solved:
            return record
        attempts = Attempts(tries=earlier.tries + 1 if earlier else 1, solved=solved)
        return record.merged(Record(exercises={self.name: attempts}))


class Prediction(ShownAsWidget):
    asked: ClassVar["WeakSet[Prediction]"] = WeakSet()

    def __init__(
        self, lesson: str, question: str, choices: list[str], experiment: Callable[[], Finding]
    ) -> None:
        if not 2 <= len(set(choices)) == len(choices) <= 8 or max(map(len, choices)) > 80:
            raise InputError("A prediction needs 2 to 8 different choices, of up to 80 characters.")
        self._lesson, self._experiment = lesson, experiment
        self._asking = Asking("Your guess", question, choices)
        self.widget = Question(self._answer)
        self.widget.ask(self._asking)
        self.asked.add(self)

    def __repr__(self) -> str:
        return f"{self._asking.question}\nChoose: {' | '.join(self._asking.choices)}"

    def replies(self) -> Json:
        """Return how it looks after each choice, so that a web page can answer with no Python."""
        with suppress(Exception):  # The reader's own Python will then say what failed.
            finding = self._find()
            return {each: asdict(self._judged(each, finding)) for each in self._asking.choices}
        return {}

    def _find(self) -> Finding:
        finding = self._experiment()
        if str(finding.answer) not in self._asking.choices:
            raise InputError(f"It found {str(finding.answer)!r}, which is not one of the choices.")
        return finding

    def _judged(self, chosen: str, finding: Finding) -> Asking:
        answer = str(finding.answer)
        if chosen == answer:
            reply = card("good", f"Yes: {answer}.", finding.story)
        else:
            reply = card("warn", f"You said {chosen}. The answer: {answer}.", finding.story)
        return replace(self._asking, given=chosen, answer=answer, reply=reply)

    def _answer(self, chosen: str) -> None:
        asking = self._asking
        self.widget.ask(replace(asking, given=chosen, reply=card("info", "Trying it…")))
        try:
            finding = self._find()
        except Exception as error:  # In a widget's callback, nothing else would show it.
            said = str(error) if isinstance(error, LabError) else repr(error)
            self.widget.ask(replace(asking, reply=card("bad", "The experiment failed.", said)))
            return
        question, choices = asking.question[:600], tuple(asking.choices)
        guess = Guess(question=question, choices=choices, chosen=chosen, answer=str(finding.answer))
        store.note(lambda kept: kept.merged(record_from({"predictions": {self._lesson: guess}})))
        judged, news = self._judged(chosen, finding), store.news()
        warning = card("warn", "", news) if news else ""
        self.widget.ask(replace(judged, reply=judged.reply + warning))
