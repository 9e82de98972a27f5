import csv
import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import correlation, fmean

import pytest

from harness.hosting import SAFE, on_twin, room_in_a_thread, short_round
from vorq_lab import Scenario, load_scenario, make_config, simulate
from vorq_lab.room.board import ranking
from vorq_lab.room.bots import bot_configs
from vorq_lab.room.client import Seat
from vorq_lab.room.link import Link
from vorq_lab.room.play import play
from vorq_lab.room.round import SHIPPED, build_round, load_round
from vorq_lab.scenario.file import shipped_scenarios
from vorq_lab.scenario.size import expected_orders
from vorq_lab.sim.simulation import Simulation

pytestmark = pytest.mark.slow


def test_the_board_equals_the_chains_logs(tmp_path, monkeypatch):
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

    monkeypatch.setattr(Simulation, "close", read_the_logs_first)
    template = load_round(short_round(tmp_path))
    *_, view = play(1, build_round(template, bot_configs(8, template), {}, seed=1), pace=0)
    rows = view["ranking"]
    assert {r["name"]: (r["settled"], r["reputation"], r["grant"]) for r in rows} == logs
    assert len(set(logs.values())) > 3 and any(row["penalties"] for row in rows)


def test_forty_clients_at_once(room):
    def attend(i):
        token = room.join(f"attendee {i}")
        seat = Seat(Link(room.url, token), room.seat(token))
        seat.hand_in(make_config(capacity=4 + i, concurrency=1 + i % 4, retries=i % 5))
        return seat

    with ThreadPoolExecutor(40) as pool:
        seats = list(pool.map(attend, range(40)))
    rows = room.play()["ranking"]
    settled = [row["settled"] for row in rows]
    assert len(rows) == 40 and len(set(settled)) > 4 and settled == sorted(settled, reverse=True)
    report = seats[16].result()
    assert ranking(report.trace) == rows and "you would have settled" in report.to_json()["cost"]


SPOILERS = [
    {"capacity": 4, "concurrency": 4, "timeout_s": 270},
    {"capacity": 400, "timeout_s": 60},
    {"capacity": 400, "timeout_s": 1, "trip_after": 0},
    {"capacity": 400, "timeout_s": 60, "retries": 20, "trip_after": 0},
    {"capacity": 400},
    {"capacity": 400, "concurrency": 4, "rate_limit": {"1h": 10_000, "24h": 10_000}},
]


@pytest.mark.parametrize("seats", [4, 10])
@pytest.mark.parametrize("name", SHIPPED)
def test_one_seat_that_fails_or_hoards_leaves_the_others_within_a_tenth(name, seats):
    sound = SAFE if name == "outage" else SAFE | {"timeout_s": None}
    others = {f"seat {i}": sound for i in range(seats - 1)}

    def others_settle(last):
        rows = ranking(on_twin(load_round(name), others | {"last": last}))
        return fmean(row["settled"] for row in rows if row["name"] in others)

    undisturbed = others_settle(sound)
    for spoiler in SPOILERS:
        assert others_settle(spoiler) >= 0.9 * undisturbed, spoiler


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


def test_of_two_who_settled_as_many_the_better_reputation_ranks_first():
    config = make_config(concurrency=1)
    providers = [{"name": f"at {n}", "reputation": n, "config": config} for n in (300, 900)]
    assert [row["name"] for row in ranking(simulate(Scenario(providers=providers)))] == [
        "at 900",
        "at 300",
    ]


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
    assert 0 < len(trace.ledger.jobs) < 3 * expected_orders(trace.scenario) < 12_000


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


def test_nobody_gains_by_sitting_out(tmp_path):
    rounds = [short_round(tmp_path), "outage"]  # The second would start a newcomer at 1000.
    with room_in_a_thread(tmp_path, rounds) as room:
        ada, absent = room.join("ada", SAFE), room.join("absent")
        earned = room.play()["ranking"][0]["reputation"]
        room.order("choose/1")
        starts = [room.seat(token)["reputation"] for token in (ada, absent, room.join("late"))]
    assert starts == [earned] * 3 and earned < 1000


def test_only_fresh_hand_ins_count_and_a_standing_config_is_warned_of_the_next_round(tmp_path):
    with room_in_a_thread(tmp_path, ["outage", "day-batch"], pace=3600) as room:
        token = room.join("ada", SAFE)
        assert room.board()["seats"][0]["ready"] and not room.seat(token)["warning"]
        room.order("start")
        assert room.board()["seats"] == [{"name": "ada", "ready": False, "standing": True}]
        assert not room.seat(token)["warning"]  # Nobody knows yet which round it will meet.
        assert "host has chosen" in room.ask("PUT", "seat/config", token, SAFE).json()["error"]
        room.order("choose/0")
        assert not room.ask("PUT", "seat/config", token, SAFE).json()["warning"]
        room.order("choose/1")
        warning = room.seat(token)["warning"]
        assert "day-batch" in warning and "`timeout_s` of 280 is shorter than a job" in warning
        assert room.ask("GET", "host", room.host).json()["seats"][0]["warning"] == warning
        seat = room.ask("PUT", "seat/config", token, SAFE | {"timeout_s": None}).json()
        assert (seat["fresh"], seat["next"]["number"], seat["warning"]) == (True, 2, "")


def test_a_refusal_names_the_round_that_refuses(tmp_path):
    with room_in_a_thread(tmp_path, ["day-batch", "ramp"]) as room:
        token = room.join("ada")

        def refusal(rate_limit):
            keys = SAFE | {"rate_limit": rate_limit}
            return room.ask("PUT", "seat/config", token, keys).json()["error"]

        assert refusal({"soon": 1}).startswith("In the day-batch round")
        assert refusal({"1h": 100, "1m": 1}).startswith("In the ramp round")


def test_a_recording_changes_nothing_and_playing_again_takes_the_revised_configs(room):
    token = room.join("ada", SAFE | {"concurrency": 1})
    first = room.play()
    room.ask("PUT", "seat/config", token, SAFE)
    room.order("replay/1")
    assert room.board()["recording"] and room.seat(token)["fresh"]
    assert room.finish() == first
    room.order("start?index=0")
    assert not room.board()["recording"]
    second = room.finish()
    assert second["number"] == 2
    assert second["ranking"][0]["settled"] > first["ranking"][0]["settled"]
