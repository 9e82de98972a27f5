"""The contracts on anvil: each op becomes a signed transaction, and each receipt is read back."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from eth_hash.auto import keccak
from eth_utils.address import to_checksum_address

from vorq_lab.errors import LabError
from vorq_lab.files import Json
from vorq_lab.network import events, ops, reverts
from vorq_lab.network.chain.anvil import Anvil
from vorq_lab.network.chain.artifact import artifact
from vorq_lab.network.chain.wallets import Wallets
from vorq_lab.network.protocol import Receipt

if TYPE_CHECKING:
    from web3.contract import Contract

PROVIDERS = "ProviderRegistry"  # Its name among the wallets; the JobRegistries are A and B.
RELAYER = "relayer"  # Sends what others have signed, as VORQ's coordinator does.

_GAS = hex(10_000_000)  # Stated, so that anvil skips the estimate and mines a revert too.
_PRICE = (1, 1, 1, ops.UNITS_OUT)  # rateIn, rateOut, unitsIn, unitsOut
_ROLES = 8  # Wallets for curation, the client, the keeper, the relayer and a few strangers.


class Chain:
    engine = "chain"

    def __init__(self, providers: int, genesis: int) -> None:
        self.anvil, self._genesis = Anvil(providers + _ROLES, genesis), genesis
        self.wallets = Wallets(self.anvil)
        self._artifacts = {PROVIDERS: artifact(PROVIDERS)}
        self._artifacts |= dict.fromkeys(ops.REGISTRIES, artifact("JobRegistry"))
        self._errors = self._artifacts[PROVIDERS].errors | self._artifacts["A"].errors
        self._contracts: dict[str, Contract] = {}
        self._job_ids: dict[str, bytes] = {}
        self._job_names: dict[bytes, str] = {}
        self._second = self._block = -1
        self._block_hash = ""
        self.commitments: dict[str, bytes] = {}  # Of the jobs that have a real container.

        self.anvil.rpc("anvil_setBlockTimestampInterval", 0)
        self._set_time(0)
        curation = self.wallets.address(ops.CURATION)
        self._deploy(PROVIDERS, curation)
        for registry in ops.REGISTRIES:
            self._deploy(registry, self.wallets.address(PROVIDERS), curation)
        self.send(ops.SetJobRegistry("A", True), 0).check()

    def send(self, op: ops.Op, at: float) -> Receipt:
        self._set_time(int(at))
        sender, contract, arguments = self._call(op, self._genesis + int(at))
        data = self._artifacts[contract].calldata(op.function, arguments)
        return self._read(self._transact(sender, self.wallets.address(contract), data), op, at)

    def reputation_of(self, provider: int) -> int:
        return self._view(PROVIDERS, "reputationOf", provider)

    def effective_cap(self, provider: int) -> int:
        return self._view(PROVIDERS, "effectiveCap", provider)

    def active_jobs(self, registry: str, provider: int) -> int:
        return self._view(registry, "activeJobs", provider)

    def catch_up(self) -> list[Receipt]:
        head = self.anvil.rpc("eth_getBlockByNumber", "latest", False)
        if head["hash"] == self._block_hash:
            return []
        known = self.anvil.rpc("eth_getBlockByNumber", hex(self._block), False)
        if not known or known["hash"] != self._block_hash:
            raise LabError(
                "The chain was taken back, as by evm_revert, past transactions that the lab has "
                "recorded, and a trace cannot be unwound. Start a new lab. A snapshot is safe if "
                "only plain web3 is used between it and the revert."
            )
        first, self._block, self._block_hash = (
            self._block + 1,
            int(head["number"], 16),
            head["hash"],
        )
        receipts = []
        for block in range(first, self._block + 1):
            for mined in self.anvil.rpc("eth_getBlockReceipts", hex(block)):
                target = self.wallets.name(mined["to"] or "")
                if mined["logs"] and target in self._artifacts:
                    op = ops.Direct(target, self.wallets.name(mined["from"]))
                    receipts.append(self._read(mined, op, self._second))
        return receipts

    def close(self) -> None:
        self.anvil.close()

    def mine(self, at: float) -> None:
        """Mine an empty block, so that plain web3 calls see the lab's time."""
        self._set_time(int(at))
        self.anvil.rpc("evm_mine")

    def contract(self, name: str) -> "Contract":
        if name not in self._contracts:
            address = to_checksum_address(self.wallets.address(name))
            abi = self._artifacts[name].abi
            self._contracts[name] = self.anvil.w3.eth.contract(address, abi=abi)
        return self._contracts[name]

    def job_id(self, job: str, owner: str = ops.CLIENT) -> bytes:
        if job in self._job_ids and owner == ops.CLIENT:
            return self._job_ids[job]
        job_id = keccak(bytes.fromhex(self.wallets.address(owner)[2:]) + self._commitment(job))
        self._job_names[job_id] = job
        return job_id

    def _commitment(self, job: str) -> bytes:
        return self.commitments.get(job) or keccak(job.encode())

    def _call(self, op: ops.Op, now: int) -> tuple[str, str, Sequence[Any]]:
        """Return an op's sender, its contract and its arguments."""
        address = self.wallets.address
        match op:
            case ops.Claim() | ops.Fail() | ops.Cancel():
                signed: tuple[Any, ...] = (self.job_id(op.job), now + op.skew)
                signature = self._sign(op.by, op.registry, type(op).__name__, signed)
                return RELAYER, op.registry, (*signed, signature)
            case ops.SubmitAndSettle(registry, job, by, tokens, cid, skew):
                job_id = self.job_id(job)
                signature = self._sign(by, registry, "Settle", (job_id, tokens, now + skew))
                return RELAYER, registry, (job_id, tokens, cid.encode(), now + skew, signature)
            case ops.Post(registry, job, model, sla, expires_in, designated, cid, owner, by):
                self.job_id(job, owner)
                signed = (self._commitment(job), model, sla, *_PRICE, designated, now + expires_in)
                signature = self._sign(by, registry, "Order", signed)
                return RELAYER, registry, ((*signed, cid.encode()), address(owner), signature)
            case ops.RequestCapacity(n, by, skew):
                signature = self._sign(by, PROVIDERS, "RequestCapacity", (n, now + skew))
                return RELAYER, PROVIDERS, (n, now + skew, signature)
            case ops.Reclaim(registry, job, by):
                return by, registry, (self.job_id(job),)
            case ops.SetSlaAllowed(registry, sla, allowed, by):
                return by, registry, (sla, allowed)
            case ops.Register(operator, ceiling, listed, reputation, by):
                return by, PROVIDERS, (address(operator), ceiling, listed, reputation)
            case ops.SetOperator(provider, operator, by):
                return by, PROVIDERS, (provider, address(operator))
            case ops.SetJobRegistry(registry, authorized, by):
                return by, PROVIDERS, (address(registry), authorized)
        # The other ops' fields are their function's arguments, followed by the sender.
        return op.by, PROVIDERS, astuple(op)[:-1]  # type: ignore[call-overload]

    def _sign(self, by: str, contract: str, kind: str, values: Sequence[Any]) -> bytes:
        domain = "VORQ Providers" if contract == PROVIDERS else "VORQ Jobs"
        return self.wallets.sign(by, domain, self.wallets.address(contract), kind, values)

    def _set_time(self, second: int) -> None:
        if second != self._second:
            self.anvil.rpc("evm_setNextBlockTimestamp", self._genesis + second)
            self._second = second

    def _deploy(self, name: str, *arguments: str) -> None:
        code = self._artifacts[name].calldata("constructor", arguments)
        self.wallets.add(name, self._transact(ops.CURATION, None, code)["contractAddress"])

    def _transact(self, sender: str, to: str | None, data: str) -> Json:
        transaction = {"from": self.wallets.address(sender), "to": to, "data": data}
        mined: Json = self.anvil.rpc(
            "eth_sendTransactionSync", transaction | {"gas": _GAS, "gasPrice": "0x0"}
        )
        self._block, self._block_hash = int(mined["blockNumber"], 16), mined["blockHash"]
        return mined

    def _view(self, contract: str, function: str, argument: int) -> int:
        data = self._artifacts[contract].calldata(function, (argument,))
        call = {"to": self.wallets.address(contract), "data": data}
        reply = self.anvil.ask("eth_call", call, "latest")
        if "error" in reply:
            raise reverts.BY_NAME[self._error(reply["error"].get("data"))]
        return int(reply["result"], 16)

    def _read(self, mined: Json, op: ops.Op, at: float) -> Receipt:
        tx_hash = mined["transactionHash"]
        if mined["status"] != "0x1":
            revert = self._error(self.anvil.rpc("ots_getTransactionError", tx_hash))
            return Receipt(at, op, (), revert, tx_hash)
        return Receipt(at, op, tuple(self._event(log) for log in mined["logs"]), None, tx_hash)

    def _error(self, selector: str | None) -> str:
        if selector not in self._errors:
            raise LabError(f"The contract failed without naming an error ({selector}).")
        return self._errors[selector]

    def _event(self, log: Json) -> events.ChainEvent:
        name, arguments = self._artifacts[self.wallets.name(log["address"])].decode_log(log)
        event: events.ChainEvent = getattr(events, name)(
            *(self._plain(entry["type"], value) for entry, value in arguments)
        )
        if isinstance(event, events.Posted):
            self._job_ids[event.job] = arguments[0][1]
        return event

    def _plain(self, kind: str, value: Any) -> Any:
        """Put an event's argument in the lab's terms: names, and seconds since the start."""
        match kind:
            case "bytes32":
                return self._job_names.get(value) or f"0x{value.hex()}"
            case "address":
                return self.wallets.name(value)
            case "uint64":
                return value - self._genesis
            case "bytes":
                return value.decode(errors="replace")
        return value
