import csv
import io
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import correlation, fmean

import pytest

from tests.room.hosting import SAFE, room_in_a_thread
from vorq_lab import InputError, LabError, load_scenario, make_config, parse_config, simulate
from vorq_lab.room.board import ranking
from vorq_lab.room.bots import bot_configs
from vorq_lab.room.client import Seat
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.round import SHIPPED, build_round, load_round
from vorq_lab.scenario.file import shipped_scenarios
from vorq_lab.sim.simulation import Simulation


@pytest.fixture(autouse=True)
def own_seat_tokens(tmp_path, monkeypatch):
    monkeypatch.setattr("vorq_lab.room.client.user_cache_path", lambda *_, **__: tmp_path)


def on_twin(template, hand_ins, seed=1):
    setup = template.providers[0]
    configs = {name: HandIn(**keys).config_for(setup.config) for name, keys in hand_ins.items()}
    return simulate(build_round(template, configs, {}, seed))


def test_forty_clients_at_once_and_the_board_equals_the_chains_logs(room, monkeypatch):
    logs, close = {}, Simulation.close

    def read_the_logs_first(simulation):
        jobs, providers = map(simulation.network.contract, ("A", "ProviderRegistry"))
        holder = {e.args.jobId: e.args.provider for e in jobs.events.Claimed.get_logs(from_block=0)}
        settled = Counter(holder[e.args.jobId] for e in jobs.events.Settled.get_logs(from_block=0))
        changes = providers.events.ReputationChanged.get_logs(from_block=0)
        milli = {e.args.providerId: e.args.milli for e in changes}
        for name, account in simulation.coordinator.accounts.items():
            grant = providers.functions.effectiveCap(account.id).call()
            logs[name] = (settled[account.id], milli[account.id], grant)
        close(simulation)

    def attend(i):
        seat = Seat(room.url, room.code.lower(), f"attendee {i}")
        seat.hand_in(make_config(capacity=4 + i, concurrency=1 + i % 4, retries=i % 5))
        return seat

    monkeypatch.setattr(Simulation, "close", read_the_logs_first)
    with ThreadPoolExecutor(40) as pool:
        seats = list(pool.map(attend, range(40)))
    rows = room.play()["ranking"]
    monkeypatch.setattr(Simulation, "close", close)
    assert {r["name"]: (r["settled"], r["reputation"], r["grant"]) for r in rows} == logs
    assert len(logs) == 40 and len(set(logs.values())) > 10 and any(r["penalties"] for r in rows)
    assert [r["settled"] for r in rows] == sorted((r["settled"] for r in rows), reverse=True)
    report = seats[19].result()
    assert report.trace.provider("attendee 19").outcomes["settled"] == logs["attendee 19"][0]
    assert "What cost you most" in repr(report)


@pytest.mark.parametrize("name", SHIPPED)
def test_identical_configs_finish_level(name):
    keys = SAFE | {"capacity": 400, "timeout_s": 7200, "rate_limit": {"24h": 1000}}
    if name == "day-batch":
        keys["rate_limit"] = {"24h": 130}
    names, totals = [f"seat {i}" for i in range(12)], Counter()
    for seed in range(6):
        for row in ranking(on_twin(load_round(name), dict.fromkeys(names, keys), seed)):
            totals[row["name"]] += row["settled"]
    settled = [totals[name] for name in names]
    assert all(total == pytest.approx(fmean(settled), rel=0.06) for total in settled)
    assert len(set(settled)) == 1 or abs(correlation(range(12), settled)) < 0.7


