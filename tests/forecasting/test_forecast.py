import json

import pytest

from harness.random_scenarios import KINDS, random_scenario, with_random_relay
from harness.tools import vorq_lab
from vorq_lab import InputError, Scenario, compare, forecast, make_config, parse_config, simulate
from vorq_lab.clock import Clock
from vorq_lab.forecasting import days, workers
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.forecasting.play import Counts, DayPlayed
from vorq_lab.forecasting.preparing import playable
from vorq_lab.inputs.conditions import DISTURBANCES, Conditions
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.options import ForecastOptions
from vorq_lab.sim.tally import Tally
from vorq_lab.sim.world import World
from vorq_lab.sizing.comparison import Comparison

DAILY_QUOTA = make_config(
    concurrency=8, timeout_s=120, retries=2, rate_limit={"1m": 20, "24h": 1000}
)


def played(config, **setting):
    return forecast(config, **{"seeds": 3} | setting).to_json()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(8))
def test_the_tally_counts_what_the_twin_does(seed, kind):
    scenario, clock = random_scenario(seed, kind), Clock()
    if seed % 2:
        scenario = with_random_relay(scenario, seed)
    World(scenario, tally := Tally(scenario, clock), clock, None)
    clock.run_until(scenario.duration, 10**7)
    you = simulate(scenario).provider()
    settled = [job.ended_at for job in you.ended if job.outcome == "settled"]
    assert sorted(at for times in tally.settled.values() for at in times) == settled
    assert (tally.free_failures.total(), tally.late_failures.total(), tally.account.reputation) == (
        you.outcomes["failed_free"],
        len(you.penalties),
        you.reputation,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        make_config(concurrency=4),
        make_config(concurrency=4, retries=4, rate_limit={"1h": 400}),
        DAILY_QUOTA,
    ],
)
def test_a_day_that_is_branched_off_and_cut_short_agrees_with_one_played_whole(config):
    setting = {"job_time": "90s", "reputation": 200, "ceiling": 20}
    deployment = playable(ConfigFile.of(config), ForecastOptions, setting).deployment
    duration = days.whole_day(deployment)
    found = Forecast(deployment, duration).with_seeds([1, 2])
    for day in DISTURBANCES:
        for run in found.days[day].runs:
            you = simulate(found.scenario(day, run)).provider()
            span = run.closes_at
            assert run.penalties == len(you.penalties)
            span = duration if config is DAILY_QUOTA else span  # Its quota is spent by the close.
            settled = sum(job.outcome == "settled" and job.ended_at <= span for job in you.ended)
            counts = run.of(config.entries)
            assert counts.expected - counts.lost == pytest.approx(settled, rel=0.05)


@pytest.mark.parametrize(
    ("keys", "job_time", "per_hour"),
    [
        ({"preset": "openai-responses", "sla": "24h", "timeout_s": 270}, "90s", 10),
        ({"stream": True, "timeout_s": 60}, "3m", 78),
        ({}, "90s", 152),
    ],
)
def test_throughput_follows_the_kind_of_backend(keys, job_time, per_hour):
    normal = played(make_config(concurrency=4, **keys), job_time=job_time)["days"]["normal"]
    assert normal["settled_per_hour"]["typical"] == pytest.approx(per_hour, rel=0.03)


@pytest.mark.parametrize(("timeout_s", "late"), [(300, 0), (301, 1)])
def test_the_tally_ends_the_grace_window_where_the_contract_does(timeout_s, late):
    provider = {
        "config": make_config(concurrency=1, timeout_s=timeout_s),
        "backend": {"job_time": 999},
    }
    scenario = Scenario(providers=[provider], demand=[{"kind": "batch", "orders": 1}])
    World(scenario, tally := Tally(scenario, clock := Clock()), clock, None)
    clock.run_until(400, 1000)
    assert tally.late_failures.total() == len(simulate(scenario).provider().penalties) == late


@pytest.mark.parametrize(
    ("reputations", "collapsed"),
    [([1000, 520], False), ([1000, 500], True), ([600, 900, 440], True), ([140, 100], True)],
)
def test_a_collapse_is_a_fall_to_half_the_peak_or_to_the_floor(reputations, collapsed):
    run = DayPlayed(1, 3600, {("a", 3600): Counts(penalties=1)}, [*enumerate(reputations)], 0)
    assert run.collapsed == collapsed


@pytest.mark.slow
def test_a_hang_strikes_before_a_daily_quota_is_spent_and_a_restart_is_no_gain():
    report = played(DAILY_QUOTA, job_time="20s", ceiling=64)
    normal, hang, restart = (report["days"][day] for day in ("normal", "hang", "restart"))
    assert hang["worst"]["incident"]["at_s"] < 3000 and hang["worst"]["incident"]["held"] == 8
    assert hang["late_failures"]["high"] >= 13 and hang["collapse"]["typical"] > 0.5
    assert restart["settled_per_hour"]["typical"] <= normal["settled_per_hour"]["typical"]
    assert restart["over_quota"]["low"] > 800 and normal["over_quota"]["high"] == 0
    assert "A restart exceeds the quota" in " ".join(report["notes"])


