"""Shows a reader their record, and lets them send it to a room or save it as a file."""

from collections.abc import Callable

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.course.readiness import score_card
from vorq_lab.errors import InputError
from vorq_lab.progress import store
from vorq_lab.progress.readiness import judge
from vorq_lab.progress.record import Record
from vorq_lab.report.markup import render
from vorq_lab.report.page import card, html_table
from vorq_lab.room.client import send_record
from vorq_lab.room.roster import in_course_order
from vorq_lab.stage.widgets.controls import Button, Control, Heading, Text
from vorq_lab.stage.widgets.form import KEEP_REPLY, Form
from vorq_lab.words import counted

FILE_NAME = "vorq-progress.json"
_LONGEST = 80
_NAME, _ADDRESS, _CODE = "your name", "room address", "room code"


class Sharing(Form["Sharing"]):
    """What is sent or saved is the record as it is kept now, which is then on show."""

    watches = True

    def __init__(self) -> None:
        self._kept, self._typed = Record(), dict.fromkeys((_NAME, _ADDRESS, _CODE), "")
        self._news = ""
        controls: list[Control[Sharing]] = [
            Heading("Your record"),
            self._field(_NAME),
            Button("Save as a file", lambda _: self._load(self._save)),
            Heading("A workshop's room"),
            # In a browser, the room is the one that served the page.
            *map(self._field, [_CODE] if IN_BROWSER else [_ADDRESS, _CODE]),
            Button("Send to the room", lambda _: self._load(self._send)),
        ]
        super().__init__(self, controls, below=lambda _: self._summary())
        self.look()

    def __repr__(self) -> str:
        return "Your record: its guesses, exercises and readiness check, and the ways to share it."

    def look(self) -> None:
        self._load(lambda: KEEP_REPLY)

    def _summary(self) -> str:
        return (card("warn", "", self._news) if self._news else "") + _summary(self._record)

    @property
    def _record(self) -> Record:
        return self._kept.model_copy(update={"name": self._typed[_NAME].strip()})

    def _field(self, label: str) -> Text["Sharing"]:
        def write(_: object, text: str) -> None:
            if len(text) > _LONGEST or not text.replace("\u200d", "").isprintable():
                raise InputError(f"That takes up to {_LONGEST} printable characters.")
            self._typed[label] = text

        return Text(label, (), lambda _: self._typed[label], write)

    def _load(self, then: Callable[[], object]) -> object:
        """Read the record, and then act on it. In a browser that happens a moment later."""

        def show(record: Record) -> None:
            self._kept = record
            self._news = store.news() or self._news
            self.report(then)

        store.update(lambda record: record, show)
        return KEEP_REPLY

    def _named_record(self) -> Record:
        if not self._record.name:
            raise InputError("Type your name first, so that the host knows whose record it is.")
        return self._record

    def _save(self) -> str:
        self.widget.download(FILE_NAME, self._named_record().to_text())
        return f"Your browser is saving {FILE_NAME}. Give that file to your host."

    def _send(self) -> str:
        record = self._record  # A seat has its name already.
        return send_record(record, self._typed[_ADDRESS], self._typed[_CODE], record.name)


def _summary(record: Record) -> str:
    if record.readiness:
        html = score_card(judge(record.readiness))
    else:
        html = card("info", "No readiness check yet.", "Take it, and its result shows here.")
    rows = [_lesson_row(record, lesson) for lesson in in_course_order([record])]
    if rows:
        html += html_table(("lesson", "your first guess", "exercise"), rows, align_left=True)
    return render("record", html, record.to_text())


def _lesson_row(record: Record, lesson: str) -> tuple[str, str, str]:
    guess, attempts = record.predictions.get(lesson), record.exercises.get(lesson)
    guessed = exercise = "–"
    if guess:
        guessed = f"{'✓' if guess.chosen == guess.answer else '✕'} {guess.chosen}"
    if attempts:
        state = "✓ solved" if attempts.solved else "✕ not solved"
        exercise = f"{state} after {counted(attempts.tries, 'try')}"
    return lesson, guessed, exercise


def share() -> Sharing:
    return Sharing()
