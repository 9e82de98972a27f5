import json
import os
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import yaml

from harness.tools import ROOT, VORQ_LAB, eventually, has_ended, vorq_lab
from vorq_lab import forecast
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.live import LiveRehearsal, live_scenario

pytestmark = pytest.mark.slow

KEY = "sk-s3cret-backend-key"
CONFIG = """\
provider:
  api_url: http://127.0.0.1:1/s3cret-api
  escrow_url: http://127.0.0.1:1/s3cret-escrow
  wallet_key: env:VORQ_WALLET_KEY
  box_key: s3cret-box
  state_db: s3cret-state.sqlite
  metrics_port: 9464
  poll_interval_s: 0.2
models:
  - model: example/chat
    slas: {{1h: {{rate_out: "0.5"}}}}
    backend:
      preset: openai-chat
      base_url: {url}/v1
      model: {model}
      api_key: env:BACKEND_KEY
      concurrency: 2
"""
PLANTED = {
    "BACKEND_KEY": KEY,
    "VORQ_WALLET_KEY": "0xs3cret-wallet",
    "VORQ_BOX_KEY": "s3cret-box",
    "SENTRY_DSN": "http://s3cret@127.0.0.1:1/1",
    "VORQ_PIN_GATEWAY": "http://127.0.0.1:1/s3cret",
    "VORQD_CONFIG": "s3cret",
}


@pytest.fixture
def backend():
    """An OpenAI-style server that runs two jobs at a time, and knows the model `chat` alone."""
    slots, seen = threading.Semaphore(2), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            known = body["model"] == "chat" and self.headers["Authorization"] == f"Bearer {KEY}"
            with slots:
                time.sleep(0.4)
            answer = {
                "choices": [{"message": {"content": "Hi."}}],
                "usage": {"completion_tokens": 1},
            }
            data = json.dumps(answer if known else {"error": f"No such model for {KEY}"}).encode()
            self.send_response(200 if known else 404)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def do_GET(self):
            self.send_error(503)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.url, server.seen = f"http://127.0.0.1:{server.server_port}", seen
        yield server
        server.shutdown()


@pytest.fixture
def home(tmp_path, backend):
    (tmp_path / "tmp").mkdir()
    for model in ("chat", "wrong"):
        (tmp_path / f"{model}.yaml").write_text(CONFIG.format(url=backend.url, model=model))
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    return {
        "cwd": tmp_path,
        "env": os.environ | PLANTED | {"TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": path},
    }


def test_the_child_is_given_nothing_that_leads_to_the_real_network(monkeypatch):
    for name, value in (PLANTED | {"HTTP_PROXY": "http://127.0.0.1:2"}).items():
        monkeypatch.setenv(name, value)
    file = ConfigFile.parse(CONFIG.format(url="http://127.0.0.1:3", model="chat"))
    with LiveRehearsal(
        live_scenario(file.config, 1, 60, {}), file, home_config.live_models(file), []
    ) as run:
        given, url = run._environment, f"http://127.0.0.1:{run._server.server_port}"
    provider = yaml.safe_load(given["VORQD_CONFIG"])["provider"]
    assert provider["api_url"] == provider["escrow_url"] == given["VORQ_PIN_GATEWAY"] == url
    assert (provider["state_db"], provider["metrics_port"]) == ("state.sqlite", 0)
    assert "s3cret" not in str(given).replace(KEY, "") and given["no_proxy"].startswith("127.0.0.1")


@pytest.mark.parametrize("command", [["rehearse", "--live"], ["measure"]])
def test_it_shows_what_it_would_call_and_sends_nothing_unless_told(backend, home, command):
    result = vorq_lab(*command, "chat.yaml", "--max-jobs", 9, input="\n", **home)
    assert backend.url in result.stderr and "at most 9 jobs" in result.stderr
    assert result.returncode == 1 and not backend.seen


def test_the_readers_own_requests_settle_on_the_chain(backend, home):
    (home["cwd"] / "in.jsonl").write_text(
        '{"messages": [{"role": "user", "content": "Mine."}]}\r\n'
    )
    result = vorq_lab(
        "rehearse",
        "chat.yaml",
        "--live",
        "--max-jobs",
        3,
        "--input",
        "in.jsonl",
        "--json",
        "--reputation",
        500,
        input="y\n",
        **home,
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["settled"], report["reputation"]) == (0, 3, 515)
    assert not report["cautions"]
    assert [body["messages"][0]["content"] for body in backend.seen] == ["Mine."] * 3
    assert "3 of 3 ended" in result.stderr and not any((home["cwd"] / "tmp").iterdir())


def test_a_failing_health_check_withdraws_asks_and_does_not_stop_claims(home):
    with (home["cwd"] / "chat.yaml").open("a") as config:
        config.write("      health: {path: /health}\n")
    result = vorq_lab("rehearse", "chat.yaml", "--live", "--yes", "--max-jobs", 2, "--json", **home)
    report = json.loads(result.stdout)
    assert report["settled"] == 2 and "has withdrawn its asks" in report["cautions"][0]


def test_a_wrong_model_name_shows_the_daemons_reason_and_no_secret(home):
    result = vorq_lab(
        "rehearse", "wrong.yaml", "--live", "--yes", "--max-jobs", 2, "--html", "r.html", **home
    )
    assert result.returncode == 1 and "404" in result.stderr and "404" in result.stdout
    assert "s3cret" not in result.stdout + result.stderr + (home["cwd"] / "r.html").read_text()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_and_no_file_outlives_a_stop(backend, home, stop):
    command = [*VORQ_LAB, "rehearse", "chat.yaml", "--live", "--yes", "--max-jobs", "999"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **home) as process:
        eventually(lambda: backend.seen)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert len(family) >= 3  # vorqd, anvil and its watchdog.
    psutil.wait_procs(family, timeout=30)
    eventually(lambda: all(map(has_ended, family)))
    assert not any((home["cwd"] / "tmp").iterdir())


def test_measure_stops_where_throughput_does_and_its_file_gives_the_forecast(backend, home):
    result = vorq_lab("measure", "chat.yaml", "--yes", "--write", "backend.yaml", **home)
    text = (home["cwd"] / "backend.yaml").read_text()
    assert list(yaml.safe_load(text)["backends"]["backend-1"]["job_time"])[:3] == [1, 2, 4]
    assert len(backend.seen) < 120 and "s3cret" not in text + result.stdout + result.stderr
    report = forecast(
        home["cwd"] / "chat.yaml",
        backend=home["cwd"] / "backend.yaml",
        seeds=2,
        incident_lasts="1m",
        block_time=0,
    )
    assert 2000 < report.to_json()["days"]["normal"]["settled_per_hour"]["typical"] < 2 * 3600 / 0.4


def test_measure_says_why_a_backend_could_not_be_measured(home):
    result = vorq_lab("measure", "wrong.yaml", "--yes", "--write", "backend.yaml", **home)
    assert result.returncode == 1 and "404" in result.stderr and "s3cret" not in result.stderr
    assert not (home["cwd"] / "backend.yaml").exists()
