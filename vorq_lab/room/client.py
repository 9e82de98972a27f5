"""An attendee's seat in a room, from a notebook."""

from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import Json
from vorq_lab.progress.record import Record, record_from
from vorq_lab.room.board import ranking, reranked
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.link import Link, link_to, serving_room
from vorq_lab.room.shown import Message, RoundReport, config_message
from vorq_lab.scenario.file import parse_scenario
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate


class Seat(Message):
    """A seat in a room. `state` is what the room says of it."""

    def __init__(self, link: Link, state: Json) -> None:
        self._link = link
        self.last_sent: HandIn | None = None  # From this notebook, and not from the form.
        super().__init__(f"Seated as {state['name']}.", "")

    def brief(self) -> str:
        """Say what the next round is like. The host may choose another at any time."""
        state = self._link.ask("GET", "seat")
        if not state["next"]["open"]:
            return "The host has yet to choose the next round."
        return f"{state['next']['brief']} {state['warning']}".strip()

    def held(self) -> HandIn | None:
        """Return the config that the room holds for this seat, if it holds one."""
        keys = self._link.ask("GET", "seat")["hand_in"]
        return HandIn(**keys) if keys else None

    def hand_in(self, config: Config) -> Message:
        """Send the config's capacity keys. A later hand-in replaces it."""
        keys = HandIn.of(config)
        state = self._link.ask("PUT", "seat/config", keys.model_dump(exclude_defaults=True))
        self.last_sent = keys
        title = f"Handed in for the {state['next']['name']} round."
        said = config_message(title, keys.in_words(), state["warning"])
        if state["playing"] and not state["recording"]:
            said.title += f" Round {state['round']['number']} is playing, and does not use it."
        return said

    def add_record(self, record: Json) -> str:
        """Send a progress record, and return the name that the host sees it under."""
        return str(self._link.ask("PUT", "seat/record", record)["name"])

    def practice(self, config: Config | HandIn) -> Scenario:
        """Return the next round for you alone, on a practice seed and without its incidents."""
        text = self._link.ask("GET", "seat/practice")["scenario"]
        scenario = parse_scenario(text, source="practice")
        you = scenario.providers[0].replace(config=HandIn.of(config).config_in(scenario))
        return scenario.replace(providers=[you])

    def result(self) -> RoundReport | Message:
        """Return your last round that has ended."""
        state = self._link.ask("GET", "seat")
        live = state["playing"] and not state["recording"]
        own = state["last"]
        if live or not own:
            waiting = "The round is playing." if live else "No result yet."
            return Message(waiting, "Ask again when the round has ended.")
        ended = self._link.ask("GET", f"rounds/{own['number']}")
        trace = simulate(parse_scenario(ended["scenario"], source="the round"), "twin")
        if ranking(trace) != ended["ranking"]:
            raise LabError(
                "This VORQ Lab replays the round differently from the room's, so it is probably "
                f"another version. Your rank is {own['rank']}. {own['cost']}"
            )
        if own["pending"]:
            own |= {"cost": cost_most(trace, own["played_as"]), "pending": False}
        source = "Your run, replayed here and checked against the room's chain."
        return RoundReport(trace, own, reranked(ended["ranking"], ended["names"]), source)


def take_seat(address: str, code: str, name: str, *, rename: bool) -> Seat:
    """Join a room. If this user has a seat there, only `rename` gives it the new name."""
    link = link_to(address, code)
    body = {"code": code, "name": name.strip(), "token": link.token, "rename": rename}
    return Seat(link, link.ask("POST", "join", body))


def seat_from_the_form() -> Seat | None:
    """Return this browser's seat in the room that served it the course, if it has one."""
    link = serving_room()
    try:
        return Seat(link, link.ask("GET", "seat")) if link else None
    except InputError:
        return None


def send_record(record: Record | Json, address: str = "", code: str = "", name: str = "") -> str:
    """Add a record to this user's seat, taking one under `name` if need be, and say so."""
    body = record_from(record).model_dump(mode="json")
    seat = None if code.strip() else seat_from_the_form()
    seat = seat or take_seat(address, code, name, rename=False)
    return f"Sent. The host sees it under your seat's name, {seat.add_record(body)}."