def test_scarce_orders_are_shared_out_too():
    scarce = load_round("outage").replace(demand=[{"kind": "steady", "per_hour": 40}], incidents=[])
    trace = on_twin(scarce.replace(duration="24h"), {f"seat {i}": SAFE for i in range(8)})
    settled = [row["settled"] for row in ranking(trace)]
    assert min(settled) > 0.85 * max(settled)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_bots_show_their_habits(name):
    template = load_round(name)
    trace = simulate(build_round(template, bot_configs(4, template), {}, seed=3))
    rows = {row["name"].removeprefix("bot: "): row for row in ranking(trace)}
    assert rows["advised"]["settled"] > 1.5 * rows["cautious"]["settled"]
    assert rows["advised"]["penalties"] == 0
    assert name == "ramp" or rows["hoarder"]["penalties"] > 5
    assert name != "outage" or rows["retrier"]["penalties"] > 0


@pytest.mark.parametrize("name", shipped_scenarios())
def test_any_scenario_is_a_round_and_no_config_makes_it_endless(name):
    burner = {"capacity": 10_000, "trip_after": 0, "timeout_s": 1, "retries": 20}
    trace = on_twin(load_scenario(name), {"burner": burner | {"retry_backoff_s": 1}, "other": SAFE})
    assert 0 < len(trace.ledger.jobs) < 1.2 * trace.scenario.expected_orders() < 3000


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        (SAFE | {"concurrency": 2}, "`concurrency` below"),
        (SAFE | {"capacity": 2}, "`capacity` too small"),
        (SAFE | {"rate_limit": {"10m": 5}}, "window that was used up"),
        (SAFE | {"timeout_s": None}, "hung attempts"),
    ],
)
def test_what_cost_most(keys, says):
    assert says in cost_most(on_twin(load_round("outage"), {"you": keys}), "you")


def test_a_quiet_day_costs_a_sound_config_nothing():
    quiet = load_round("outage").replace(incidents=[])
    assert (
        cost_most(on_twin(quiet, {"you": SAFE}), "you") == "Nothing in your config held you back."
    )


def test_reputation_carries_until_the_host_resets_it(room):
    token = room.join("ada", SAFE)

    def starts_at(number):
        return room.ask("GET", f"rounds/{number}", token).json()["scenario"]

    earned = room.play()["ranking"][0]["reputation"]
    room.play()
    room.ask("POST", "host/reset", room.host)
    room.play()
    assert earned != 500 and f"reputation: {earned}\n" in starts_at(2)
    assert "reputation: 500\n" in starts_at(3)


def test_bots_fill_the_empty_seats(tmp_path):
    with room_in_a_thread(tmp_path, bots=3) as room:
        room.join("ada", SAFE)
        room.join("no config")
        names = {row["name"] for row in room.play()["ranking"]}
    assert names == {"ada", "bot: cautious", "bot: hoarder"}


def test_names_stay_text_in_the_csv(room):
    names = ['=HYPERLINK("x")', "@a,b", "Zoë"]
    for name in names:
        room.join(name, SAFE)
    room.play()
    text = room.ask("GET", "host/results.csv", room.host).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["name"] for row in rows} == {f"'{names[0]}", f"'{names[1]}", "Zoë"}
    assert all(row["round"] == "1" and int(row["settled"]) > 0 for row in rows)


def test_only_capacity_keys_leave_the_machine_and_a_seat_is_found_again(room):
    config = parse_config("""
provider: {wallet_key: s3cret}
models: [{model: private/name, slas: {1h: {}}, backend: {concurrency: 3, api_key: s3cret}}]
""")
    Seat(room.url, room.code, "ada").hand_in(config)
    again = Seat(room.url.removeprefix("http://"), room.code, "Ada")
    assert again._state["hand_in"] == HandIn(concurrency=3).model_dump()
    assert again.practice(config).incidents == () and "No result yet" in repr(again.result())
    with pytest.raises(InputError, match="not this room's code"):
        Seat(room.url, "WRONG", "bo")
    with socket.socket() as deaf, pytest.raises(LabError, match="No room answers"):
        deaf.bind(("127.0.0.1", 0))
        Seat(f"127.0.0.1:{deaf.getsockname()[1]}", room.code, "bo")
