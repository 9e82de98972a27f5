"""`make real-server`: measures a real inference server, forecasts it, and rehearses on it live.

python -m benchmarks.real_server PATH_OF_THE_TRANSFORMERS_COMMAND
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

VORQ_LAB = [sys.executable, "-m", "vorq_lab"]
STARTS_WITHIN = 900
MODEL, JOBS = "HuggingFaceTB/SmolLM2-135M-Instruct", "120"
REQUEST = {"messages": [{"role": "user", "content": "Tell a long story."}], "max_tokens": 8}


def _is_up(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


def _lab(folder: str, *arguments: str) -> dict:
    ran = subprocess.run(
        [*VORQ_LAB, *arguments, "--json"], cwd=folder, stdout=subprocess.PIPE, check=True
    )
    return json.loads(ran.stdout)


def compare(url: str, folder: str) -> None:
    backend = {"preset": "openai-chat", "base_url": f"{url}/v1", "model": MODEL, "concurrency": 2}
    entry = {"model": "example/chat", "slas": {"1h": {"rate_out": "1"}}, "backend": backend}
    Path(folder, "vorqd.yaml").write_text(json.dumps({"provider": {}, "models": [entry]}))
    Path(folder, "input.json").write_text(json.dumps(REQUEST))
    real = ("vorqd.yaml", "--yes", "--input", "input.json")
    print(_lab(folder, "measure", *real, "--max-jobs", "48", "--write", "backend.yaml"))
    said = _lab(folder, "forecast", "vorqd.yaml", "--backend", "backend.yaml")["days"]["normal"]
    live = _lab(folder, "rehearse", *real, "--live", "--max-jobs", JOBS, "--duration", "20m")
    print("Forecast, jobs an hour:", said["settled_per_hour"])
    print("Live:", live["models"]["example/chat"])


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with (
        subprocess.Popen([sys.argv[1], "serve", MODEL, *options]) as server,
        TemporaryDirectory() as home,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            deadline = time.monotonic() + STARTS_WITHIN
            while not _is_up(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit("The server did not start.")
                time.sleep(1)
            compare(url, home)
        finally:
            server.terminate()
