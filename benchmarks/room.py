"""The shipped rounds in a full room: how fast they play, and how soon they are explained."""

import sys
from contextlib import closing
from random import Random
from time import perf_counter, sleep

from vorq_lab.files import Json
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.room import Room
from vorq_lab.room.round import SHIPPED, load_round
from vorq_lab.room.seats import MAX_SEATS
from vorq_lab.room.store import Store
from vorq_lab.room.tokens import new_token

PACE = 120  # A round's length, unless the host gives another.


def measure() -> Json:
    played = {name: _play(name, seats=0, bots=40, pace=0)[0] for name in SHIPPED}
    explained = {name: _play(name, seats=MAX_SEATS, bots=0, pace=PACE) for name in SHIPPED}
    return {
        "round_of_forty_s": {
            "value": max(played.values()),
            "note": ", ".join(f"{name} {took:.0f} s" for name, took in played.items()),
        },
        "wait_for_sixty_costs_in_rounds": {
            "value": max(max(0, last - end) / PACE for end, last in explained.values()),
            "note": ", ".join(
                f"{name} ended at {end:.0f} s and its last cost came at {last:.0f} s"
                for name, (end, last) in explained.items()
            ),
        },
    }


def _play(name: str, seats: int, bots: int, pace: float) -> tuple[float, float]:
    """Return the seconds from a round's start to its end, and to the last seat's cost."""
    store, draws = Store(None), Random(1)
    with closing(Room(store, [load_round(name)], bots=bots, pace=pace)) as room:
        for i in range(seats):
            room.hand_in(room.seats.join(f"seat {i}", new_token()), _hand_in(name, draws))
        began = ended = explained = perf_counter()
        room.start()
        while (waiting := not all(p.cost for p in store.players(1))) | room.playing:
            assert perf_counter() - began < 20 * PACE
            sleep(0.2)
            ended = perf_counter() if room.playing else ended
            explained = perf_counter() if waiting else explained
    assert store.rounds() == {1: True}
    print(f"{name} for {seats + bots}: {perf_counter() - began:.0f} s in all", file=sys.stderr)
    return ended - began, explained - began


def _hand_in(name: str, draws: Random) -> HandIn:
    """Return one of the configs that a room might try, good and bad."""
    window, budget = ("24h", 130) if name == "day-batch" else ("1h", 55)
    return HandIn(
        capacity=draws.choice([4, 8, 20, 200]),
        concurrency=draws.choice([2, 4, 4, 8]),
        rate_limit=draws.choice([{}, {}, {window: budget}, {window: 3 * budget}]),
        retries=draws.choice([0, 0, 2, 4]),
        timeout_s=draws.choice([None, None, 280, 1200]),
    )
