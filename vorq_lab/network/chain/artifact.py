"""A compiled contract: its bytecode, and encoders and decoders prepared once from its ABI."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from eth_abi.abi import decode
from eth_abi.registry import registry
from eth_utils.abi import abi_to_signature, get_abi_input_types
from eth_utils.crypto import keccak

from vorq_lab.bundled import CONTRACTS
from vorq_lab.files import Json


class Artifact:
    def __init__(self, name: str) -> None:
        compiled = json.loads((CONTRACTS / "artifacts" / f"{name}.json").read_text())
        self.abi: list[Any] = compiled["abi"]
        self.bytecode: str = compiled["bytecode"]
        self.errors: dict[str, str] = {}  # By selector.
        self.events: dict[str, Json] = {}  # By first topic.
        self._functions: dict[str, tuple[str, Any]] = {}
        for entry in self.abi:
            encoder = registry.get_tuple_encoder(*get_abi_input_types(entry))
            if entry["type"] == "constructor":
                self._functions["constructor"] = (self.bytecode, encoder)
                continue
            digest = "0x" + keccak(text=abi_to_signature(entry)).hex()
            if entry["type"] == "function":
                self._functions[entry["name"]] = (digest[:10], encoder)
            elif entry["type"] == "error":
                self.errors[digest[:10]] = entry["name"]
            else:
                self.events[digest] = entry

    def calldata(self, function: str, arguments: Sequence[Any]) -> str:
        prefix, encoder = self._functions[function]
        return f"{prefix}{encoder(arguments).hex()}"

    def decode_log(self, log: Json) -> tuple[str, list[tuple[Json, Any]]]:
        """Return an event's name, and each argument's ABI entry with its value."""
        first, *topics = log["topics"]
        entry = self.events[first]
        # These contracts list their indexed arguments first.
        inputs = entry["inputs"]
        indexed, plain = inputs[: len(topics)], inputs[len(topics) :]
        values = (
            *decode([i["type"] for i in indexed], bytes.fromhex("".join(t[2:] for t in topics))),
            *decode([i["type"] for i in plain], bytes.fromhex(log["data"][2:])),
        )
        return entry["name"], list(zip(inputs, values, strict=True))


artifact = cache(Artifact)
