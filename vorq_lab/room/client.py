"""An attendee's seat, from a notebook."""

import hashlib
from dataclasses import dataclass
from typing import Any

import httpx
from platformdirs import user_cache_path

from vorq_lab.api.report import Report
from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError, LabError
from vorq_lab.room.board import Json, ranking, ranking_table
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.store import new_token
from vorq_lab.scenario.file import parse_scenario
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.views.document import Block, Note
from vorq_lab.views.history import history
from vorq_lab.views.page import Shown, card

_TOP = 5


@dataclass(frozen=True, repr=False)
class Message(Shown):
    title: str
    text: str

    def __repr__(self) -> str:
        return f"{self.title} {self.text}"

    def _html(self) -> str:
        return card("info", self.title, self.text)


class RoundReport(Report):
    """How one seat did. `trace` is the whole round."""

    def __init__(self, trace: Trace, own: Json, rows: list[Json]) -> None:
        self.trace, self._own, self._rows = trace, own, rows
        self._title = f"Round {own['number']}: {trace.scenario.name}"

    def to_json(self) -> Json:
        return self._own

    def _blocks(self) -> list[Block]:
        own = self._own
        shown = [row for i, row in enumerate(self._rows) if i < _TOP or row["name"] == own["name"]]
        return [
            Note(
                "info", f"Round {own['number']}: your rank is {own['rank']} of {len(self._rows)}."
            ),
            ranking_table(shown),
            Note("warn" if own["penalties"] else "info", "What cost you most?", own["cost"]),
            history(self.trace, own["name"], 220),
            "Your run, replayed on the twin and checked against the room's chain.",
        ]


class Seat(Shown):
    def __init__(self, address: str, code: str, name: str, token: str | None = None) -> None:
        address = address.strip().rstrip("/")
        self._address = address if "://" in address else f"http://{address}"
        self._token = token or _own_token(self._address, code, name)
        self._state = self._ask("POST", "join", {"code": code, "name": name, "token": self._token})

    def hand_in(self, config: Config) -> Message:
        """Send the config's capacity keys. A later hand-in replaces it."""
        sent = HandIn.of(config).model_dump(exclude_defaults=True)
        self._state = self._ask("PUT", "seat/config", sent)
        keys = ", ".join(f"{key}: {value}".removesuffix(".0") for key, value in sent.items())
        return Message(f"Handed in for the {self._state['next']['name']} round.", f"`{keys}`")

    def practice(self, config: Config) -> Scenario:
        """Return the next round for you alone, on a practice seed and without its incidents."""
        scenario = parse_scenario(self._ask("GET", "seat/practice")["scenario"], source="practice")
        you = scenario.providers[0]
        own = HandIn.of(config).config_for(you.config)
        return scenario.replace(providers=[you.replace(config=own)])

    def result(self) -> RoundReport | Message:
        """Return your last round that has ended."""
        self._state = self._ask("GET", "seat")
        if self._state["playing"] or not (own := self._state["last"]):
            waiting = "The round is playing." if self._state["playing"] else "No result yet."
            return Message(waiting, "Run this cell again when the round has ended.")
        ended = self._ask("GET", f"rounds/{own['number']}")
        trace = simulate(parse_scenario(ended["scenario"], source="the round"), "twin")
        if ranking(trace) != ended["ranking"]:
            raise LabError(
                "This VORQ Lab replays the round differently from the room's, so it is probably "
                f"another version. Your rank is {own['rank']}. {own['cost']}"
            )
        return RoundReport(trace, own, ended["ranking"])

    def __repr__(self) -> str:
        return repr(self._welcome())

    def _html(self) -> str:
        return self._welcome()._html()

    def _welcome(self) -> Message:
        upcoming = self._state["next"]
        title = f"Seated as {self._state['name']}. Next round: {upcoming['name']}."
        return Message(title, upcoming["brief"])

    def _ask(self, method: str, path: str, body: Json | None = None) -> Any:
        try:
            response = httpx.request(
                method,
                f"{self._address}/api/{path}",
                json=body,
                headers={"Authorization": f"Bearer {self._token}"},
                timeout=30,
                trust_env=False,  # A room is on the local network, which a proxy would not reach.
            )
            answer = response.json()
            refusal = None if response.is_success else answer["error"]
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
            raise LabError(
                f"No room answers at {self._address}. Check the address on the projector, and "
                "try again: your seat and your last hand-in are kept."
            ) from None
        if refusal:
            raise InputError(refusal)
        return answer


def _own_token(*seat: str) -> str:
    """Keep a seat's token on this machine, so that joining again finds the same seat."""
    key = hashlib.sha256(" ".join(" ".join(seat).casefold().split()).encode()).hexdigest()
    path = user_cache_path("vorq-lab", ensure_exists=True) / f"seat-{key[:16]}"
    if not path.exists():
        path.touch(0o600)
        path.write_text(new_token())
    return path.read_text()
