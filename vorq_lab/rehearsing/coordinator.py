"""The real coordinator's HTTP API, for one daemon, over the lab's coordinator on either engine."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from httpx import Response

from vorq_lab.clock import RELAY, Clock
from vorq_lab.daemon import events
from vorq_lab.daemon.config import Config, window_seconds
from vorq_lab.daemon.node import Order
from vorq_lab.files import Json
from vorq_lab.network import ops
from vorq_lab.rehearsing.home_config import Keys, sample_input
from vorq_lab.rehearsing.real_daemon import BoxCipher, VorqdConfig
from vorq_lab.rehearsing.sealed import Client, Container
from vorq_lab.sim.coordinator import Coordinator

if TYPE_CHECKING:
    from vorq_lab.network.chain.network import Chain

TEXT_UNITS, MEDIA_UNITS = 256, 2**31  # Tokens of an answer; pixels enough for any image or clip.

_NO_ADDRESS = "0x" + "01" * 20  # For the twin, and for the contracts that the lab leaves out.
_FOREVER = 2**40
_RELAYED = ("claim", "settle", "fail")


class HttpCoordinator:
    """On the chain, the contracts check the daemon's own signatures. Sign-in checks none."""

    def __init__(
        self,
        provider: str,
        config: Config,
        real: VorqdConfig,
        keys: Keys,
        node: Coordinator,
        chain: "Chain | None",
        clock: Clock,
        genesis: int,
        emit: events.Emit,
    ) -> None:
        self._name, self._config, self._node, self._chain = provider, config, node, chain
        self._clock, self._genesis, self._emit = clock, genesis, emit
        self._account, self._box_key = node.accounts[provider], BoxCipher(keys.box).public_key
        self.models = {e.model: m for e, m in zip(config.models, real.models, strict=True)}
        self.requests: list[Json] = []  # The reader's own, if any. They are used in turn.
        self.orders: dict[str, Order] = {}  # By the id that the daemon knows.
        self._containers: dict[Order, Container] = {}
        self._client = Client(self._address(ops.CLIENT))
        self._polls: dict[str, tuple[int, str, int, int]] = {}
        self._grant = 0
        self._asks: dict[tuple[int, int], bool] = {}  # Whether each model and SLA has one.
        self._routes: Mapping[str, Callable[[Json], Json | Response]] = {
            "GET /auth/nonce": lambda _: {"nonce": "rehearsal", "chain_id": self._chain_id},
            "POST /auth/session": self._session,
            "GET /evm/chain": self._contracts,
            "GET /evm/models": self._catalog,
            f"GET /evm/providers/{self._account.id}": self._record,
            "GET /evm/jobs": self._jobs,
            "POST /evm/simulate/claim": self._dry_claim,
            "POST /evm/ops": self._land,
            "PUT /evm/asks": self._publish,
            "POST /v1/files": lambda _: {"vorq": {"cid": "result"}},
            "POST /release": self._release,
        }

    def answer(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: bytes,
        later: Callable[[Response], object],
    ) -> Response | None:
        """Return the answer. For an op that must first land, return None and tell it to `later`."""
        order = self.order_at(path)
        if order:
            return Response(200, content=self._containers[order].data)
        route = self._routes.get(f"{method} {path}")
        if not route:
            return Response(404)
        if self._is_away and route != self._release:  # A claim on its way is seen through.
            return _unavailable()
        request = json.loads(body) if body.startswith(b"{") else dict(query)
        if request.get("op") in _RELAYED:
            return self._relay(request, later)
        return _as_response(route(request))

    @property
    def full(self) -> bool:
        """Whether the daemon's last polls say that only a job's end or a new grant makes room."""
        if self._is_away:
            return False
        polls = self._polls.values()
        return bool(polls) and all(not free and kind != "unknown" for free, kind, *_ in polls)

    @property
    def without_asks(self) -> list[str]:
        """The models for which the daemon has no ask on the book."""
        listed = {model_id for (model_id, _), stands in self._asks.items() if stands}
        return [model for model in self.models if self._node.models[model] not in listed]

    def order_at(self, path: str) -> Order | None:
        return self.orders.get(path.removeprefix("/ipfs/"))

    def backend_of(self, order: Order) -> Any:
        """Return vorqd's own settings for the backend that runs an order."""
        return self.models[order.model].backend_for(self._window(order))

    def _window(self, order: Order) -> str | None:
        slas = self.models[order.model].slas
        return next((window for window in slas if window_seconds(window) == order.sla), None)

    @property
    def _is_away(self) -> bool:
        return self._clock.now < self._node.relay.away_until

    @property
    def _chain_id(self) -> int:
        return self._chain.wallets.chain_id if self._chain else 1

    def _address(self, name: str) -> str:
        return self._chain.wallets.address(name) if self._chain else _NO_ADDRESS

    def _session(self, _: Json) -> Json:
        self._grant, self._polls = 0, {}
        self._emit(events.Booted(self._clock.now, self._name, self._config.capacity))
        return {"token": "rehearsal", "expires_at": _FOREVER, "provider_id": self._account.id}

    def _contracts(self, _: Json) -> Json:
        contracts = dict.fromkeys(("ask_registry", "usdc"), _NO_ADDRESS)
        contracts["job_registry"] = self._address("A")
        contracts["provider_registry"] = self._address("ProviderRegistry")
        return {"chain_id": self._chain_id, "contracts": contracts, "decimals": 18}

    def _catalog(self, _: Json) -> Json:
        return {
            "data": [
                {
                    "id": m.model,
                    "vorq": {"model_id": self._node.model_id(name), "modality": modality(m)},
                }
                for name, m in self.models.items()
            ]
        }

    def _publish(self, body: Json) -> Json:
        for quote in body["snapshot"]["quotes"]:
            withdrawn = quote["rate_in"] == quote["rate_out"] == "0"
            self._asks[quote["model_id"], quote["sla"]] = not withdrawn
        return {}

    def _record(self, _: Json) -> Json:
        return {"box_key": self._box_key, "capacity": self._account.grant}

    def _jobs(self, query: Json) -> Json:
        if query["state"] == "Claimed":
            first = int(query["offset"])
            orders = self._node.claimed_orders(self._name)[first : first + int(query["limit"])]
        else:
            model = next(m for m in self.models if self._node.models[m] == int(query["model"]))
            free = int(query["free"])
            self._note_poll(model, free)
            slas = self._config.entries[model].sla_seconds
            orders = self._node.book(model).open_orders(self._name, slas, free)
        return {"jobs": [self._row(order) for order in orders]}

    def _note_poll(self, model: str, free: int) -> None:
        """Put a poll in the trace. The daemon gives no reason, but some show in the numbers."""
        now, grant, capacity = self._clock.now, self._account.grant, self._config.capacity
        if grant != self._grant:
            self._grant = grant
            self._emit(events.GrantRead(now, self._name, grant, capacity))
        entry, claimed = self._config.entries[model], self._account.claimed.values()
        limits: list[tuple[Any, int, int]] = [
            ("grant" if grant < capacity else "capacity", min(grant, capacity), len(claimed))
        ]
        if entry.limits.concurrency and not entry.hold_budget:
            own = sum(order.model == model for order in claimed)
            limits.append(("concurrency", entry.limits.concurrency, own))
        binding = ((kind, size, used) for kind, size, used in limits if max(0, size - used) == free)
        kind: Any
        kind, size, used = next(binding, ("unknown", 0, 0))
        poll = (free, kind, size, used)
        if poll != self._polls.get(model):
            self._polls[model] = poll
            self._emit(events.Polled(now, self._name, model, free, kind, size, used, 0))

    def _row(self, order: Order) -> Json:
        model = self.models[order.model]
        request = self.requests[order.serial % len(self.requests)] if self.requests else None
        if order not in self._containers:
            sealed = self._containers[order] = self._client.seal(
                request or sample_input(self.backend_of(order)), order.designated and self._box_key
            )
            self.orders[sealed.job_id] = order
            if self._chain:
                self._chain.commitments[order.job] = sealed.commitment
        job_id = self._containers[order].job_id
        ask = model.slas.get(self._window(order)) or next(iter(model.slas.values()))
        return {
            "job_id": job_id,
            "task_cid": job_id,
            "owner": self._client.address,
            "model_id": self._node.models[order.model],
            "sla_secs": order.sla,
            "rate_in": ask.rate_in or "0",
            "rate_out": ask.rate_out,
            "units_in": MEDIA_UNITS,
            "units_out": units_out(model, request or {}),
            "state": int(order.holder is not None),
            "claimed_at": order.holder and self._genesis + order.claimed_at,
            "designated": self._account.id if order.designated else 0,
        }

    def _dry_claim(self, body: Json) -> Json:
        refusal = self._node.refusal(self._name, self.orders[body["job_id"]])
        return {"ok": not refusal, "reason": refusal}

    def _relay(self, body: Json, later: Callable[[Response], object]) -> Response | None:
        lands_at = self._node.relay.admit()
        if lands_at is None:
            return _unavailable()
        if lands_at == self._clock.now:
            return _as_response(self._land(body))
        if body["op"] == "claim":
            self.orders[body["job_id"]].lease(lands_at)
        self._clock.call_at(
            lands_at, RELAY, 0, lambda op: later(_as_response(self._land(op))), body
        )
        return None

    def _land(self, body: Json) -> Json | Response:
        landed = {"tx_hash": "0x", "status": "success", "result_cid": "result"}
        if body["op"] == "set_identity":  # A confidential daemon makes a new box key at each boot.
            self._box_key = body["box_key"].removeprefix("0x")
            return landed
        op = self._op(body)
        if self._chain:
            self._chain.wallets.presented[op.by] = bytes.fromhex(body["signature"][2:])
        receipt = self._node.send(op)
        if receipt.revert:
            return Response(409, json={"reason": receipt.revert})
        return landed | {"tx_hash": receipt.tx_hash or "0x"}

    def _op(self, body: Json) -> ops.Op:
        by, skew = self._account.operator, body["issued_at"] - self._genesis - int(self._clock.now)
        if body["op"] == "request_capacity":
            return ops.RequestCapacity(body["n"], by, skew)
        order = self.orders[body["job_id"]]
        if body["op"] == "settle":
            return ops.SubmitAndSettle("A", order.job, by, body["completion_tok"], skew=skew)
        if body["op"] == "fail":
            return ops.Fail("A", order.job, by, skew)
        if not order.posted:
            self._node.post(order)
        return ops.Claim("A", order.job, by, skew)

    def _release(self, body: Json) -> Json:
        key = body["response_pubkey"].removeprefix("0x")
        sealed = self._client.release(b64decode(body["seed_wrap"]), key)
        return {"dek_sealed": b64encode(sealed).decode()}


def _as_response(reply: Json | Response) -> Response:
    return reply if isinstance(reply, Response) else Response(200, json=reply)


def _unavailable() -> Response:
    return Response(503, json={"error": {"type": "relay_unavailable"}})


def modality(model: Any) -> str:
    if model.modality:
        return str(model.modality)
    if model.backend.preset:
        return "embedding" if model.backend.preset == "openai-embeddings" else "text"
    return "text" if "text" in model.backend.response["result"] else "image"


def units_out(model: Any, request: Json) -> int:
    """Return what an order pays for. vorqd sends it to a chat backend as `max_tokens`."""
    if modality(model) in ("image", "video"):
        return MEDIA_UNITS
    asked = request.get("max_tokens")
    return asked if type(asked) is int and asked > 0 else TEXT_UNITS
