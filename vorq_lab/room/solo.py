"""A room of one's own, with the bots for company."""

import weakref
from threading import Thread

from vorq_lab.daemon.config import Config
from vorq_lab.room.bots import HABITS
from vorq_lab.room.client import Message, RoundReport, Seat
from vorq_lab.room.room import Room
from vorq_lab.room.round import load_round
from vorq_lab.room.server import http_server, listen
from vorq_lab.room.store import Store, new_token

SEED = 11


class SoloSeat(Seat):
    """The reader is the host too: asking for a result plays the config last handed in."""

    def __init__(self, name: str) -> None:
        rounds, providers = [load_round("outage")], len(HABITS) + 1
        self._room = Room(Store(None), rounds, bots=providers, pace=0, draw_seed=lambda: SEED)
        self._fresh = False
        server, sock = http_server(self._room), listen("127.0.0.1", 0)
        Thread(target=server.run, args=([sock],), daemon=True).start()
        weakref.finalize(self, setattr, server, "should_exit", True)
        address = f"127.0.0.1:{sock.getsockname()[1]}"
        super().__init__(address, self._room.store.code, name, new_token())

    def hand_in(self, config: Config) -> Message:
        message = super().hand_in(config)
        self._fresh = True
        return message

    def result(self) -> RoundReport | Message:
        if self._fresh:
            self._room.reset_reputations()
            self._room.start()
            self._room.wait()
            self._fresh = False
        return super().result()
