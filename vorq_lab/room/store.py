"""The room's SQLite file. Whatever a method writes is on disk before it returns."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any, Literal

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.room.schema import APPLICATION_ID, FORMAT_1, FORMAT_VERSION, MIGRATIONS
from vorq_lab.room.tokens import new_token

Loss = Literal["removed", "moved"]

CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that a projector could blur into another.


@dataclass(frozen=True)
class StoredSeat:
    id: int
    name: str
    hand_in: Json | None
    handed_in_for: int  # The number of the round that was next when the hand-in came.
    moving: bool  # Whether the next device to join under this name takes the seat over.


@dataclass(frozen=True)
class Entrant:
    """A person's part in one round. The seat and its name are None once it has been removed."""

    played_as: str
    seat: int | None
    name: str | None
    cost: str | None


class Store:
    def __init__(self, path: Path | None) -> None:
        """With no path, nothing outlasts the process."""
        self._lock = RLock()
        try:
            if path and not path.exists():
                path.touch(0o600)  # It holds the host's token.
            self._db = sqlite3.connect(path or ":memory:", check_same_thread=False)
            self._open(path)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot be used for a room ({error}).") from None
        keys = self._rows("SELECT code, host_token, projector_token FROM room")[0]
        self.code, self.host_token, self.projector_token = keys

    def _open(self, path: Path | None) -> None:
        if not self._rows("SELECT 1 FROM sqlite_master"):
            code = "".join(secrets.choice(CODE_LETTERS) for _ in range(6))
            self._db.executescript(f"BEGIN; {FORMAT_1}")
            self._write("INSERT INTO room VALUES (?, ?, ?)", code, new_token(), new_token())
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{path}: is a database, but not a room's. Choose another file.")
        while (version := self._value("PRAGMA user_version")) in MIGRATIONS:
            with self._transaction() as db:
                db.executescript(f"BEGIN; {MIGRATIONS[version]}")
        if version != FORMAT_VERSION:
            raise InputError(f"{path}: was made by a newer VORQ Lab. Upgrade to open it.")

    def seats(self) -> list[StoredSeat]:
        return self._seats("ORDER BY name")

    def seat_with(self, token_hash: str) -> StoredSeat | None:
        return next(iter(self._seats("WHERE token_hash = ?", token_hash)), None)

    def why_lost(self, token_hash: str) -> Loss | None:
        why: Loss | None = self._value(
            "SELECT why FROM lost_seats WHERE token_hash = ?", token_hash
        )
        return why

    def add_seat(self, name: str, token_hash: str) -> None:
        self._write("INSERT INTO seats (name, token_hash) VALUES (?, ?)", name, token_hash)

    def rename_seat(self, seat: StoredSeat, name: str) -> None:
        with self._transaction() as db:
            db.execute("UPDATE seats SET name = ? WHERE id = ?", (name, seat.id))
            db.execute("UPDATE reputations SET name = ? WHERE name = ?", (name, seat.name))

    def set_moving(self, seat: StoredSeat, moving: bool) -> None:
        self._write("UPDATE seats SET moving = ? WHERE id = ?", moving, seat.id)

    def move_seat(self, seat: StoredSeat, token_hash: str) -> None:
        with self._transaction() as db:
            _note_loss(db, seat, "moved")
            db.execute(
                "UPDATE seats SET token_hash = ?, moving = 0 WHERE id = ?", (token_hash, seat.id)
            )

    def remove_seat(self, seat: StoredSeat) -> None:
        with self._transaction() as db:
            _note_loss(db, seat, "removed")
            db.execute("DELETE FROM seats WHERE id = ?", (seat.id,))
            db.execute("DELETE FROM reputations WHERE name = ?", (seat.name,))

    def save_hand_in(self, seat: StoredSeat, hand_in: Json, for_round: int) -> None:
        sql = "UPDATE seats SET hand_in = ?, handed_in_for = ? WHERE id = ?"
        self._write(sql, json.dumps(hand_in), for_round, seat.id)

    def records(self) -> dict[str, str | None]:
        """Return the text of each seat's record, by name."""
        return dict(self._rows("SELECT name, record FROM seats ORDER BY name"))

    def save_record(self, seat: StoredSeat, record: str) -> None:
        self._write("UPDATE seats SET record = ? WHERE id = ?", record, seat.id)

    def reputations(self) -> dict[str, int]:
        return dict(self._rows("SELECT name, reputation FROM reputations"))

    def reset_reputations(self) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM reputations")
            db.execute("UPDATE room SET was_reset = 1")

    def was_reset(self) -> bool:
        """Return whether reputations were reset since the last round was played."""
        return bool(self._value("SELECT was_reset FROM room"))

    def next_round(self) -> Json:
        """Return the index and name of the round last chosen, and whether hand-ins are `open`."""
        return dict(json.loads(self._value("SELECT next_round FROM room") or "{}"))

    def save_next_round(self, index: int, name: str, *, is_open: bool) -> None:
        chosen = {"index": index, "name": name, "open": is_open}
        self._write("UPDATE room SET next_round = ?", json.dumps(chosen))

    def add_round(self, scenario: str, seats: Mapping[str, int]) -> int:
        """Store a round in place of any that did not end, and return its number."""
        with self._transaction() as db:
            db.execute("DELETE FROM rounds WHERE result IS NULL")
            db.execute("DELETE FROM players WHERE round NOT IN (SELECT number FROM rounds)")
            db.execute("UPDATE room SET was_reset = 0")
            number = db.execute("INSERT INTO rounds (scenario) VALUES (?)", (scenario,)).lastrowid
            rows = [(number, name, seat) for name, seat in seats.items()]
            db.executemany("INSERT INTO players VALUES (?, ?, ?, NULL)", rows)
        assert number
        return number

    def rounds(self) -> dict[int, bool]:
        """Return whether each round has ended, by its number."""
        rows = self._rows("SELECT number, result IS NOT NULL FROM rounds ORDER BY number")
        return {number: bool(ended) for number, ended in rows}

    def scenario(self, number: int) -> str:
        return str(self._value("SELECT scenario FROM rounds WHERE number = ?", number))

    def result(self, number: int) -> Json:
        result = json.loads(self._value("SELECT result FROM rounds WHERE number = ?", number))
        return {key: value for key, value in result.items() if key != "costs"}  # Format 1's.

    def players(self, number: int) -> list[Entrant]:
        sql = """SELECT players.name, seats.id, seats.name, cost
                 FROM players LEFT JOIN seats ON seats.id = seat WHERE round = ?"""
        return [Entrant(*row) for row in self._rows(sql, number)]

    def names(self, number: int) -> dict[str, str | None]:
        """Return what each player of a round is called now. A removed seat has no name."""
        return {player.played_as: player.name for player in self.players(number)}

    def last_ended_round_of(self, seat: StoredSeat) -> int | None:
        number: int | None = self._value(
            """SELECT max(round) FROM players JOIN rounds ON round = number
               WHERE seat = ? AND result IS NOT NULL""",
            seat.id,
        )
        return number

    def save_cost(self, number: int, played_as: str, cost: str) -> None:
        sql = "UPDATE players SET cost = ? WHERE round = ? AND name = ?"
        self._write(sql, cost, number, played_as)

    def end_round(self, number: int, result: Json) -> None:
        with self._transaction() as db:
            now_called = self.names(number)
            carried = {now_called.get(r["name"], r["name"]): r for r in result["ranking"]}
            db.execute(
                "UPDATE rounds SET result = ? WHERE number = ?", (json.dumps(result), number)
            )
            db.execute("UPDATE room SET was_reset = 0")
            db.executemany(
                "REPLACE INTO reputations VALUES (?, ?)",
                [(name, row["reputation"]) for name, row in carried.items() if name],
            )

    def _seats(self, which: str, *values: object) -> list[StoredSeat]:
        sql = f"SELECT id, name, hand_in, handed_in_for, moving FROM seats {which}"
        return [
            StoredSeat(seat, name, hand_in and json.loads(hand_in), for_round, bool(moving))
            for seat, name, hand_in, for_round, moving in self._rows(sql, *values)
        ]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def _write(self, sql: str, *values: object) -> None:
        with self._transaction() as db:
            db.execute(sql, values)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def _value(self, sql: str, *values: object) -> Any:
        return next((row[0] for row in self._rows(sql, *values)), None)


def _note_loss(db: sqlite3.Connection, seat: StoredSeat, why: Loss) -> None:
    db.execute(
        "REPLACE INTO lost_seats SELECT token_hash, ? FROM seats WHERE id = ?", (why, seat.id)
    )
