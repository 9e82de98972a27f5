"""Shows a reader their record, and lets them send it to a room or save it as a file."""

from vorq_lab.errors import InputError
from vorq_lab.progress import store
from vorq_lab.progress.record import Record
from vorq_lab.report.markup import render
from vorq_lab.room.client import send_record
from vorq_lab.room.link import IN_BROWSER
from vorq_lab.stage.widgets.controls import Button, Control, Heading, Text
from vorq_lab.stage.widgets.form import Form

FILE_NAME = "vorq-progress.json"
_LONGEST = 80
_NAME, _ADDRESS, _CODE = "your name", "room address", "room code"


class Sharing(Form["Sharing"]):
    """What is sent or saved is always the record on show."""

    def __init__(self) -> None:
        self._kept, self._typed = Record(), dict.fromkeys((_NAME, _ADDRESS, _CODE), "")
        controls: list[Control[Sharing]] = [
            *(Heading("Your record"), self._field(_NAME)),
            Button("Refresh", lambda _: self._load(), "Take in what you have done since."),
            Button("Save as a file", Sharing._save),
            Heading("A workshop's room"),
            # In a browser, the room is the one that served the page.
            *map(self._field, [_CODE] if IN_BROWSER else [_ADDRESS, _CODE]),
            Button("Send to the room", Sharing._send),
        ]
        super().__init__(self, controls, below=lambda _: render("record", self._record.to_text()))
        self._load()

    def __repr__(self) -> str:
        return "Your record: its guesses, exercises and readiness check, and the ways to share it."

    @property
    def _record(self) -> Record:
        return self._kept.model_copy(update={"name": self._typed[_NAME].strip()})

    def _field(self, label: str) -> Text["Sharing"]:
        def write(_: object, text: str) -> None:
            if len(text) > _LONGEST or not text.replace("\u200d", "").isprintable():
                raise InputError(f"That takes up to {_LONGEST} printable characters.")
            self._typed[label] = text

        return Text(label, (), lambda _: self._typed[label], write)

    def _load(self) -> None:
        def show(record: Record) -> None:
            self._kept = record
            self.draw()

        store.update(lambda record: record, show)

    def _named_record(self) -> Record:
        if not self._record.name:
            raise InputError("Type your name first, so that the host knows whose record it is.")
        return self._record

    def _save(self) -> str:
        self._widget.download(FILE_NAME, self._named_record().to_text())
        return f"Your browser is saving {FILE_NAME}. Give that file to your host."

    def _send(self) -> str:
        record = self._named_record()
        return send_record(record, self._typed[_ADDRESS], self._typed[_CODE], record.name)


def share() -> Sharing:
    return Sharing()
