"""The records that readers have sent to a room, and the prediction that the projector shows."""

from functools import lru_cache
from threading import Lock

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.progress.record import MAX_BYTES, Record, parse_record
from vorq_lab.room.roster import Records, split
from vorq_lab.room.seats import MAX_SEATS
from vorq_lab.room.store import Store, StoredSeat

_parsed = lru_cache(maxsize=2 * MAX_SEATS)(parse_record)  # The pages ask again and again.


class Cohort:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self.lesson: str | None = None  # The one whose prediction is on the projector.
        self.with_answer = False

    def records(self) -> Records:
        return {name: _parsed(t) if t else None for name, t in self._store.records().items()}

    def add(self, seat: StoredSeat, record: Record) -> None:
        """Add to what a seat has sent before, since a notebook may know only its own lesson."""
        with self._lock:
            text = (self.records().get(seat.name) or Record()).merged(record).model_dump_json()
            if len(text) > MAX_BYTES:
                raise InputError(f"A seat's record may hold {MAX_BYTES:,} bytes at most.")
            self._store.save_record(seat, text)

    def show(self, lesson: object, *, with_answer: bool = False) -> None:
        """Put a lesson's split on the projector or, with None, take it off."""
        if lesson is not None and not (isinstance(lesson, str) and split(self.records(), lesson)):
            raise InputError("Nobody has sent a guess for that lesson yet.")
        self.lesson, self.with_answer = lesson, with_answer

    def shown(self) -> Json | None:
        found = split(self.records(), self.lesson) if self.lesson else None
        hidden = {} if self.with_answer else {"answer": None, "commonest_wrong": None}
        return found and found | hidden
