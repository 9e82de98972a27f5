"""Runs anvil for exactly as long as the process that started this script lives.

    watchdog.py ANVIL GENESIS WALLETS

Prints one line of JSON: where anvil listens, or why it does not. It runs in a session of its own,
so a kernel interrupt passes it by, and it learns of any death of its parent when stdin closes.
"""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack

COMMON = (
    "--host=127.0.0.1",
    "--port=0",
    "--no-cors",
    "--hardfork=cancun",
    "--threads=1",
    "--block-base-fee-per-gas=0",
    "--prune-history",  # Without it, anvil writes every old state under the home folder.
)


def start(stack: ExitStack, *command: str) -> tuple[subprocess.Popen[str], str]:
    process = stack.enter_context(
        subprocess.Popen(
            [*command, *COMMON],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
        )
    )
    stack.callback(process.kill)
    assert process.stdout is not None
    said = ""
    for line in process.stdout:
        if listening := re.match(r"Listening on (\S+)", line):
            process.stdout.close()  # anvil would hang on a full pipe.
            return process, f"http://{listening[1]}"
        said += line
    raise OSError(said[-500:].strip() or "it exited without a word")


def main(binary: str, genesis: str, wallets: str) -> None:
    parent = os.getppid()
    # A handler that raised could cut the clean-up short, and leave the anvils running.
    signals: list[int] = []
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: signals.append(number))
    with ExitStack() as stack:
        # Not under TMPDIR, which may be too long for a socket's path of about 100 bytes.
        ipc = stack.enter_context(tempfile.TemporaryDirectory(prefix="vorq-", dir="/tmp")) + "/ipc"
        try:
            # A plain anvil pays, in every block, for every storage slot ever written. One that
            # forks a second, empty anvil does not.
            empty, empty_url = start(stack, binary, "--timestamp", genesis, "--accounts", "1")
            fork = ("--fork-url", empty_url, "--no-storage-caching", "--no-rate-limit")
            anvil, url = start(stack, binary, *fork, "--accounts", wallets, "--ipc", ipc)
        except OSError as error:
            print(json.dumps({"error": str(error)}), flush=True)
            return
        print(json.dumps({"url": url, "ipc": ipc, "pid": anvil.pid}), flush=True)
        # A forked child of the parent can keep stdin open, so the parent is watched as well.
        while os.getppid() == parent and anvil.poll() is None and empty.poll() is None:
            if select.select([sys.stdin], [], [], 0.5)[0] or signals:
                return


if __name__ == "__main__":
    main(*sys.argv[1:])
