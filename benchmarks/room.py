"""The slowest shipped round, for forty bots, with nothing to hold it back."""

from benchmarks.engines import seconds
from benchmarks.recorder import Json
from vorq_lab.room.room import Room
from vorq_lab.room.round import SHIPPED, load_round
from vorq_lab.room.store import Store


def measure() -> Json:
    room = Room(Store(None), [load_round(name) for name in SHIPPED], bots=40, pace=0)
    took = {name: seconds(lambda: room.start() or room.wait()) for name in SHIPPED}
    assert len(room.store.results()) == len(SHIPPED) and all(room.store.results().values())
    note = ", ".join(f"{name} {time:.0f} s" for name, time in took.items())
    return {"round_of_forty_s": {"value": max(took.values()), "note": note}}
