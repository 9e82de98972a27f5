"""VORQ's two contracts behind one protocol, with two engines.

An op (`ops`) goes in, and a `Receipt` comes out with its `events` or one of the `reverts`. `chain`
runs the Solidity on anvil; `twin` runs the same rules in plain Python. Both speak in names and in
seconds since the start, never in addresses or hashes, so their receipts compare equal.
"""

from typing import Literal

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.errors import InputError
from vorq_lab.network import reverts
from vorq_lab.network.protocol import Network, Receipt
from vorq_lab.network.twin import Twin

Engine = Literal["chain", "twin"]

GENESIS = 1_800_000_000  # The Unix time of simulated second 0.

# The engine of whatever names none. Python in a browser cannot start a process, so it has no anvil.
DEFAULT_ENGINE: Engine = "twin" if IN_BROWSER else "chain"

__all__ = ["DEFAULT_ENGINE", "GENESIS", "Engine", "Network", "Receipt", "reverts", "start_network"]


def start_network(engine: Engine, *, providers: int = 20, genesis: int = GENESIS) -> Network:
    """Deploy the contracts afresh, with wallets for at least this many providers."""
    if engine == "twin":
        return Twin()
    if engine != "chain":
        raise InputError("engine must be 'chain' or 'twin'.")
    if DEFAULT_ENGINE == "twin":
        raise InputError("A browser cannot start anvil, so the real chain needs the lab installed.")
    # Imported late: the twin needs no process, no socket and no ABI.
    from vorq_lab.network.chain.network import Chain

    return Chain(providers, genesis)
