"""Joining from a notebook, renaming, moving and removing."""

import csv
import socket

import pytest

from harness.hosting import SAFE
from vorq_lab import InputError, LabError, make_config, parse_config
from vorq_lab.course import lesson10
from vorq_lab.room.client import send_record
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.tokens import new_token

pytestmark = pytest.mark.slow


def names(room):
    return [seat["name"] for seat in room.board()["seats"]]


def test_a_removed_seat_is_told_and_its_namesake_inherits_nothing(room):
    ada, bo = room.join("ada", SAFE | {"retries": 4}), room.join("bo", SAFE)
    room.ask("PUT", "seat/record", ada, {"version": 1, "name": "ada"}).raise_for_status()
    room.play()
    room.order("remove", {"name": "ada"})
    assert "has removed your seat" in room.seat(ada)["error"]
    namesake = room.seat(room.join("ada"))
    assert (namesake["hand_in"], namesake["last"]) == (None, None)
    assert namesake["reputation"] == min(500, room.seat(bo)["reputation"])
    assert [row["name"] for row in namesake["round"]["ranking"]] == ["bo"]
    assert not any(line["name"] == "ada" for line in namesake["round"]["feed"])
    assert room.ask("GET", "host/records", room.host).json()["ada"] is None


def test_a_seat_moves_to_another_device_only_when_the_host_says_so(room):
    laptop, phone = room.join("ada", SAFE), new_token()
    room.play()
    before = room.last(laptop)
    joining = {"code": room.code, "name": "Ada", "token": phone}
    assert "ask the host to move it" in room.ask("POST", "join", body=joining).json()["error"]
    room.order("move", {"name": "ada"})
    room.join("Ada", token=phone)
    assert room.last(phone) == before and "another device" in room.seat(laptop)["error"]
    assert room.ask("POST", "join", body=joining | {"token": laptop}).status_code == 409


def test_a_corrected_name_keeps_the_seat_and_its_result(room):
    lesson10.join(address=room.url, code=room.code, name="Adda").hand_in(make_config(**SAFE))
    earned = room.play()["ranking"][0]["reputation"]
    seat = lesson10.join(address=room.url, code=room.code, name="Ada")
    assert names(room) == ["Ada"] and room.board()["round"]["ranking"][0]["name"] == "Ada"
    assert "1. Ada " in repr(seat.result())
    assert seat.practice(make_config(**SAFE)).providers[0].reputation == earned


def test_every_spelling_of_an_address_is_one_seat(room):
    port = room.url.rpartition(":")[2]
    for address in (
        room.url,
        f" 127.0.0.1:{port}/ ",
        f"localhost:{port}",
        f"{room.url}/#{room.code}",
    ):
        lesson10.join(address=address, code=room.code.lower(), name="ada")
    assert names(room) == ["ada"]


def test_two_users_do_not_share_a_seat(room, be_user):
    assert "Seated as ada" in repr(lesson10.join(address=room.url, code=room.code, name="ada"))
    be_user("second")
    with pytest.raises(InputError, match="name is taken"):
        lesson10.join(address=room.url, code=room.code, name="ada")


@pytest.mark.parametrize("name", ["👩‍💻 Ada", "👨‍👩‍👧‍👦", "🏳️‍🌈", "علی‌رضا"])
def test_a_name_may_hold_joiners(room, name):
    assert room.seat(room.join(name))["name"] == name


def test_half_of_a_rooms_details_is_an_error_and_no_solo_game():
    with pytest.raises(InputError, match="needs the room's address"):
        lesson10.join(code="ABC234", name="ada")
    with pytest.raises(InputError, match="the room's code too"):
        lesson10.join(address="127.0.0.1:1", name="ada")


def test_only_capacity_keys_leave_the_machine(room):
    config = parse_config("""
provider: {wallet_key: s3cret}
models: [{model: private/name, slas: {1h: {}}, backend: {concurrency: 3, api_key: s3cret}}]
""")
    seat = lesson10.join(address=room.url, code=room.code, name="ada")
    seat.hand_in(config)
    assert room.seat(seat._link.token)["hand_in"] == HandIn(concurrency=3).model_dump()
    assert seat.practice(config).incidents == () and "No result yet" in repr(seat.result())


def test_a_wrong_code_and_a_deaf_address_are_explained(room):
    with pytest.raises(InputError, match="not this room's code"):
        lesson10.join(address=room.url, code="WRONG", name="bo")
    with socket.socket() as deaf, pytest.raises(LabError, match="No room answers"):
        deaf.bind(("127.0.0.1", 0))
        lesson10.join(address=f"127.0.0.1:{deaf.getsockname()[1]}", code=room.code, name="bo")


@pytest.mark.parametrize("given", [{}, {"name": ""}, {"name": "you"}])
def test_no_default_name_and_no_record_renames_a_seat(room, given):
    lesson10.join(address=room.url, code=room.code, name="Ada")
    assert "Seated as Ada" in repr(lesson10.join(address=room.url, code=room.code, **given))
    assert "name, Ada." in send_record({"name": "A. L."}, room.url, room.code, "A. L.")
    assert names(room) == ["Ada"]


def test_results_follow_a_rename_and_close_up_after_a_removal(room):
    tokens = {name: room.join(name, SAFE | {"concurrency": n}) for n, name in enumerate("cba", 1)}
    assert [row["name"] for row in room.play()["ranking"]] == ["a", "b", "c"]
    room.join("Cy", token=tokens["c"])
    room.order("remove", {"name": "b"})
    shown = [(row["rank"], row["name"]) for row in room.board()["round"]["ranking"]]
    last = room.seat(tokens["c"])["last"]
    assert shown == [(1, "a"), (2, "Cy")] and (last["rank"], last["of"]) == (2, 2)
    rows = csv.DictReader(room.ask("GET", "host/results.csv", room.host).text.splitlines())
    assert [(int(row["rank"]), row["name"]) for row in rows] == shown
