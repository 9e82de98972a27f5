import json
import signal
import socket
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.random_scenarios import KINDS, both, random_scenario, story, with_random_relay
from harness.tools import vorq_lab
from vorq_lab import InputError, LabError, Scenario, make_config, rehearse, size
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.files import Upload
from vorq_lab.rehearsing.stand_in import StandIn
from vorq_lab.rehearsing.virtual import Rehearsal
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.metrics import Scraper

pytestmark = pytest.mark.slow

RAW = """\
provider: {wallet_key: env:NOT_SET, capacity: 2}
models:
  - model: example/chat
    slas: {1h: {rate_out: "0.5"}}
    backend:
      request:
        url: https://vendor.example/jobs
        headers: {Authorization: Bearer env:NOT_SET}
        body: {prompt: "{input.prompt}"}
      response:
        mode: poll
        poll:
          status_url: $.urls.get
          status_field: $.state.name
          done_values: [succeeded]
          failed_values: [failed]
          interval_s: 10
        result: {text: "$.output[0].text", completion_tokens: $.usage.out}
      concurrency: 2
"""
BRIEF = {"job_time": "90s", "duration": "20m", "seeds": 2}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_the_model_and_the_real_daemon_tell_one_story(seed, kind):
    model, real = both(random_scenario(seed, kind), every_tick=bool(seed))
    assert story(model) == story(real)


@pytest.mark.parametrize("kind", KINDS)
def test_they_tell_one_story_behind_a_relay(kind):
    model, real = both(with_random_relay(random_scenario(2, kind), kind), every_tick=False)
    assert story(model) == story(real)


def one_incident(incident, **keys):
    provider = {"config": make_config(concurrency=2, **keys), "backend": {"job_time": 200}}
    return Scenario(
        duration=1200, providers=[provider], demand=[{"kind": "unlimited"}], incidents=[incident]
    )


@pytest.mark.parametrize(
    ("keys", "kill_after", "exit_", "attempts"),
    [
        ({}, None, "Stopped", 1),  # The jobs finish first.
        ({}, 10, "Crashed", 2),  # They start again from nothing.
        ({"preset": "openai-responses"}, 10, "Stopped", 2),  # They are suspended, and resumed.
    ],
)
def test_sigterm(keys, kill_after, exit_, attempts):
    model, real = both(
        one_incident({"kind": "stop", "at": 101.5, "lasts": 20, "kill_after": kill_after}, **keys)
    )
    assert story(model) == story(real) and story(real)[1][1][0] == exit_
    first = real.provider().jobs[0]
    assert (first.outcome, len(first.attempt_starts)) == ("settled", attempts)
    assert (first.ended_at > 290) == (exit_ == "Crashed")


def test_a_polled_hang_ends_at_the_first_read_past_its_timeout():
    polled = {"mode": "poll", "poll": {"interval_s": 45, "timeout_s": 280}}
    model, real = both(
        one_incident({"kind": "hang", "at": 1.5, "lasts": 60}, response=polled), every_tick=False
    )
    assert story(model) == story(real) and real.provider().penalties[0].ended_at == 315


def test_the_contracts_accept_the_real_daemons_signatures():
    model, real = both(
        one_incident({"kind": "hang", "at": 300.5, "lasts": 60}, timeout_s=400), "chain"
    )
    assert story(model) == story(real) and real.provider().penalties and real.engine == "chain"


