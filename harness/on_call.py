"""The real vorqd in trouble, and an operator who does what the alert says."""

import json
import re
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import yaml

from harness.monitoring import HOLDER, ODD_NAME, PROVIDERS, TWO_MODELS, Watched, pages_of
from vorq_lab import make_config
from vorq_lab.alerting.lead_times import TIME_TO_ACT
from vorq_lab.durations import HOUR, parse_duration
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.live import LiveRehearsal, live_scenario
from vorq_lab.rehearsing.virtual import Rehearsal
from vorq_lab.scenario.model import Crash

STRUCK_AT = 900
MENDING = 180  # How long the backend takes to come back, once somebody sees to it.


def kill_mend_start(run):
    run.strike(Crash(at=run.clock.now, lasts=MENDING + 5))


def kill_mend_forget_start(run):
    kill_mend_start(run)
    run.state_file.unlink()


def restart_with_more_slots(run):
    (model,) = (config := run.scenario.providers[0].config).entries
    run.edit_config(config.with_limits(model, concurrency=8))
    kill_mend_start(run)


def only_mend(run):
    """The trouble ends by itself, `MENDING` later. After a crash, that is the new start."""


@dataclass(frozen=True)
class Drill:
    alert: str
    provider: tuple  # A config, and the options of `alerts`.
    trouble: dict | None
    follow: Callable
    lasts: float = 5400
    is_mended: bool = True  # Or else the trouble has its own length.
    backend: dict | None = None  # If it is not as the alerts were told.


def _confidential(**limits):
    document = make_config(concurrency=2, **limits).to_mapping()
    document["models"][0]["confidential"] = True
    return yaml.safe_dump(document), {"job_time": "2m"}


_HANG, _OUTAGE = {"kind": "hang"}, {"kind": "outage"}
_BACKLOG = make_config(sla="1h", concurrency=2, rate_limit={"1h": 40})
DRILLS = {
    "hang": Drill("VorqdJobsStalled", PROVIDERS["eight minutes"], _HANG, kill_mend_start),
    "streamed hang": Drill("VorqdJobsStalled", PROVIDERS["streamed"], _HANG, kill_mend_start),
    "polled hang": Drill(
        "VorqdJobsStalled", PROVIDERS["openai-responses"], _HANG, kill_mend_forget_start
    ),
    "one model hangs": Drill(
        "VorqdModelStalled",
        (TWO_MODELS, {"job_time": "3m"}),
        _HANG | {"model": ODD_NAME},
        kill_mend_start,
    ),
    "outage": Drill("VorqdRetriesOutlastGrace", PROVIDERS["retries"], _OUTAGE, kill_mend_start),
    "outage with a backlog": Drill(
        "VorqdRetriesOutlastGrace",
        (HOLDER.with_limits("example/chat", retries=5), {"job_time": "90s", "burst": 40}),
        _OUTAGE | {"at": 240},
        kill_mend_start,
    ),
    "crash": Drill("VorqdDown", PROVIDERS["eight minutes"], {"kind": "crash"}, only_mend),
    "coordinator away": Drill(
        "VorqdJobDropped",
        (make_config(concurrency=4), {"job_time": "2m"}),
        {"kind": "away", "lasts": 120},
        kill_mend_start,
        is_mended=False,
    ),
    "full relay": Drill(
        "VorqdJobDropped",
        (make_config(concurrency=80), {"job_time": "200s", "burst": 80}),
        _OUTAGE | {"at": 165, "lasts": 30},
        kill_mend_start,
        is_mended=False,
    ),
    "backlog": Drill(
        "VorqdBacklogTooLong",
        (_BACKLOG, {"job_time": "2m", "burst": 40}),
        None,
        restart_with_more_slots,
        backend={"job_time": "5m", "slots": None},
    ),
    "confidential hang": Drill(
        "VorqdJobsStalled", _confidential(timeout_s=600, retries=2), _HANG, only_mend
    ),
    "confidential outage": Drill(
        "VorqdRetriesOutlastGrace", _confidential(retries=5), _OUTAGE, only_mend
    ),
}


