"""Who sits in a room: joining, renaming, moving to another device, and being removed."""

from threading import RLock

from vorq_lab.errors import InputError
from vorq_lab.room.hand_in import clean_name
from vorq_lab.room.store import Store, StoredSeat
from vorq_lab.room.tokens import hashed

MAX_SEATS = 60

_LOST = {
    "removed": "The host has removed your seat. You can join again, and start afresh.",
    "moved": "Your seat has moved to another device.",
    None: "You have no seat in this room. Join it first.",
}


class Conflict(InputError):
    """The request is well formed, but the room is in no state for it."""


class NoSeat(InputError):
    def __init__(self, lost: bool, message: str) -> None:
        super().__init__(message)
        self.lost = lost  # Whether the token once had a seat.


class Seats:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, RLock()

    def of(self, token: str) -> StoredSeat:
        if seat := self._store.seat_with(hashed(token)):
            return seat
        why = self._store.why_lost(hashed(token))
        raise NoSeat(why is not None, _LOST[why])

    def named(self, name: object) -> StoredSeat:
        for seat in self._store.seats():
            if seat.name == name:
                return seat
        raise InputError("No seat has that name.")

    def join(self, name: object, token: object, *, rename: bool = True) -> StoredSeat:
        """Seat a token, or rename its seat. With no name or no `rename`, a seat keeps its name.

        The attendee makes the token, so a join whose answer was lost can be sent again.
        """
        if not (isinstance(token, str) and token.isascii() and 20 <= len(token) <= 64):
            raise InputError("token must be 20 to 64 random ASCII characters.")
        with self._lock:
            own, seats = self._store.seat_with(hashed(token)), self._store.seats()
            if own and (name == "" or not rename):
                return own
            if name == "":
                raise InputError("Give your name too, so that the host knows whose seat it is.")
            name = clean_name(name)
            namesake = next((s for s in seats if s.name.casefold() == name.casefold()), None)
            if namesake and namesake != own:
                if not namesake.moving:
                    raise Conflict(
                        "That name is taken. Choose another. If the seat is yours, ask the host "
                        "to move it to this device."
                    )
                if own:
                    raise Conflict(f"Ask the host to remove your other seat, {own.name}, first.")
                self._store.move_seat(namesake, hashed(token))
            elif own:
                self._store.rename_seat(own, name)
            elif len(seats) >= MAX_SEATS:
                raise Conflict(f"The room is full: it has {MAX_SEATS} seats.")
            else:
                self._store.add_seat(name, hashed(token))
            return self.of(token)
