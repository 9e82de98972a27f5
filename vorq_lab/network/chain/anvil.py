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
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vorq_lab.errors import LabError
from vorq_lab.network.chain.binary import VERSION, AnvilUnavailable, find_anvil

if TYPE_CHECKING:
    from web3 import Web3

REPLY_TIMEOUT_S = 60

_WATCHDOG = Path(__file__).with_name("watchdog.py")


class ChainStopped(LabError):
    def __str__(self) -> str:
        cure = "Start it again."
        if "ipykernel" in sys.modules:
            cure = "Press Reset in a panel, or run the cell that started the lab."
        return f"The local chain (anvil) has stopped, and this run went with it. {cure}"


class _Socket:
    """JSON-RPC over anvil's IPC socket. web3's own provider spins for 30 s if anvil dies."""

    def __init__(self, path: str) -> None:
        self._lock, self._serials = threading.Lock(), count()
        self._socket = socket.socket(socket.AF_UNIX)
        self._replies = self._socket.makefile("rb")
        weakref.finalize(self, self._replies.close)
        weakref.finalize(self, self._socket.close)
        try:
            self._socket.connect(path)
        except OSError:
            raise ChainStopped from None
        self._socket.settimeout(REPLY_TIMEOUT_S)

    def make_request(self, method: str, params: Any) -> Any:
        with self._lock, suppress(OSError):
            serial = next(self._serials)
            request = {"jsonrpc": "2.0", "id": serial, "method": method, "params": params}
            self._socket.sendall(json.dumps(request, default=_hex).encode() + b"\n")
            while (line := self._replies.readline()).endswith(b"\n"):
                reply = json.loads(line)
                if reply.get("id") == serial:  # Any other answers a call that was interrupted.
                    return reply
        raise ChainStopped


class Anvil:
    """Stops when closed, when nothing refers to it any more, or when this process dies."""

    def __init__(self, wallets: int, genesis: int) -> None:
        binary = find_anvil()
        watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", _WATCHDOG, binary, str(genesis), str(wallets)],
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
                f"{binary} did not start: {started['error']}\n"
                f"Set VORQ_LAB_ANVIL to an anvil {VERSION} that runs on this machine."
            )
        self.url: str = started["url"]
        self.pid: int = started["pid"]
        self.ipc_path: str = started["ipc"]
        self._provider = _Socket(self.ipc_path)

    @cached_property
    def w3(self) -> "Web3":
        # Imported late: web3 takes a second to load, and the lab's own calls do without it.
        from web3 import Web3
        from web3.providers import JSONBaseProvider

        provider = JSONBaseProvider()
        provider.make_request = self._provider.make_request  # type: ignore[method-assign]
        return Web3(provider)

    def ask(self, method: str, *params: Any) -> Any:
        """Return anvil's whole reply. This skips web3's middleware, and its extra calls."""
        return self._provider.make_request(method, params)

    def rpc(self, method: str, *params: Any) -> Any:
        reply = self.ask(method, *params)
        if "error" in reply:
            if "Fork Error" in reply["error"]["message"] or "sending request" in str(
                reply["error"]
            ):
                raise ChainStopped  # The empty anvil that this one forks has gone.
            raise LabError(f"anvil refused {method}: {reply['error']['message']}")
        return reply["result"]


def _hex(value: bytes) -> str:
    return f"0x{bytes(value).hex()}"


def _stop(watchdog: subprocess.Popen[bytes]) -> None:
    assert watchdog.stdin is not None
    watchdog.stdin.close()
    watchdog.terminate()
    if watchdog.wait() < 0:  # It was killed before it could end its anvils.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(watchdog.pid, signal.SIGKILL)