def penalties(drill):
    """Return the penalties if nobody wakes, and if the alert is obeyed five minutes later."""
    config, options = drill.provider
    you = Watched(config, **options)
    with Rehearsal(_night(you, drill, 2 * HOUR)) as run:
        rings = you.rings(pages_of(run, run.metrics))
        asleep = len(run.trace.provider().penalties)
    acts_at = rings[drill.alert] + TIME_TO_ACT
    with Rehearsal(_night(you, drill, acts_at + MENDING)) as run:
        run.run_until(acts_at)
        drill.follow(run)
        return asleep, len(run.play().provider().penalties)


def _night(you, drill, mended_at):
    incidents = []
    if drill.trouble:
        incidents = [{"at": STRUCK_AT} | drill.trouble]
        if drill.is_mended:
            incidents[0]["lasts"] = mended_at - incidents[0]["at"]
    night = you.scenario(drill.lasts, *incidents)
    if drill.backend:
        setup = night.providers[0].replace(backend=drill.backend, backends={})
        night = night.replace(providers=[setup])
    return night


_LIVE_CONFIG = """\
provider: {{poll_interval_s: 0.5}}
models:
  - model: example/chat
    slas: {{1h: {{rate_out: "0.5"}}}}
    backend:
      preset: openai-chat
      base_url: http://127.0.0.1:{}/v1
      model: chat
      concurrency: 2
"""
ANSWERED = 4  # Jobs, before the backend hangs.


class _Rang(Exception):
    pass


def hang_under_prometheus(speed=1):
    """Let a Prometheus server watch the vorqd program, all on loopback, while its backend hangs.

    Return the critical alerts that fire first, and the jobs settled. `speed` shortens every span
    of the rules.
    """
    with ExitStack() as opened:
        folder = Path(opened.enter_context(TemporaryDirectory()))
        file = ConfigFile.parse(_LIVE_CONFIG.format(_serve_then_hang(opened)))
        rules = Watched(file, job_time="1s").rules
        (folder / "rules.yaml").write_text(_faster(rules, speed))
        scenario = live_scenario(file.config, ANSWERED + 2, 60 + 400 / speed, {})
        run = opened.enter_context(LiveRehearsal(scenario, file, home_config.live_models(file), []))
        address, firing = [], set()

        def watch(_):
            if not address and (port := _metrics_port()):
                address.append(_start_prometheus(opened, folder, port, speed))
            if address:
                firing.update(_critical_alerts(address[0]))
            if firing:
                raise _Rang

        with suppress(_Rang):
            run.follow(watch)
        return firing, run.trace.provider().outcomes["settled"]


def _serve_then_hang(opened):
    answers, over = threading.Semaphore(ANSWERED), threading.Event()
    reply = {"choices": [{"message": {"content": "Hi."}}], "usage": {"completion_tokens": 1}}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if not answers.acquire(blocking=False):
                over.wait()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    server = opened.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    opened.callback(server.shutdown)
    opened.callback(over.set)
    return server.server_port


def _faster(rules, speed):
    def shortened(found):
        return f"{found[1]}{round(1000 * parse_duration(found[2]) / speed)}ms"

    return re.sub(r"(\[|offset |interval: |for: )(\d+[smh])\b", shortened, rules)


def _metrics_port():
    """A rehearsal lets vorqd take any free port."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline()[-1].endswith("tether.py"):
                for connection in child.net_connections():
                    if connection.status == psutil.CONN_LISTEN:
                        return connection.laddr.port
    return None


def _start_prometheus(opened, folder, metrics_port, speed):
    target = {"targets": [f"127.0.0.1:{metrics_port}"]}
    config = {
        "global": {"scrape_interval": f"{60_000 // speed}ms"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "vorqd", "static_configs": [target]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    server = subprocess.Popen(
        [*command, f"--web.listen-address={address}"], cwd=folder, stderr=subprocess.DEVNULL
    )
    opened.enter_context(server)
    opened.callback(server.kill)
    return address


def _critical_alerts(address):
    try:
        answer = httpx.get(f"http://{address}/api/v1/alerts", trust_env=False).raise_for_status()
    except httpx.HTTPError:  # It is still starting.
        return set()
    return {
        alert["labels"]["alertname"]
        for alert in answer.json()["data"]["alerts"]
        if alert["state"] == "firing" and alert["labels"]["severity"] == "critical"
    }
