"""A private anvil, and the JSON-RPC calls to it."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from web3 import Web3
from web3.providers import JSONBaseProvider
from web3.types import RPCEndpoint, RPCResponse

from vorq_lab.errors import LabError
from vorq_lab.network.chain.binary import VERSION, AnvilUnavailable, find_anvil

GENESIS = 1_800_000_000  # The Unix time of simulated second 0.
REPLY_TIMEOUT_S = 60

_WATCHDOG = Path(__file__).with_name("watchdog.py")


class ChainStopped(LabError):
    def __str__(self) -> str:
        return (
            "The local chain (anvil) has stopped, and this run went with it. "
            "Start again: press Reset in a panel, or run the cell that started the lab."
        )


class _Socket(JSONBaseProvider):
    """Like web3's IPCProvider, which spins for 30 seconds when anvil dies in mid-call."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._socket = socket.socket(socket.AF_UNIX)
        self._replies = self._socket.makefile("rb")
        weakref.finalize(self, self._replies.close)
        weakref.finalize(self, self._socket.close)
        self._socket.connect(path)
        self._socket.settimeout(REPLY_TIMEOUT_S)

    def make_request(self, method: RPCEndpoint, params: Any) -> RPCResponse:
        with self._lock, suppress(OSError):
            serial = next(self.request_counter)
            request = {"jsonrpc": "2.0", "id": serial, "method": method, "params": params}
            self._socket.sendall(json.dumps(request, default=Web3.to_hex).encode() + b"\n")
            while (line := self._replies.readline()).endswith(b"\n"):
                reply: RPCResponse = json.loads(line)
                if reply.get("id") == serial:  # Any other answers a call that was interrupted.
                    return reply
        raise ChainStopped


class Anvil:
    """Stops when closed, when nothing refers to it any more, or when this process dies."""

    def __init__(self, wallets: int) -> None:
        binary = find_anvil()
        watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", _WATCHDOG, binary, str(GENESIS), str(wallets)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.close = weakref.finalize(self, _stop, watchdog)
        assert watchdog.stdout is not None
        with watchdog.stdout:
            started = json.loads(watchdog.stdout.readline() or '{"error": "it was ended"}')
        if "error" in started:
            self.close()
            raise AnvilUnavailable(
                f"{binary} did not start: {started['error']}\nFoundry's Linux build needs glibc "
                f"2.35. Set VORQ_LAB_ANVIL to an anvil {VERSION} that runs on this machine."
            )
        self.url: str = started["url"]
        self.pid: int = started["pid"]
        self._provider = _Socket(started["ipc"])
        self.w3 = Web3(self._provider)

    def ask(self, method: str, *params: Any) -> Any:
        """Return anvil's whole reply. This skips web3's middleware, and its extra calls."""
        return self._provider.make_request(RPCEndpoint(method), params)

    def rpc(self, method: str, *params: Any) -> Any:
        reply = self.ask(method, *params)
        if "error" in reply:
            raise LabError(f"anvil refused {method}: {reply['error']['message']}")
        return reply["result"]


def _stop(watchdog: subprocess.Popen[bytes]) -> None:
    assert watchdog.stdin is not None
    watchdog.stdin.close()
    watchdog.terminate()
    if watchdog.wait() < 0:  # It was killed before it could end its anvils.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(watchdog.pid, signal.SIGKILL)
