"""Rooms that are hosted over real HTTP on loopback."""

import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread

import httpx

from harness.tools import VORQ_LAB, eventually
from vorq_lab import simulate
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.room import Room
from vorq_lab.room.round import build_round, load_round
from vorq_lab.room.server import http_server, listen
from vorq_lab.room.store import Store
from vorq_lab.room.tokens import new_token

SAFE = {"capacity": 20, "concurrency": 4, "timeout_s": 280}
SHORT_ROUND = """\
name: short
duration: 30m
providers:
  - reputation: 500
    ceiling: 20
    backend: {job_time: 3m}
    config: {models: [{model: example/chat, slas: {1h: {}}, backend: {concurrency: 4}}]}
demand: [{kind: unlimited}]
incidents: [{kind: outage, at: 10m, lasts: 12m}]
"""
_HTTP = httpx.Client(trust_env=False, timeout=120, limits=httpx.Limits(max_keepalive_connections=0))


@dataclass
class Hosted:
    url: str
    code: str
    projector: str
    host: str

    def ask(self, method, path, token="", body=None, **options):
        headers = {"Authorization": f"Bearer {token}".strip()} | options.pop("headers", {})
        url = f"{self.url}/api/{path}"
        return _HTTP.request(method, url, headers=headers, json=body, **options)

    def join(self, name, config=None, token=None):
        token = token or new_token()
        body = {"code": self.code, "name": name, "token": token}
        self.ask("POST", "join", body=body).raise_for_status()
        if config:
            self.ask("PUT", "seat/config", token, config).raise_for_status()
        return token

    def board(self):
        return self.ask("GET", "board", self.projector).json()

    def seat(self, token):
        return self.ask("GET", "seat", token).json()

    def order(self, path, body=None):
        self.ask("POST", f"host/{path}", self.host, body).raise_for_status()

    def last(self, token):
        """Return a seat's last result, once the room has found what cost it most."""
        return eventually(lambda: not (last := self.seat(token)["last"])["pending"] and last, 300)

    def play(self, path="start"):
        self.order(path)
        return self.finish()

    def finish(self):
        return eventually(lambda: not (board := self.board())["playing"] and board, 600)["round"]


def on_twin(template, hand_ins, seed=1):
    configs = {name: HandIn(**keys).config_in(template) for name, keys in hand_ins.items()}
    return simulate(build_round(template, configs, {}, seed))


def short_round(folder):
    (folder / "short.yaml").write_text(SHORT_ROUND)
    return str(folder / "short.yaml")


@contextmanager
def room_in_a_thread(folder, rounds=None, bots=0, pace=0, sock=None, course=None):
    store = Store(folder / "room.sqlite")
    templates = [load_round(name) for name in rounds or [short_round(folder)]]
    room = Room(store, templates, bots=bots, pace=pace)
    sock = sock or listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{sock.getsockname()[1]}"
    server = http_server(room, url, course)
    thread = Thread(target=server.run, args=([sock],))
    thread.start()
    try:
        yield Hosted(url, store.code, store.projector_token, store.host_token)
    finally:
        room.close()
        server.should_exit = True
        thread.join()


@contextmanager
def room_by_command(folder, *options):
    """Yield the process, and the room as it printed itself."""
    command = [*VORQ_LAB, "room", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(4))
            printed = r"(http://127\.0\.0\.1:\d+)\nJoin code +(\w+).*projector#(\S+).*host#(\S+)"
            yield process, Hosted(*re.search(printed, said, re.DOTALL).groups())
        finally:
            process.kill()
