"""vorqd's 100 connections: in the lab's model, on the virtual clock, and on real sockets."""

import json
import pickle
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.random_scenarios import both, story
from vorq_lab import Scenario, forecast, make_config, rehearse, simulate
from vorq_lab.clock import Clock
from vorq_lab.daemon.events import Crashed
from vorq_lab.daemon.loader import config_from
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.live import LiveRehearsal, live_scenario
from vorq_lab.rehearsing.replies import CHAT
from vorq_lab.rehearsing.virtual import Rehearsal
from vorq_lab.sim.tally import Tally
from vorq_lab.sim.world import World

pytestmark = pytest.mark.slow

HEALTH = {"path": "http://127.0.0.1:1/private"}


def busy(duration, **limits):
    provider = {"config": make_config(**limits), "ceiling": 300, "backend": {"slots": None}}
    return Scenario(duration=duration, providers=[provider], demand=[{"kind": "unlimited"}])


def exits(trace):
    return [event.at for event in trace.events if isinstance(event, Crashed) and event.why]


def test_a_health_check_is_kept_without_its_address():
    config = make_config(concurrency=1, health=HEALTH)
    assert config_from(config.to_mapping()).models[0].health_checked
    assert "private" not in str(config.to_mapping())


def test_a_forecast_stays_within_the_pool():
    options = {"job_time": "30s", "seeds": 2, "incident_lasts": "1m", "block_time": 0}
    report = forecast(make_config(concurrency=150), **options)
    assert report.forecast.rate == pytest.approx(12_000, rel=0.03)


def test_both_daemons_stop_claiming_at_the_last_connection():
    model, real = both(busy(150, concurrency=150), every_tick=False)
    assert story(model) == story(real)
    assert sum(job.claimed_at < 30 for job in real.provider().jobs) == 100


@pytest.mark.parametrize(("concurrency", "at"), [(99, []), (100, [35, 70]), (150, [35])])
def test_with_a_health_check_a_full_pool_ends_both_daemons(concurrency, at):
    model, real = both(busy(75, concurrency=concurrency, health=HEALTH), every_tick=False)
    assert exits(model) == exits(real) == at


def test_an_op_keeps_its_connection_until_it_has_landed():
    scenario = busy(400, concurrency=120).replace(block_time=0.5)
    model, real = both(scenario, every_tick=False)
    settled = [trace.provider().outcomes["settled"] for trace in (model, real)]
    assert settled[0] == pytest.approx(settled[1], rel=0.02)


def test_retries_wait_for_a_connection_in_both_daemons():
    scenario = busy(100, concurrency=120, retries=1, retry_backoff_s=20, timeout_s=40)
    outage = {"kind": "outage", "lasts": 12}
    model, real = both(scenario.replace(incidents=[outage]), every_tick=False)
    for trace in (model, real):
        jobs = trace.provider().jobs
        assert len(jobs) >= 120
        assert sum(12 < at < 40 for job in jobs for at in job.attempt_starts) == 100
    assert model.provider().outcomes == real.provider().outcomes


@pytest.mark.parametrize(
    ("limits", "says"), [({}, "no free connection"), ({"health": HEALTH}, "vorqd exited")]
)
def test_a_rehearsal_says_that_the_pool_was_full(limits, says):
    config = make_config(concurrency=150, **limits)
    assert says in repr(rehearse(config, job_time="90s", duration="1m", seeds=2, block_time=0))


def test_polled_jobs_keep_no_connection():
    you = simulate(busy(30, concurrency=150, preset="openai-responses", health=HEALTH)).provider()
    assert len(you.held) == 150


def test_a_run_can_be_copied_while_its_sweep_waits():
    scenario, clock = busy(300, concurrency=150), Clock()
    tally = Tally(scenario, clock)
    world = World(scenario, tally, clock, None)
    clock.run_until(12, 10**6)
    assert world.daemons["you"].pool.waiting
    clock, tally = pickle.loads(pickle.dumps((clock, tally)))
    clock.run_until(300, 10**6)
    (settled,) = tally.settled.values()
    assert len(settled) == simulate(scenario).provider().outcomes["settled"]


class Enough(Exception):
    pass


@contextmanager
def live(fails=None, **more):
    """Yield a live run of 101 jobs, the requests that arrive, and the switch that answers them.

    `fails` is the number of the one request that gets an error.
    """
    answer, arrived = threading.Event(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            arrived.append(self.path)
            if len(arrived) == fails:
                self.send_error(503)
                return
            answer.wait()
            self.do_GET()
            with suppress(OSError):  # The daemon may be gone.
                self.wfile.write(json.dumps(CHAT).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        backend = {"preset": "openai-chat", "base_url": url, "model": "m", "concurrency": 150}
        entry = {"model": "m", "slas": {"1h": {"rate_out": "1"}}, "backend": backend | more}
        file = ConfigFile.parse(json.dumps({"provider": {}, "models": [entry]}))
        scenario = live_scenario(file.config, 101, 180, {"ceiling": 150})
        try:
            with LiveRehearsal(scenario, file, home_config.live_models(file), []) as run:
                yield run, arrived, answer
        finally:
            answer.set()
            server.shutdown()


def missed(said):
    """Return the time from the first request that got no connection to the first missed poll."""
    unread, unpolled = (
        min(at for message, at in said if message.startswith(start))
        for start in ("provider record unreadable (PoolTimeout)", "poll failed")
    )
    return unpolled - unread


def test_on_real_sockets_the_program_exits_with_100_jobs_at_the_backend():
    with live(health={"path": "/health"}) as (run, arrived, _):
        you = run.follow(lambda _: None).provider()
    assert "PoolTimeout" in run.exit_line and len(arrived) == len(you.held) == 100


def test_on_real_sockets_a_retry_waits_and_polls_are_missed_until_a_job_ends():
    def watch(_):
        said.append((run.last_line, run.clock.now))
        if not answer.is_set() and run.last_line.startswith("poll failed"):
            at_the_miss.append(len(arrived))
            answer.set()
        if len(arrived) > 101:
            raise Enough

    said, at_the_miss = [], []
    retried = live(fails=100, retries=1, retry_backoff_s=15)
    with retried as (run, arrived, answer), pytest.raises(Enough):
        run.follow(watch)
    with Rehearsal(busy(40, concurrency=150)) as virtual:
        virtual.play()
    assert at_the_miss == [101]  # Another job took the failed one's connection.
    assert run.clock.now - min(at for message, at in said if message == "backend_retry") > 20
    rehearsed = [(line.message, line.at) for line in virtual.log]
    assert missed(said) == pytest.approx(missed(rehearsed), abs=3)
