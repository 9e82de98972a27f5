"""The room's SQLite file. Whatever a method writes is on disk before it returns."""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from vorq_lab.errors import InputError

Json = dict[str, Any]

FORMAT_VERSION = 1
APPLICATION_ID = 0x564F5251  # "VORQ"
CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that a projector could blur into another.

_SCHEMA = f"""
CREATE TABLE room (code TEXT NOT NULL, host_token TEXT NOT NULL, projector_token TEXT NOT NULL);
CREATE TABLE seats (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, hand_in TEXT);
CREATE TABLE reputations (name TEXT PRIMARY KEY, reputation INTEGER NOT NULL);
CREATE TABLE rounds (number INTEGER PRIMARY KEY, scenario TEXT NOT NULL, result TEXT);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
"""


class Store:
    def __init__(self, path: Path | None) -> None:
        """With no path, nothing outlasts the process."""
        self._lock = RLock()
        try:
            if path and not path.exists():
                path.touch(0o600)  # It holds the host's token.
            self._db = sqlite3.connect(path or ":memory:", check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            self._open(path)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot be used for a room ({error}).") from None
        self.code, self.host_token, self.projector_token = self._rows("SELECT * FROM room")[0]

    def _open(self, path: Path | None) -> None:
        if not self._rows("SELECT 1 FROM sqlite_master"):
            code = "".join(secrets.choice(CODE_LETTERS) for _ in range(6))
            self._db.executescript(f"BEGIN; {_SCHEMA}")
            self._write("INSERT INTO room VALUES (?, ?, ?)", code, new_token(), new_token())
        if self._rows("PRAGMA application_id")[0][0] != APPLICATION_ID:
            raise InputError(f"{path}: is a database, but not a room's. Choose another file.")
        if self._rows("PRAGMA user_version")[0][0] != FORMAT_VERSION:
            raise InputError(f"{path}: was made by a newer VORQ Lab. Upgrade to open it.")

    def seats(self) -> dict[str, Json | None]:
        """Return each seat's hand-in, by name."""
        rows = self._rows("SELECT name, hand_in FROM seats ORDER BY name")
        return {name: hand_in and json.loads(hand_in) for name, hand_in in rows}

    def name_of(self, token_hash: str) -> str | None:
        rows = self._rows("SELECT name FROM seats WHERE token_hash = ?", token_hash)
        return rows[0][0] if rows else None

    def add_seat(self, name: str, token_hash: str) -> None:
        self._write("INSERT INTO seats VALUES (?, ?, NULL)", name, token_hash)

    def remove_seat(self, name: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM seats WHERE name = ?", (name,))
            db.execute("DELETE FROM reputations WHERE name = ?", (name,))

    def save_hand_in(self, name: str, hand_in: Json) -> None:
        self._write("UPDATE seats SET hand_in = ? WHERE name = ?", json.dumps(hand_in), name)

    def reputations(self) -> dict[str, int]:
        return {row["name"]: row["reputation"] for row in self._rows("SELECT * FROM reputations")}

    def reset_reputations(self) -> None:
        self._write("DELETE FROM reputations")

    def add_round(self, scenario: str) -> None:
        self._write("INSERT INTO rounds (scenario) VALUES (?)", scenario)

    def scenario(self, number: int) -> str:
        return str(self._rows("SELECT scenario FROM rounds WHERE number = ?", number)[0][0])

    def results(self) -> dict[int, Json | None]:
        """Return each round's result by its number. One that has not ended has None."""
        rows = self._rows("SELECT number, result FROM rounds ORDER BY number")
        return {number: result and json.loads(result) for number, result in rows}

    def end_round(self, number: int, result: Json) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE rounds SET result = ? WHERE number = ?", (json.dumps(result), number)
            )
            db.executemany(
                "REPLACE INTO reputations VALUES (:name, :reputation)", result["ranking"]
            )

    def drop_unfinished(self) -> None:
        self._write("DELETE FROM rounds WHERE result IS NULL")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def _write(self, sql: str, *values: object) -> None:
        with self._transaction() as db:
            db.execute(sql, values)

    def _rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()


def new_token() -> str:
    return secrets.token_urlsafe(18)
