"""An attendee's seat in a room, from a notebook."""

from vorq_lab.daemon.config import Config
from vorq_lab.errors import LabError
from vorq_lab.files import Json
from vorq_lab.progress.record import Record, record_from
from vorq_lab.room.board import ranking, renamed
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.link import Link, link_to
from vorq_lab.room.shown import Message, RoundReport, handed_in
from vorq_lab.scenario.file import parse_scenario
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate


class Seat(Message):
    """Joins when it is made. Joining again under another name renames the seat."""

    def __init__(self, link: Link, code: str, name: str) -> None:
        self._link = link
        state = link.ask("POST", "join", {"code": code, "name": name, "token": link.token})
        upcoming = state["next"]
        title = f"Seated as {state['name']}. Next round: {upcoming['name']}."
        super().__init__(title, f"{upcoming['brief']} {state['warning']}".strip())

    def hand_in(self, config: Config) -> Message:
        """Send the config's capacity keys. A later hand-in replaces it."""
        keys = HandIn.of(config)
        state = self._link.ask("PUT", "seat/config", keys.model_dump(exclude_defaults=True))
        said = handed_in(state["next"]["name"], keys.in_words(), state["warning"])
        if state["playing"] and not state["recording"]:
            said.title += f" Round {state['round']['number']} is playing, and does not use it."
        return said

    def practice(self, config: Config) -> Scenario:
        """Return the next round for you alone, on a practice seed and without its incidents."""
        text = self._link.ask("GET", "seat/practice")["scenario"]
        scenario = parse_scenario(text, source="practice")
        you = scenario.providers[0].replace(config=HandIn.of(config).config_in(scenario))
        return scenario.replace(providers=[you])

    def result(self) -> RoundReport | Message:
        """Return your last round that has ended."""
        state = self._link.ask("GET", "seat")
        live = state["playing"] and not state["recording"]
        if live or not (own := state["last"]):
            waiting = "The round is playing." if live else "No result yet."
            return Message(waiting, "Run this cell again when the round has ended.")
        ended = self._link.ask("GET", f"rounds/{own['number']}")
        trace = simulate(parse_scenario(ended["scenario"], source="the round"), "twin")
        if ranking(trace) != ended["ranking"]:
            raise LabError(
                "This VORQ Lab replays the round differently from the room's, so it is probably "
                f"another version. Your rank is {own['rank']}. {own['cost']}"
            )
        if own["pending"]:
            own |= {"cost": cost_most(trace, own["name"]), "pending": False}
        source = "Your run, replayed on the twin and checked against the room's chain."
        return RoundReport(trace, own, renamed(ended["ranking"], ended["names"]), source)


def send_record(record: Record | Json, address: str = "", code: str = "", name: str = "") -> str:
    """Add a record to this user's seat, taking one under `name` if need be, and say so."""
    body = record_from(record).model_dump(mode="json")
    link = link_to(address, code, name)
    link.ask("POST", "join", {"code": code, "name": name.strip(), "token": link.token})
    return f"Sent. The host sees it under the name {link.ask('PUT', 'seat/record', body)['name']}."
