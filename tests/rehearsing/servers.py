"""Servers on a simulated clock, so that a whole sweep takes milliseconds."""

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count
from math import inf
from random import Random

from vorq_lab.clock import Clock
from vorq_lab.rehearsing.loop import VirtualLoop
from vorq_lab.rehearsing.measure_sweep import Failure, LoadRaiser, Sweep

THROTTLED = Failure("HTTP 429", throttled=True)
FULL, BROKEN = Failure("HTTP 503"), Failure("HTTP 502")


@dataclass
class Server:
    slots: int = 16
    times: tuple = (10,)  # Of each request of the mix.
    spread: float = 0
    seed: int = 1
    batches: bool = False  # Then jobs past `slots` slow all down, and do not wait.
    most: float = inf  # In flight. More get the `refusal`.
    refusal: Failure = FULL
    errors: float = 0
    error: Failure = BROKEN
    quota: tuple = (inf, 60)
    loading: float = 0  # Of a model. One fits in memory.

    def __post_init__(self):
        self.draw, self.line = Random(self.seed), asyncio.Semaphore(self.slots)
        self.starts, self.inside, self.sent, self.loaded = [], 0, 0, None

    async def send(self, model, place):
        now = asyncio.get_running_loop().time()
        self.sent += 1
        if sum(now - start < self.quota[1] for start in self.starts) >= self.quota[0]:
            return await asyncio.sleep(0.01, THROTTLED)
        if self.inside >= self.most:
            return await asyncio.sleep(0.01, self.refusal)
        if self.draw.random() < self.errors:
            return await asyncio.sleep(0.01, self.error)
        self.starts.append(now)
        self.inside += 1
        if self.loaded != model:
            await asyncio.sleep(self.loading)
            self.loaded = model
        work = self.times[place] * self.draw.lognormvariate(-(self.spread**2) / 2, self.spread)
        async with nullcontext() if self.batches else self.line:
            for _ in range(parts := 20 if self.batches else 1):
                slowed = max(1, self.inside / self.slots) if self.batches else 1
                await asyncio.sleep(work / parts * slowed)
        self.inside -= 1
        return None


def swept(server, budget=400, models=("chat",)):
    clock, ranks = Clock(), count()
    loop = VirtualLoop(clock, lambda: (0, next(ranks)), lambda: loop.drain())
    sweep = Sweep("the server", list(models))
    task = loop.create_task(LoadRaiser(sweep, server.send, len(server.times), budget, str).run())
    loop.drain()
    clock.run_until(1e9, 10**7)
    task.result()
    assert server.sent <= budget
    return sweep


def peak_per_second(sweep):
    return max(load / time for load, time in sweep.curve.items())