@pytest.mark.slow
def test_no_verdict_on_a_bad_day_depends_on_the_duration():
    newcomer = {"job_time": "90s", "reputation": 300, "ceiling": 64, "demand": 30}
    short, long = (
        played(make_config(capacity=64, concurrency=32), duration=duration, **newcomer)["days"][
            "hang"
        ]
        for duration in ("1h", "7d")
    )
    assert short["collapse"]["typical"] == 1
    assert all(short[key] == long[key] for key in ("collapse", "late_failures", "worst"))


def test_incidents_last_up_to_the_sla_or_as_long_as_asked():
    config = make_config(concurrency=4, timeout_s=270)
    usual, asked = (played(config, job_time="90s", incident_lasts=n) for n in (None, "35m"))
    assert usual["incident_lasts_s"] == [600, 3600]
    assert [each["days"]["outage"]["worst"]["incident"]["lasts_s"] for each in (usual, asked)] == [
        3600,
        2100,
    ]


@pytest.mark.slow
def test_a_model_that_starves_is_flagged_and_has_its_row():
    entry = "- {{model: {}, slas: {{1h: {{}}}}, backend: {{concurrency: 4}}}}\n".format
    config = parse_config(f"provider: {{}}\nmodels:\n{entry('first')}{entry('last')}")
    tight, wide = (played(config, job_time="90s", ceiling=ceiling) for ceiling in (4, 8))
    assert (tight["starved"], wide["starved"]) == (["last"], [])
    assert tight["days"]["normal"]["models"]["last"]["settled_per_hour"] < 5


def test_a_forecast_of_no_jobs_says_why():
    said = played(make_config(concurrency=4, timeout_s=30), job_time="90s")["notes"][-1]
    assert said.startswith("No job settles.") and "shorter than a job" in said


@pytest.mark.slow
def test_nights_off_cost_late_failures_unless_sigterm_comes_in_time():
    held_overnight = make_config(concurrency=1, sla="24h", rate_limit={"24h": 130})
    always, nights = (
        played(held_overnight, job_time="10m", ceiling=130, off=off)
        for off in (None, "22:00-08:00")
    )
    assert always["days"]["normal"]["late_failures"]["high"] == 0
    assert nights["days"]["normal"]["late_failures"]["typical"] == pytest.approx(49, abs=5)
    plain = played(make_config(concurrency=2), job_time="10m", off="22:00-08:00")
    assert (
        plain["days"]["normal"]["late_failures"]["low"] > 0
        and 600 <= plain["sigterm_notice_s"] <= 1200
    )


@pytest.mark.slow
def test_deploys_that_kill_long_jobs_cost_throughput():
    rates = [
        played(
            make_config(concurrency=2), job_time="10m", restarts_per_day=48, stop_timeout=timeout
        )
        for timeout in ("10s", "20m")
    ]
    never = played(make_config(concurrency=2), job_time="10m")
    killed, drained, steady = (
        each["days"]["normal"]["settled_per_hour"]["typical"] for each in (*rates, never)
    )
    assert killed < 0.9 * steady and killed != drained


def test_week_one_gives_each_step_at_the_demand_and_what_a_bad_hour_costs():
    config = parse_config(
        "provider: {capacity: 10}\nmodels: [{model: a, slas: {1h: {}, 24h: {}}, backend: {}}]"
    )
    setting = {
        "job_time": "90s",
        "backend_slots": 10,
        "reputation": 200,
        "sla_mix": "1h=70%,24h=30%",
    }
    first, *_, last = played(config, demand=10, incident_lasts="1h", **setting)["week_one"]
    assert (first["grant"], first["reached_after_s"], last["grant"]) == (2, 0, 10)
    assert last["reached_after_s"] == pytest.approx(
        160 * 360, rel=0.2
    )  # 160 settles, at 10 an hour.
    assert (
        last["bad_hour"]["lowest_reputation"]
        == 1000 - 40 * last["bad_hour"]["late_failures"]
        < 1000
    )
    assert (
        played(config, demand=0.5, incident_lasts="1h", **setting)["week_one"][-1][
            "reached_after_s"
        ]
        is None
    )


def test_a_config_too_large_to_play_is_refused_with_the_limit():
    with pytest.raises(InputError, match="run 1,000,000 jobs at once, past the limit of 10,000"):
        forecast(make_config(concurrency=1_000_000), job_time="90s")


