"""The reader's own requests, for a live rehearsal or a measurement."""

import json
import re
import secrets
from typing import Any

from vorq_lab.errors import InputError
from vorq_lab.files import Json, Readable, json_values, read_text

MAX_REQUESTS_BYTES = 50_000_000

_PROMPTS = ("messages", "prompt", "input", "inputs", "text", "query")


def read_requests(file: Readable | None) -> list[Json]:
    """Read JSON objects: one, a list of them, or one on each line. Each is a job's `input`."""
    if file is None:
        return []
    requests = json_values(read_text(file, MAX_REQUESTS_BYTES), str(file))
    if not requests or not all(isinstance(request, dict) and request for request in requests):
        raise InputError(f'{file}: must hold JSON objects, such as {{"messages": [...]}}.')
    for place, request in enumerate(requests, 1):
        tokens = request.get("max_tokens")
        if tokens is None:
            continue
        # Anything else would be sent as the lab's own length, and timed as the reader's.
        if not re.fullmatch(r"[1-9]\d{0,9}(\.0)?", str(tokens)):
            raise InputError(f"{file}: request {place} needs a whole number above 0 as max_tokens.")
        request["max_tokens"] = int(float(tokens))
    return requests


def spread_of(requests: list[Json], count: int) -> list[Json]:
    """Return `count` requests that range from short to long as all of them do."""
    if len(requests) <= count:
        return requests

    def length(request: Json) -> tuple[int, int]:
        return request.get("max_tokens") or 0, len(json.dumps(request))

    ranked = sorted(requests, key=length)
    return [ranked[int((i + 0.5) * len(ranked) / count)] for i in range(count)]


def made_unique(request: Json) -> Json:
    """Return a request whose prompt starts with new characters, which no cache has seen."""
    sentences = [key for key, value in request.items() if isinstance(value, str) and " " in value]
    prompts = [key for key in _PROMPTS if key in request]
    if not prompts and sentences:
        prompts = [max(sentences, key=lambda key: len(request[key]))]
    return request | {key: _prefixed(request[key]) for key in prompts}


def _prefixed(prompt: Any) -> Any:
    if isinstance(prompt, str):
        is_media = prompt.startswith(("data:", "http://", "https://"))
        return prompt if is_media else f"[{secrets.token_hex(4)}] {prompt}"
    if isinstance(prompt, dict):  # A message, or a part of one.
        return prompt | {
            key: _prefixed(prompt[key]) for key in ("content", "text") if key in prompt
        }
    if not isinstance(prompt, list):
        return prompt
    if all(isinstance(each, str) for each in prompt):  # Texts to embed, each with its own cache.
        return [_prefixed(each) for each in prompt]
    for i, each in enumerate(prompt):
        changed = _prefixed(each)
        if changed != each:
            return [*prompt[:i], changed, *prompt[i + 1 :]]
    return prompt
