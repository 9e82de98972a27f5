"""A room's rules: who sits in it, and how its rounds are played. It knows nothing of HTTP."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, RLock, Thread
from time import monotonic

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import ConfigError
from vorq_lab.durations import clock_time
from vorq_lab.errors import InputError, LabError
from vorq_lab.room.board import Json, penalty_feed, ranking
from vorq_lab.room.bots import bot_configs
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import HandIn, clean_name
from vorq_lab.room.round import brief, build_round, practice_round
from vorq_lab.room.store import Store
from vorq_lab.scenario.file import dump_scenario, parse_scenario
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import Simulation, check_size
from vorq_lab.trace.trace import Trace

MAX_SEATS = 60
STEPS = 400  # The board is brought up to date this often in a round.


class Conflict(InputError):
    """The request is well formed, but the room is in no state for it."""


class Room:
    def __init__(
        self,
        store: Store,
        rounds: Sequence[Scenario],
        *,
        bots: int,
        pace: float,
        draw_seed: Callable[[], int] = lambda: secrets.randbits(48),
    ) -> None:
        """`bots` fill the room up to that many providers. A round lasts at least `pace` seconds."""
        self.store, self.rounds = store, rounds
        self._bots, self._pace, self._draw_seed = bots, pace, draw_seed
        self._lock, self._closing = RLock(), Event()
        self._thread: Thread | None = None
        self._live: Json | None = None
        self._notice = ""
        self._next = len(store.results()) % len(rounds)
        for number, result in store.results().items():
            if result is None:  # The server died in this round.
                self.replay(number)

    @property
    def playing(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def close(self) -> None:
        self._closing.set()
        self.wait()

    def seat_of(self, token: str) -> str | None:
        return self.store.name_of(_hash(token))

    def join(self, name: object, token: object) -> str:
        """The attendee makes the token, so a join whose answer was lost can be sent again."""
        name = clean_name(name)
        if not (isinstance(token, str) and token.isascii() and 20 <= len(token) <= 64):
            raise InputError("token must be 20 to 64 random ASCII characters.")
        with self._lock:
            if seated := self.seat_of(token):
                return seated
            seats = self.store.seats()
            if name.casefold() in map(str.casefold, seats):
                raise Conflict("That name is taken. Choose another, or ask the host to free it.")
            if len(seats) >= MAX_SEATS:
                raise Conflict(f"The room is full: it has {MAX_SEATS} seats.")
            self.store.add_seat(name, _hash(token))
        return name

    def hand_in(self, name: str, keys: HandIn) -> None:
        for template in self.rounds:
            try:
                keys.config_for(template.providers[0].config)
            except ConfigError as error:
                key = error.path.rpartition(".")[2]
                raise InputError(
                    f"In the {template.name} round, vorqd would refuse this: {key} {error.problem}"
                ) from None
        self.store.save_hand_in(name, keys.model_dump())

    def remove(self, name: str) -> None:
        with self._lock:
            self._must_be_idle()
            self.store.remove_seat(name)

    def choose(self, index: int) -> None:
        if not 0 <= index < len(self.rounds):
            raise InputError(f"Choose a round from 0 to {len(self.rounds) - 1}.")
        self._next = index

    def reset_reputations(self) -> None:
        with self._lock:
            self._must_be_idle()
            self.store.reset_reputations()

    def start(self) -> None:
        with self._lock:
            self._must_be_idle()
            template, configs = self.rounds[self._next], dict[str, Config]()
            for name, keys in self.store.seats().items():
                # A seat sits out if a round that was added since its hand-in refuses it.
                with suppress(ConfigError):
                    if keys:
                        configs[name] = HandIn(**keys).config_for(template.providers[0].config)
            configs |= bot_configs(self._bots - len(configs), template)
            if not configs:
                raise Conflict("Nobody has handed in a config yet.")
            scenario = build_round(template, configs, self.store.reputations(), self._draw_seed())
            check_size(scenario, "chain")
            self.store.drop_unfinished()
            self.store.add_round(dump_scenario(scenario))
            self._next = (self._next + 1) % len(self.rounds)
            self.replay(max(self.store.results()))

    def replay(self, number: int) -> None:
        """Play a round from its stored scenario. One that has ended changes nothing."""
        with self._lock:
            self._must_be_idle()
            if number not in self.store.results():
                raise InputError(f"There is no round {number}.")
            scenario = parse_scenario(self.store.scenario(number), source=f"round {number}")
            self._notice, self._live = "", _view(number, Trace(scenario, "chain"))
            self._thread = Thread(target=self._play, args=(number, scenario), daemon=True)
            self._thread.start()

    def board(self) -> Json:
        """What anyone in the room may see: no seed, no incident to come, and no config."""
        results = [result for result in self.store.results().values() if result]
        shown = self._live or (results[-1] if results else None)
        upcoming = self.rounds[self._next]
        return {
            "playing": self.playing,
            "notice": self._notice,
            "next": {"index": self._next, "name": upcoming.name, "brief": brief(upcoming)},
            "seats": [{"name": n, "ready": bool(keys)} for n, keys in self.store.seats().items()],
            "round": shown and {key: value for key, value in shown.items() if key != "costs"},
        }

    def seat(self, name: str) -> Json:
        """What one attendee may see: the board, their own config, and how they last did."""
        ended = [r for r in self.store.results().values() if r and name in r["costs"]]
        last = ended[-1] if ended else None
        row = last and next(row for row in last["ranking"] if row["name"] == name)
        return self.board() | {
            "name": name,
            "hand_in": self.store.seats().get(name),
            "last": last and {"number": last["number"], "cost": last["costs"][name], **(row or {})},
        }

    def practice(self, name: str) -> str:
        reputation = self.store.reputations().get(name)
        return dump_scenario(practice_round(self.rounds[self._next], reputation))

    def ended_scenario(self, number: int) -> str:
        if not self.store.results().get(number):
            raise Conflict(f"Round {number} has not ended, so its seed and configs are hidden.")
        return self.store.scenario(number)

    def _must_be_idle(self) -> None:
        if self.playing:
            raise Conflict("A round is playing. Wait for it to end.")

    def _play(self, number: int, scenario: Scenario) -> None:
        try:
            with Simulation(scenario, "chain") as simulation:
                began, trace = monotonic(), simulation.trace
                for step in range(1, STEPS + 1):
                    simulation.run_until(scenario.duration * step / STEPS)
                    self._live = _view(number, trace)
                    if self._closing.wait(began + self._pace * step / STEPS - monotonic()):
                        return
            if not self.store.results()[number]:
                costs = {name: cost_most(trace, name) for name in trace.ledger.providers}
                self.store.end_round(number, _view(number, trace) | {"costs": costs})
        except Exception as error:  # On this thread, nothing else would tell the host.
            logging.getLogger(__name__).error(error, exc_info=not isinstance(error, LabError))
            self._notice = (
                f"Round {number} stopped ({type(error).__name__}). The host can replay it."
            )


def _view(number: int, trace: Trace) -> Json:
    incidents = next((record.incidents for record in trace.ledger.providers.values()), [])
    return {
        "number": number,
        "name": trace.scenario.name,
        "clock": clock_time(trace.now),
        "progress": trace.now / trace.scenario.duration,
        "incident": next((i.kind for i in incidents if trace.now < i.at + i.lasts), None),
        "ranking": ranking(trace),
        "feed": penalty_feed(trace),
    }


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
