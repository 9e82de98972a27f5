"""Names for addresses, and EIP-712 signatures from the keys behind them."""

from collections.abc import Sequence
from typing import Any

from vorq_lab.errors import LabError
from vorq_lab.network.chain.anvil import Anvil
from vorq_lab.network.ops import NOBODY

_MEMBERS = {
    "EIP712Domain": "string name,string version,uint256 chainId,address verifyingContract",
    "RequestCapacity": "uint32 n,uint64 issuedAt",
    "Order": "bytes32 c,uint32 modelId,uint32 slaSecs,uint128 rateIn,uint128 rateOut,"
    "uint32 unitsIn,uint32 unitsOut,uint32 designated,uint64 expiresAt",
    "Claim": "bytes32 jobId,uint64 issuedAt",
    "Settle": "bytes32 jobId,uint32 completionTok,uint64 issuedAt",
    "Fail": "bytes32 jobId,uint64 issuedAt",
    "Cancel": "bytes32 jobId,uint64 issuedAt",
}
_TYPES = {
    name: [dict(zip(("type", "name"), m.split(), strict=True)) for m in members.split(",")]
    for name, members in _MEMBERS.items()
}


class Wallets:
    """Hands anvil's throwaway keys to names. anvil signs, 20 times as fast as eth-account."""

    def __init__(self, anvil: Anvil) -> None:
        self._anvil = anvil
        self._unused: list[str] = anvil.rpc("eth_accounts")[::-1]
        self.chain_id = int(anvil.rpc("eth_chainId"), 16)
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self.presented: dict[str, bytes] = {}  # From those whose key anvil does not hold.
        self.add(NOBODY, "0x" + "00" * 20)

    def add(self, name: str, address: str) -> None:
        self._addresses[name] = address.lower()
        self._names[address.lower()] = name

    def address(self, name: str) -> str:
        if name not in self._addresses:
            if not self._unused:
                raise LabError("This chain has no wallet left for a new provider. Start a new lab.")
            self.add(name, self._unused.pop())
        return self._addresses[name]

    def name(self, address: str) -> str:
        return self._names.get(address.lower(), address)

    def sign(self, by: str, domain: str, contract: str, kind: str, values: Sequence[Any]) -> bytes:
        if by in self.presented:
            return self.presented.pop(by)
        typed = typed_data(domain, self.chain_id, contract, kind, values)
        return bytes.fromhex(self._anvil.rpc("eth_signTypedData_v4", self.address(by), typed)[2:])


def typed_data(
    domain: str, chain_id: int, contract: str, kind: str, values: Sequence[Any]
) -> dict[str, Any]:
    return {
        "types": {"EIP712Domain": _TYPES["EIP712Domain"], kind: _TYPES[kind]},
        "primaryType": kind,
        "domain": {
            "name": domain,
            "version": "2",
            "chainId": chain_id,
            "verifyingContract": contract,
        },
        "message": {
            member["name"]: f"0x{value.hex()}" if isinstance(value, bytes) else value
            for member, value in zip(_TYPES[kind], values, strict=True)
        },
    }