def test_a_raw_mapping_is_answered_with_no_socket_and_no_secret(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    report = rehearse(RAW, **BRIEF)
    assert report.to_json()["settled"] == report.to_json()["model"]["settled"] > 20
    assert len(report.trace.jobs_table()) > 20 and '"event": "settled"' in "".join(report.log)


def test_a_mapping_that_the_stand_in_cannot_answer_is_named():
    with pytest.raises(InputError, match=r"example/chat: response.result.text is not a plain path"):
        rehearse(RAW.replace("$.output[0].text", "$..text"), **BRIEF)


def test_a_difference_from_the_lab_is_said_plainly():
    report = rehearse(RAW.replace('"{input.prompt}"', '"{job.nothing}"'), **BRIEF).to_json()
    assert report["settled"] == 0 and "Settled: 0 on the real daemon" in report["differences"][0]
    assert "vorqd wrote" in report["differences"][-1] and "job.nothing" in report["differences"][-1]


def test_a_quota_that_a_restart_overruns_is_named():
    config = make_config(concurrency=4, rate_limit={"61m": 40})
    options = {"job_time": "20s", "duration": "20m", "seeds": 2}
    report = rehearse(config, day="restart", **options).to_json()
    assert "allows 40 attempts, and vorqd started 80" in report["cautions"][0]
    assert [each["settled"] for each in report["other_seeds"]] == [report["settled"]] * 2
    assert not rehearse(config, **options).to_json()["cautions"]


def test_a_release_is_the_installed_one_and_an_unknown_one_is_named(monkeypatch):
    with pytest.raises(InputError, match="the vorqd that is installed"):
        rehearse(RAW, release="0.2.0", **BRIEF)
    monkeypatch.setattr("vorq_lab.rehearsing.api.version", lambda _: "0.9.1")
    assert "does not know vorqd 0.9.1" in rehearse(RAW, **BRIEF).to_json()["cautions"][0]


def test_a_signal_is_never_raised_inside_the_daemon(monkeypatch):
    class Stop(BaseException):
        pass

    def stop(*_):
        raise Stop

    async def answer(*request):
        signal.raise_signal(signal.SIGTERM)
        return await usual(*request)

    usual, before = StandIn.answer, signal.signal(signal.SIGTERM, stop)
    monkeypatch.setattr(StandIn, "answer", answer)
    try:
        with pytest.raises(Stop):
            rehearse(RAW, **BRIEF)
    finally:
        signal.signal(signal.SIGTERM, before)


def test_the_twins_metrics_are_the_real_daemons_at_every_moment():
    def samples(page):
        families = text_string_to_metric_families(page or "")
        found = (sample for family in families for sample in family.samples)
        return {
            (each.name, *each.labels.values()): round(each.value, 3)
            for each in found
            if not each.name.endswith("_created")
        }

    provider = {"config": make_config(concurrency=3, retries=1), "backend": {"job_time": 40}}
    scenario = Scenario(
        duration=900,
        providers=[provider],
        demand=[{"kind": "unlimited"}],
        incidents=[
            {"kind": "outage", "at": 100.5, "lasts": 150},
            {"kind": "crash", "at": 400.5, "lasts": 60},
            {"kind": "stop", "at": 600.5, "lasts": 90},
        ],
    )
    seen = set()
    with Rehearsal(scenario) as real, Simulation(scenario, "twin") as twin:
        scraper = Scraper(twin.trace)
        for at in range(2, 900, 7):
            real.run_until(at + 0.25)
            twin.run_until(at + 0.25)
            page = samples(real.metrics())
            assert samples(scraper.scrape()) == page, at
            seen.add(page.get(("vorqd_asks_published",)))
    assert seen == {None, 0, 1}


def test_the_command_plays_a_bad_day(tmp_path):
    options = ["--job-time", "90s", "--duration", "1h", "--incident-lasts", "10m", "--day", "hang"]
    files = ["--html", tmp_path / "r.html", "--log", tmp_path / "log", "--ceiling", 4, "--seeds", 2]
    report = json.loads(
        vorq_lab("rehearse", NOTEBOOKS / "examples/vorqd.yaml", *options, *files, "--json").stdout
    )
    assert (report["daemon"], report["hours"], report["differences"]) == ("vorqd 0.1.0rc1", 1, [])
    assert report["late_failures"] == 4 and report["reputation"] < 1000
    assert "abandoned" in (tmp_path / "log").read_text() and (tmp_path / "r.html").stat().st_size


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "vorqd", None)
    with pytest.raises(LabError, match=r"pip install '.\[rehearse\]'"):
        rehearse(RAW, **BRIEF)


def test_the_real_daemon_runs_what_size_writes_at_the_peak_of_a_shared_backend(tmp_path):
    backend = {"preset": "openai-chat", "base_url": "http://gpus.example", "concurrency": 2}
    models = [
        {"model": name, "slas": {"1h": {"rate_out": "1"}}, "backend": backend | {"model": name}}
        for name in ("chat", "code")
    ]
    curve = b"backends: {gpus: {models: [chat, code], job_time: {1: 36s, 8: 54s, 16: 135s}}}"
    setting = {"backend": Upload("backend.yaml", curve), "ceiling": 40, "seeds": 2}
    size(json.dumps({"provider": {}, "models": models}), risk="25%", **setting).write(
        tmp_path / "c.yaml"
    )
    report = rehearse(tmp_path / "c.yaml", duration="30m", **setting)
    in_time = [job for job in report.trace.provider().ended if job.ended_at <= 1800]
    assert len(in_time) > 0.9 * 1800 * 8 / 54 and report.to_json()["late_failures"] == 0
    assert {job.model for job in in_time} == {"chat", "code"}
