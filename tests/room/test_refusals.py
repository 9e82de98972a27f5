"""Each refusal, and each permission."""

import json

import httpx
import pytest

from harness.hosting import SAFE, room_in_a_thread
from harness.tools import eventually
from vorq_lab.room.guards import WRONG_CODES_A_MINUTE
from vorq_lab.room.seats import MAX_SEATS
from vorq_lab.room.tokens import new_token

HOST_ROUTES = [
    ("GET", "host"),
    *(("GET", f"host/{path}") for path in ("results.csv", "roster", "roster.csv", "records")),
    *(("POST", f"host/{path}") for path in ("move", "show")),
    *(("POST", f"host/{path}") for path in ("start", "reset", "remove", "choose/0", "replay/1")),
]
SEAT_ROUTES = [
    ("GET", "seat"),
    ("PUT", "seat/config"),
    ("PUT", "seat/record"),
    ("GET", "seat/practice"),
    ("GET", "rounds/1"),
]


def refusal(response):
    return response.status_code, response.json()["error"]


def joining(room, headers=None, **changes):
    body = {"code": room.code, "name": "bo", "token": new_token()} | changes
    return room.ask("POST", "join", content=json.dumps(body), headers=headers or {})


@pytest.mark.parametrize(
    ("changes", "status", "says"),
    [
        ({"code": "WRONG"}, 403, "not this room's code"),
        ({"code": None}, 403, "not this room's code"),
        ({"name": " "}, 422, "1 to 32 printable"),
        ({"name": "x" * 33}, 422, "1 to 32 printable"),
        ({"name": "a\u202eb"}, 422, "1 to 32 printable"),
        ({"name": "\u200d \u200d"}, 422, "1 to 32 printable"),
        ({"name": ["a"]}, 422, "1 to 32 printable"),
        ({"name": "\ud800"}, 422, "JSON object"),
        ({"name": "Bot: advised"}, 422, "kept for the bots"),
        ({"name": " ADA "}, 409, "name is taken"),
        ({"token": "short"}, 422, "20 to 64"),
        ({"name": "x" * 5000}, 413, "4,096 bytes"),
    ],
)
def test_a_join_is_refused(room, changes, status, says):
    room.join("ada")
    got, said = refusal(joining(room, **changes))
    assert got == status and says in said
    assert [seat["name"] for seat in room.board()["seats"]] == ["ada"]


def test_a_full_room(room):
    for i in range(MAX_SEATS):
        room.join(f"seat {i}")
    assert refusal(joining(room)) == (409, "The room is full: it has 60 seats.")
    room.ask("POST", "host/remove", room.host, {"name": "seat 0"})
    assert joining(room).status_code == 200


def test_wrong_codes_are_limited_but_a_seat_carries_on(room, monkeypatch):
    token = room.join("ada")
    for i in range(WRONG_CODES_A_MINUTE):
        assert joining(room, {"X-Forwarded-For": f"10.0.0.{i}"}, code="WRONG").status_code == 403
    assert joining(room).status_code == 429
    assert room.ask("PUT", "seat/config", token, SAFE).status_code == 200
    monkeypatch.setattr("vorq_lab.room.guards.monotonic", lambda: 1e12)
    assert joining(room).status_code == 200


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"capacity": 10_001}, "capacity must be less than or equal to 10000"),
        ({"capacity": "4"}, "capacity must be a whole number"),
        ({"retries": 21}, "retries must be less than or equal to 20"),
        ({"retry_backoff_s": 0.001}, "retry_backoff_s must be greater than or equal to 1"),
        ({"timeout_s": float("nan")}, "timeout_s must be"),
        ({"rate_limit": {f"{n}m": 9 for n in range(1, 6)}}, "at most 4 items"),
        ({"rate_limit": {"soon": 1}}, "must have windows as keys"),
        ({"rate_limit": {"1h": 100, "1m": 1}}, "vorqd would refuse this"),
        ({"capacity": None, "concurrency": None}, "capacity must be set"),
        ({"poll_interval_s": 0.01}, "poll_interval_s is not a key"),
        ({"self": 1, "cls": 2}, "is not a key"),
    ],
)
def test_a_config_is_refused_and_the_last_one_kept(room, keys, says):
    token = room.join("ada", SAFE)
    status, said = refusal(room.ask("PUT", "seat/config", token, content=json.dumps(SAFE | keys)))
    assert status == 422 and says in said
    assert room.ask("GET", "seat", token).json()["hand_in"].items() >= SAFE.items()


@pytest.mark.parametrize("body", [b"capacity: 4", b"[]", b"[" * 4000, b"\xff"])
def test_a_body_must_be_a_json_object(room, body):
    response = room.ask("PUT", "seat/config", room.join("ada"), content=body)
    assert refusal(response) == (422, "The request must be a JSON object.")


def test_a_streamed_body_is_cut_off_at_the_limit(room):
    assert room.ask("POST", "join", content=iter([b" " * 3000] * 2)).status_code == 413


def test_each_route_takes_its_own_token_alone(room):
    tokens = {"seat": room.join("ada", SAFE), "host": room.host, "projector": room.projector}
    routes = {"seat": SEAT_ROUTES, "host": HOST_ROUTES, "projector": [("GET", "board")]}
    for owner, owned in routes.items():
        for token in ("", room.code, *(t for role, t in tokens.items() if role != owner)):
            for method, path in owned:
                assert room.ask(method, path, token, SAFE).status_code in (401, 403), path
    assert room.board()["round"] is None


def test_a_token_changes_only_its_own_seat(room):
    ada, bo = room.join("ada", SAFE), room.join("bo", SAFE)
    room.ask("PUT", "seat/config?name=bo", ada, SAFE | {"retries": 2})
    retries = [room.ask("GET", "seat", token).json()["hand_in"]["retries"] for token in (ada, bo)]
    assert retries == [2, 0]


@pytest.mark.slow
def test_a_round_hides_its_seed_and_configs_and_takes_no_other_command(slow_room):
    room = slow_room
    assert refusal(room.ask("POST", "host/start", room.host))[0] == 409
    ada, _ = room.join("ada", SAFE), room.join("bo", SAFE | {"timeout_s": 7771})
    room.ask("POST", "host/start", room.host).raise_for_status()
    assert "has not ended" in refusal(room.ask("GET", "rounds/1", ada))[1]
    seen = [room.ask("GET", path, ada).text for path in ("seat", "seat/practice")]
    board = eventually(lambda: (board := room.board()).get("stage") and board)
    seen += [json.dumps(board | {"qr": ""}), room.ask("GET", "host", room.host).text]
    seen = [text.replace(room.url, "") for text in seen]
    assert not any(word in text for text in seen for word in ("7771", "outage", "http"))
    assert "seed: 7\\n" in seen[1] and not any("seed" in text for text in (seen[0], *seen[2:]))
    for path in ("start", "reset", "replay/1", "remove"):
        assert refusal(room.ask("POST", f"host/{path}", room.host, {"name": "bo"}))[0] == 409


def test_no_route_answers_as_anvil_would(tmp_path):
    call = {"jsonrpc": "2.0", "id": 1, "method": "eth_blockNumber", "params": []}
    with room_in_a_thread(tmp_path, bots=1, pace=3600) as room:
        room.ask("POST", "host/start", room.host).raise_for_status()
        for path in ("/", "/rpc", "/api", "/api/board", "/static/", "/docs", "/openapi.json"):
            assert httpx.post(room.url + path, json=call, trust_env=False).status_code in (404, 405)
