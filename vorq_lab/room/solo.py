"""A round of one's own, on the twin, with the bots for company."""

from collections.abc import Mapping

from vorq_lab.daemon.config import Config
from vorq_lab.network import Engine
from vorq_lab.room.board import ranking
from vorq_lab.room.bots import HABITS, bot_configs
from vorq_lab.room.cost_words import practice_warning
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import HandIn, clean_name
from vorq_lab.room.link import serving_room
from vorq_lab.room.round import brief, build_round, load_round, practice_round
from vorq_lab.room.shown import Message, RoundReport, config_message
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

ROUND, SEED = "outage", 11


def play_the_bots(configs: Mapping[str, Config], seed: int, engine: Engine) -> Trace:
    template = load_round(ROUND)
    own = {name: HandIn.of(config).config_in(template) for name, config in configs.items()}
    return simulate(
        build_round(template, own | bot_configs(len(HABITS), template), {}, seed), engine
    )


class SoloSeat(Message):
    """The reader is the host too: asking for a result plays the config last handed in."""

    def __init__(self, name: str) -> None:
        self._name, self._template = clean_name(name), load_round(ROUND)
        self._waiting: Config | None = None
        self._report: RoundReport | None = None
        self._played = 0
        self.last_sent: HandIn | None = None
        text = "To play with the room, take a seat on its page, and join again."
        super().__init__(f"Seated as {self._name}, with the bots.", text if serving_room() else "")

    def brief(self) -> str:
        return brief(self._template)

    def hand_in(self, config: Config) -> Message:
        warning = practice_warning(simulate(self.practice(config), "twin"))
        self._waiting, self.last_sent = config, HandIn.of(config)
        title = f"Ready to play the bots in the {ROUND} round. Nothing was sent to a room."
        return config_message(title, self.last_sent.in_words(), warning)

    def held(self) -> HandIn | None:
        return self.last_sent

    def practice(self, config: Config | HandIn) -> Scenario:
        own = HandIn.of(config).config_in(self._template)
        return practice_round(self._template, self._template.providers[0].reputation, own)

    def result(self) -> RoundReport | Message:
        if self._waiting:
            trace = play_the_bots({self._name: self._waiting}, SEED, "twin")
            self._waiting, self._played, rows = None, self._played + 1, ranking(trace)
            own = next(row for row in rows if row["name"] == self._name)
            cost = cost_most(trace, self._name)
            own = own | {"number": self._played, "played_as": self._name, "cost": cost}
            self._report = RoundReport(trace, own, rows, "Your run against the bots.")
        return self._report or Message("No result yet.", "Hand in a config first.")
