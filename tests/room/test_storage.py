import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from harness.hosting import SAFE, room_by_command, room_in_a_thread, short_round
from harness.tools import eventually, vorq_lab
from vorq_lab import InputError, simulate
from vorq_lab.room.board import ranking
from vorq_lab.room.store import Store
from vorq_lab.scenario.file import parse_scenario

pytestmark = pytest.mark.slow

FORMAT_1 = Path(__file__).with_name("room_format_1.sql")
ZOES_TOKEN = "the token of the test's one seat"


def test_killed_in_mid_round_it_loses_nothing_and_plays_the_same_round(tmp_path):
    options = ["--round", short_round(tmp_path), "--bots", 4]
    with room_by_command(tmp_path, *options, "--pace", 60) as (process, room):
        ada, bo = room.join("ada", SAFE), room.join("bo", SAFE)
        room.ask("POST", "host/start", room.host)
        eventually(lambda: room.board()["round"]["progress"] > 0.02)
        second = vorq_lab("room", "--port", 0, cwd=tmp_path)
        assert second.returncode == 2 and "another room is using it" in second.stderr
        room.ask("PUT", "seat/config", bo, SAFE | {"retries": 3}).raise_for_status()
        family = psutil.Process(process.pid).children(recursive=True)
        assert family and room.board()["playing"]
        process.kill()
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    stored = Store(tmp_path / "room.sqlite").scenario(1)

    with room_by_command(tmp_path, *options, "--pace", 0) as (_, again):
        assert (again.code, again.host, again.projector) == (room.code, room.host, room.projector)
        result = again.finish()
        assert result["ranking"] == ranking(simulate(parse_scenario(stored, source="round")))
        assert again.ask("GET", "seat", ada).json()["last"]["number"] == 1
        assert again.ask("GET", "seat", bo).json()["hand_in"]["retries"] == 3
        assert again.play("replay/1") == result
    assert ada not in (tmp_path / "room.sqlite").read_bytes().decode("latin-1")
    vorq_lab("room", "--export", "out.csv", cwd=tmp_path, check=True)
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 5


def test_a_round_whose_chain_dies_says_so_and_can_be_played_again(tmp_path):
    options = ["--round", short_round(tmp_path), "--pace", 8]
    with room_by_command(tmp_path, *options) as (process, room):
        token = room.join("ada", SAFE)
        room.order("start")
        eventually(lambda: room.board()["round"]["progress"] > 0)
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if child.name().startswith("anvil"):
                    child.kill()
        room.finish()
        assert room.board()["stopped"] == 1 and "Round 1 stopped" in room.seat(token)["notice"]
        assert room.play("replay/1")["progress"] == 1 and not room.board()["notice"]
        assert room.last(token)["number"] == 1


def test_a_restart_keeps_the_hosts_choice_of_next_round(tmp_path):
    with room_in_a_thread(tmp_path, ["ramp", "outage", "day-batch"]) as room:
        room.order("choose/2")
    for rounds in (["ramp", "outage", "day-batch"], ["day-batch", "ramp"]):
        with room_in_a_thread(tmp_path, rounds) as room:
            assert room.board()["next"]["name"] == "day-batch"


def released_room(folder, changes=""):
    with closing(sqlite3.connect(folder / "room.sqlite")) as db:
        db.executescript(FORMAT_1.read_text(encoding="utf-8") + changes)
        return db.execute("SELECT result FROM rounds").fetchone()[0]


def test_a_room_of_format_1_opens_whole(tmp_path):
    stored = json.loads(released_room(tmp_path))
    costs = stored.pop("costs")
    for _ in ("migrated", "opened again"):
        with room_in_a_thread(tmp_path) as room:
            assert (room.code, room.host) == ("ABC234", "not-a-secret-host")
            seat = room.seat(ZOES_TOKEN)
            assert seat["round"] == stored and seat["hand_in"].items() >= SAFE.items()
            assert (seat["reputation"], seat["last"]["cost"]) == (580, costs["Zoë"])
            scenario = room.ask("GET", "rounds/1", ZOES_TOKEN).json()["scenario"]
    assert ranking(simulate(parse_scenario(scenario, source="round"))) == stored["ranking"]


def test_a_round_that_format_1_left_unfinished_is_played(tmp_path):
    latecomer = """INSERT INTO seats VALUES ('Al', 'a hash', '{"capacity": 4}');"""
    released_room(tmp_path, f"UPDATE rounds SET result = NULL; {latecomer}")
    with room_in_a_thread(tmp_path) as room:
        room.finish()
        last = room.last(ZOES_TOKEN)
    assert last["settled"] == 16 and "could not" not in last["cost"]


def test_a_migration_that_fails_leaves_the_file_as_it_was(tmp_path):
    released_room(tmp_path, "UPDATE rounds SET result = 'not JSON';")
    before = (tmp_path / "room.sqlite").read_bytes()
    with pytest.raises(InputError, match="cannot be used for a room"):
        Store(tmp_path / "room.sqlite")
    assert (tmp_path / "room.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("PRAGMA user_version = 3", "a newer VORQ Lab"),
        ("PRAGMA application_id = 0", "not a room's"),
    ],
)
def test_another_database_is_refused_and_left_alone(tmp_path, sql, says):
    path = tmp_path / "room.sqlite"
    Store(path)
    with closing(sqlite3.connect(path)) as db:
        db.execute(sql)
    before = path.read_bytes()
    with pytest.raises(InputError, match=says):
        Store(path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes, " * 20)
    with pytest.raises(InputError, match="cannot be used for a room"):
        Store(tmp_path / "notes.txt")
