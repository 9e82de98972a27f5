"""The bodies that a backend answers with, in the shape that its mapping expects."""

import json
import re
from base64 import b64encode
from typing import Any, Literal

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.rehearsing.home_config import STAND_IN

PolledState = Literal["running", "done", "failed"]

_USAGE = {"prompt_tokens": 8, "completion_tokens": 8}
CHAT = {"choices": [{"message": {"role": "assistant", "content": "An answer."}}], "usage": _USAGE}
_CHUNK = {
    "choices": [{"delta": {"content": "An answer."}, "finish_reason": "stop"}],
    "usage": _USAGE,
}
STREAM = f"data: {json.dumps(_CHUNK)}\n\ndata: [DONE]\n\n".encode()

_STEP = re.compile(r"""\.([\w-]+)|\[['"]([^'"]+)['"]\]|\[(-?\d{1,3}|\*)\]""")
_RESULTS = {
    "text": "An answer.",
    "completion_tokens": 8,
    "media_urls": f"{STAND_IN}/media",
    "media_b64": b64encode(b"pixels").decode(),
}


def reply(backend: Any, status: PolledState) -> Json:
    """Return the answer to a submit or to a status read."""
    if backend.preset == "openai-chat":
        return CHAT
    if backend.preset == "openai-embeddings":
        return {"data": [{"embedding": [0.0]}]}
    if backend.preset is None:
        return _mapped(backend.response, status)
    word = {"running": "in_progress", "done": "completed", "failed": "failed"}[status]
    output = [{"type": "message", "content": [{"type": "output_text", "text": "An answer."}]}]
    done = {"output": output, "usage": {"output_tokens": 8}, "output_file_id": "output"}
    return {"id": "job", "status": word} | (done if status == "done" else {})


def prepare_reply(backend: Any, step: int) -> Json:
    body = _accepted(backend.response)
    for name, path in backend.request["prepare"][step]["extract"].items():
        _put(body, f"request.prepare[{step}].extract.{name}", path, f"{STAND_IN}/media")
    return body


def check_answerable(backend: Any, model: str) -> None:
    """Refuse a mapping that the stand-in could answer only by guessing."""
    try:
        for status in ("running", "done"):
            reply(backend, status)
        for step in range(len((backend.request or {}).get("prepare") or ())):
            prepare_reply(backend, step)
    except InputError as error:
        raise InputError(
            f"The stand-in cannot answer the mapping of {model}: {error}. A live rehearsal "
            "tries it on the backend itself."
        ) from None


def _mapped(response: Json, status: PolledState) -> Json:
    body = _accepted(response)
    poll = response["poll"] if response["mode"] == "poll" else None
    if poll:
        if not poll.get("done_values"):
            raise InputError("response.poll.done_values is empty, so no job could finish")
        failed = poll.get("failed_values") or ["stand-in-failed"]
        word = {"running": "stand-in-running", "done": poll["done_values"][0], "failed": failed[0]}
        _put(body, "response.poll.status_field", poll.get("status_field"), word[status])
        for key, value in (("handle", "job"), ("status_url", f"{STAND_IN}/status")):
            if key in poll:
                _put(body, f"response.poll.{key}", poll[key], value)
        for path in re.findall(r"\{\s*submit(\.[^{}?\s]+)", json.dumps(poll.get("request"))):
            _put(body, "response.poll.request", f"${path}", "job")
    if status == "done":
        for key in _RESULTS.keys() & response["result"].keys():
            _put(body, f"response.result.{key}", response["result"][key], _RESULTS[key])
    return body


def _accepted(response: Json) -> Json:
    body: Json = {}
    ok = response.get("ok")
    if ok:
        _put(body, "response.ok.field", ok["field"], ok["values"][0])
    return body


def _put(body: Json, key: str, path: object, value: object) -> None:
    """Set `value` where a JSONPath would find it.

    >>> body = {}
    >>> _put(body, "text", "$.data[1].text", "hi")
    >>> body
    {'data': [None, {'text': 'hi'}]}
    """
    if not isinstance(path, str) or _STEP.sub("", path) != "$" or path == "$":
        raise InputError(f"{key} is not a plain path of names and indexes")
    steps: list[Any] = [
        name or quoted or (max(0, int(index)) if index != "*" else 0)
        for name, quoted, index in _STEP.findall(path)
    ]
    node: Any = body
    for step, below in zip(steps, [*steps[1:], None], strict=True):
        if type(node) is not (list if isinstance(step, int) else dict):
            raise InputError(f"{key} does not fit the other paths")
        if isinstance(node, list):
            node += [None] * (step + 1 - len(node))
        if (node[step] if isinstance(node, list) else node.get(step)) is None:
            node[step] = value if below is None else [] if isinstance(below, int) else {}
        node = node[step]