@pytest.mark.slow
def test_the_worst_seed_replays_on_the_chain():
    report = forecast(
        make_config(concurrency=4, rate_limit={"1h": 140}), job_time="90s", ceiling=140, seeds=2
    )
    panel = report.replay()
    panel.advance("5h")
    worst = max(day.penalties.high for day in report.forecast.days_in_target.values())
    assert len(panel.lab.trace.provider().penalties) == worst > 20
    panel.close()


@pytest.mark.parametrize("spread", [workers._in_forks, workers._in_joblib])
def test_workers_give_their_results_in_order(spread):
    assert list(spread(divmod, [(n, 3) for n in range(9)])) == [divmod(n, 3) for n in range(9)]


@pytest.mark.slow
def test_a_dask_cluster_plays_the_seeds_and_gives_the_same_forecast(monkeypatch):
    from distributed import Client, get_task_stream
    from joblib import parallel_config

    config, setting = make_config(concurrency=4), {"job_time": "90s", "seeds": 4}
    here = played(config, **setting)
    monkeypatch.setattr(workers, "WORTH_A_NEW_PYTHON", 0)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(dashboard_address=None, **cluster), get_task_stream() as tasks:  # noqa: SIM117
        with parallel_config(backend="dask"):
            there = played(config, **setting)
    assert there == here
    assert any("play_seed" in str(task["key"]) for task in tasks.data)


def with_penalties(*counts):
    """Return a forecast of one kind of day, whose runs took so many penalties each."""
    lane = ("example/chat", 3600)
    runs = [
        DayPlayed(seed, 3600, {lane: Counts(100, penalties=n)}, [(0, 1000), (1, 1000 - 40 * n)], 0)
        for seed, n in enumerate(counts)
    ]
    played = [{"normal": run} for run in runs]
    return Forecast(
        Deployment(make_config(concurrency=1), Conditions({}, 1000, 1)), 3600, (), played
    )


def test_a_difference_that_luck_explains_is_no_verdict():
    old = with_penalties(2, 2, 2, 2)
    assert not Comparison(old, with_penalties(0, 0, 3, 9)).riskier
    assert Comparison(old, with_penalties(3, 3, 3, 4)).riskier
    assert Comparison(with_penalties(3, 3, 3, 4), old).safer


def test_two_seeds_get_students_t_and_a_difference_of_chances_stays_within_100_percent():
    two = Comparison(with_penalties(0, 0), with_penalties(1, 3)).of_risk[0].change
    assert two.high - two.typical == pytest.approx(6.314, abs=0.001)
    chance = Comparison(with_penalties(*[20] * 19, 0), with_penalties(*[0] * 20)).of_risk[1]
    assert -1 <= chance.change.low < chance.change.typical == -0.95 < chance.change.high < -0.7


SAFE = {"concurrency": 4, "timeout_s": 270}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "margin", "verdict"),
    [
        ({"timeout_s": 280}, "5%", (False, False)),
        ({"concurrency": 3}, "5%", (False, True)),
        ({"concurrency": 3}, "30%", (False, False)),
        ({"retries": 2}, "5%", (True, False)),
    ],
)
def test_compare_says_whether_the_new_config_is_riskier_or_slower(change, margin, verdict):
    report = compare(
        make_config(**SAFE), make_config(**SAFE | change), job_time="90s", margin=margin, seeds=6
    )
    assert (report.riskier, report.slower) == verdict


@pytest.mark.slow
def test_the_headline_says_when_a_change_is_safer_or_faster():
    old = make_config(concurrency=2, retries=4)
    report = compare(old, make_config(**SAFE), job_time="90s", backend_slots=4, seeds=4)
    assert "The new config is safer and faster" in report.to_text().splitlines()[2]


@pytest.mark.slow
def test_compare_takes_a_config_that_drops_a_model():
    models = [{"model": name, "slas": {"1h": {}}, "backend": SAFE} for name in "ab"]
    old, new = (json.dumps({"provider": {}, "models": some}) for some in (models, models[:1]))
    assert compare(old, new, job_time="90s", seeds=3).slower


@pytest.mark.slow
def test_compare_exits_with_1_and_writes_json_or_markdown(tmp_path):
    for name, retries in (("old", 0), ("new", 2)):
        config = make_config(model="@all|[x](y)", retries=retries, **SAFE)
        (tmp_path / f"{name}.yaml").write_text(json.dumps(config.to_mapping()))
    command = [
        "compare",
        tmp_path / "old.yaml",
        tmp_path / "new.yaml",
        "--job-time",
        "90s",
        "--seeds",
        4,
    ]
    result = vorq_lab(*command, "--json")
    worse = [each for each in json.loads(result.stdout)["differences"] if each["worse"]]
    assert result.returncode == 1 and worse[0]["day"] == "hang" and worse[0]["change"]["low"] > 0
    comment = vorq_lab(*command, "--markdown").stdout
    assert (
        "| hang | penalties | 0.0 |" in comment and "@all" not in comment and "[x]" not in comment
    )
