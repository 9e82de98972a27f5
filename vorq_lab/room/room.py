"""A room's rounds: what is handed in, how they are played, and who may see what. No HTTP here."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from threading import RLock

from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.room.board import renamed, reranked, round_view
from vorq_lab.room.bots import bot_configs
from vorq_lab.room.cohort import Cohort
from vorq_lab.room.cost_words import practice_warning
from vorq_lab.room.costs import costs
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.play import play
from vorq_lab.room.round import brief, build_round, practice_round, starting_reputation
from vorq_lab.room.seats import MAX_SEATS, Conflict, Seats
from vorq_lab.room.store import Store, StoredSeat
from vorq_lab.room.worker import Worker
from vorq_lab.scenario.file import dump_scenario, parse_scenario
from vorq_lab.scenario.model import Scenario
from vorq_lab.scenario.size import check_size
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

SEATS_FOR_A_WORKER = 8  # Fewer experiments than these are not worth another process.
_PENDING = "The room is still replaying your round to find out."
_UNKNOWN = "The room could not replay your round to find out."


class Room:
    def __init__(self, store: Store, rounds: Sequence[Scenario], *, bots: int, pace: float) -> None:
        """`bots` fill the room up to that many providers. A round lasts at least `pace` seconds."""
        self.store, self.rounds, self.seats = store, rounds, Seats(store)
        self.cohort = Cohort(store)
        self._bots, self._pace, self._lock = bots, pace, RLock()
        self._player: Worker | None = None
        self._experiments: dict[int, list[Worker]] = {}  # By round.
        self._live: Json | None = None
        self._stage: Json | None = None
        self._recording = self._ended = False
        self._warning = lru_cache(maxsize=16 * MAX_SEATS)(self._find_warning)

        played, chosen = store.rounds(), store.next_round()
        alike = [i for i, template in enumerate(rounds) if template.name == chosen.get("name")]
        self._next = min(
            alike, key=lambda i: i != chosen["index"], default=len(played) % len(rounds)
        )
        # From a round's start until the host chooses another, `_next` stays and hand-ins are shut.
        self._open = bool(chosen.get("open", True)) or not alike or len(rounds) == 1
        for number, ended in played.items():  # Take up whatever the last server left undone.
            self._experiment(number)
            if not ended:
                self.replay(number)

    @property
    def playing(self) -> bool:
        return bool(self._player and self._player.busy and not self._ended)

    def wait(self) -> None:
        """Wait for the round and its experiments."""
        for worker in self._workers():
            worker.wait()

    def close(self) -> None:
        for worker in self._workers():
            worker.stop()

    def hand_in(self, seat: StoredSeat, keys: HandIn) -> None:
        with self._lock:
            if not self._open:
                raise Conflict("Hand-ins reopen when the host has chosen the next round.")
            for template in (self.rounds[self._next], *self.rounds):
                keys.config_in(template)
            self.store.save_hand_in(seat, keys.model_dump(), self._next_number())

    def remove(self, name: object) -> None:
        with self._lock:
            self._must_be_idle()
            self.store.remove_seat(self.seats.named(name))

    def choose(self, index: int) -> None:
        if not 0 <= index < len(self.rounds):
            raise InputError(f"Choose a round from 0 to {len(self.rounds) - 1}.")
        self._set_next(index, is_open=True)

    def reset_reputations(self) -> None:
        with self._lock:
            self._must_be_idle()
            self.store.reset_reputations()

    def start(self, index: int | None = None) -> None:
        """Play the round at `index`, or the chosen one, or else the one after the last."""
        with self._lock:
            self._must_be_idle()
            if index is not None:
                self.choose(index)
            elif not self._open:
                self.choose((self._next + 1) % len(self.rounds))
            template, configs = self.rounds[self._next], dict[str, Config]()
            seats = self.store.seats()
            for seat in seats:
                # A seat sits out if a round that was added since its hand-in refuses it.
                with suppress(InputError):
                    if seat.hand_in:
                        configs[seat.name] = HandIn(**seat.hand_in).config_in(template)
            players = {seat.name: seat.id for seat in seats if seat.name in configs}
            configs |= bot_configs(self._bots - len(configs), template)
            if not configs:
                raise Conflict("Nobody has handed in a config yet.")
            seed = secrets.randbits(48)
            scenario = build_round(template, configs, self.store.reputations(), seed)
            check_size(scenario, "chain")
            for worker in self._experiments.pop(self._next_number(), ()):
                worker.stop()  # They belong to a round that stopped, and that this one replaces.
            number = self.store.add_round(dump_scenario(scenario), players)
            self._set_next(self._next, is_open=len(self.rounds) == 1)
            self.replay(number)

    def replay(self, number: int) -> None:
        """Play a round from its stored scenario. One that has ended changes nothing."""
        with self._lock:
            self._must_be_idle()
            ended = self.store.rounds().get(number)
            if ended is None:
                raise InputError(f"There is no round {number}.")
            scenario = self._scenario(number)
            self._recording, self._live = ended, round_view(number, Trace(scenario, "chain"))
            self._stage, self._ended = None, False
            self.cohort.show(None)
            self._player = Worker(partial(play, number, scenario, self._pace), self._show)
            self._experiment(number)

    def board(self) -> Json:
        """What anyone in the room may see: no seed, no incident to come, and no config."""
        with self._lock:
            playing, played, upcoming = self.playing, self.store.rounds(), self.rounds[self._next]
            number, shown = self._next_number(), self._live
        unfinished = next((n for n, ended in played.items() if not ended), None)
        stopped = None if playing else unfinished
        if played and not (playing or stopped):
            shown = self.store.result(max(played))
        if shown:
            names = self.store.names(shown["number"])
            ranking, feed = reranked(shown["ranking"], names), renamed(shown["feed"], names)
            shown = shown | {"ranking": ranking, "feed": feed}
        return {
            "playing": playing,
            "recording": playing and self._recording,
            "stopped": stopped,
            "notice": f"Round {stopped} stopped before its end. The host can play it again."
            if stopped
            else "",
            "reset": self.store.was_reset(),
            "next": {
                "open": self._open,
                "index": self._next,
                "number": number,
                "name": upcoming.name,
                "brief": brief(upcoming),
            },
            "seats": [
                {
                    "name": seat.name,
                    "ready": seat.handed_in_for >= number,
                    "standing": bool(seat.hand_in),
                }
                for seat in self.store.seats()
            ],
            "round": shown,
        }

    def projected(self) -> Json:
        """What the projector shows: the board, one provider's stage, and perhaps a prediction."""
        board, stage = self.board(), self._stage
        if stage and board["playing"]:
            names = self.store.names(board["round"]["number"])
            name = names.get(stage["provider"], stage["provider"])
            board["stage"] = name and stage | {"provider": name}
        return board | {"split": self.cohort.shown()}

    def overview(self) -> Json:
        """What the host sees: the board, and what each seat may need help with."""
        board = self.board()
        more = {
            seat.name: {"moving": seat.moving, "warning": self._warning_for(seat)}
            for seat in self.store.seats()
        }
        return board | {
            "seats": [seat | more.get(seat["name"], {}) for seat in board["seats"]],
            "rounds": [template.name for template in self.rounds],
            "played": list(self.store.rounds()),
            "shown": {"lesson": self.cohort.lesson, "answer": self.cohort.with_answer},
        }

    def seat(self, seat: StoredSeat) -> Json:
        """What one attendee may see: the board, their own config, and how they last did."""
        return self.board() | {
            "name": seat.name,
            "hand_in": seat.hand_in,
            "fresh": seat.handed_in_for >= self._next_number(),
            "warning": self._warning_for(seat),
            "reputation": self._reputation(seat),
            "last": self._last_result(seat),
        }

    def practice(self, seat: StoredSeat) -> str:
        return dump_scenario(practice_round(self.rounds[self._next], self._reputation(seat)))

    def ended_round(self, number: int) -> Json:
        if not self.store.rounds().get(number):
            raise Conflict(f"Round {number} has not ended, so its seed and configs are hidden.")
        return {
            "scenario": self.store.scenario(number),
            "ranking": self.store.result(number)["ranking"],
            "names": self.store.names(number),
        }

    def _set_next(self, index: int, *, is_open: bool) -> None:
        with self._lock:
            self.store.save_next_round(index, self.rounds[index].name, is_open=is_open)
            self._next, self._open = index, is_open

    def _must_be_idle(self) -> None:
        if self.playing:
            raise Conflict("A round is playing. Wait for it to end.")

    def _workers(self) -> list[Worker]:
        experiments = [worker for some in self._experiments.values() for worker in some]
        return [*filter(None, [self._player]), *experiments]

    def _next_number(self) -> int:
        """A round that stopped is replaced by the next one, which takes its number."""
        live = self.playing and not self._recording
        return 1 + sum(ended or live for ended in self.store.rounds().values())

    def _scenario(self, number: int) -> Scenario:
        return parse_scenario(self.store.scenario(number), source=f"round {number}")

    def _show(self, view: Json) -> None:
        stage, ended = view.pop("stage"), view.pop("ended", False)
        with self._lock:
            if ended and not self._recording:
                self.store.end_round(view["number"], view)
            self._live, self._stage, self._ended = view, stage, ended

    def _experiment(self, number: int) -> None:
        """Start on what cost each seat most. The twin need not wait for the round to end."""
        names = [p.played_as for p in self.store.players(number) if p.seat and not p.cost]
        if not names or self._experimenting(number):
            return
        scenario = self._scenario(number)
        count = min(os.cpu_count() or 1, 1 + len(names) // SEATS_FOR_A_WORKER)
        self._experiments[number] = [
            Worker(
                partial(costs, scenario, names[i::count]),
                lambda found: self.store.save_cost(number, *found),
                niceness=5,
            )
            for i in range(count)
        ]

    def _experimenting(self, number: int) -> bool:
        return any(worker.busy for worker in self._experiments.get(number, ()))

    def _last_result(self, seat: StoredSeat) -> Json | None:
        number = self.store.last_ended_round_of(seat)
        if not number:
            return None
        busy, result = self._experimenting(number), self.store.result(number)
        player = next((p for p in self.store.players(number) if p.seat == seat.id), None)
        played = [row | {"played_as": row["name"]} for row in result["ranking"]]
        rows = reranked(played, self.store.names(number))
        row = player and next((r for r in rows if r["played_as"] == player.played_as), None)
        if not (player and row):
            return None
        return {
            **row,
            "number": number,
            "round": result["name"],
            "of": len(rows),
            "cost": player.cost or (_PENDING if busy else _UNKNOWN),
            "pending": busy and not player.cost,
        }

    def _reputation(self, seat: StoredSeat) -> int:
        return starting_reputation(self.rounds[self._next], self.store.reputations(), seat.name)

    def _warning_for(self, seat: StoredSeat) -> str:
        if not (seat.hand_in and self._open):
            return ""
        keys = HandIn(**seat.hand_in).model_dump_json()
        return self._warning(self._next, keys, self._reputation(seat))

    def _find_warning(self, index: int, keys: str, reputation: int) -> str:
        template = self.rounds[index]
        try:
            config = HandIn.model_validate_json(keys).config_in(template)
        except InputError as error:
            return f"{error} Until that is changed, this seat sits the round out."
        return practice_warning(simulate(practice_round(template, reputation, config), "twin"))
