"""What the real vorqd's log lines mean. It writes its failure labels to /metrics alone."""

import re
from typing import Literal

Symptom = Literal["silence", "error", "throttled", "no-connection"]

_REASONS = (
    (r"abandoned \(SLA\)", "sla_abandon"),
    (r"abandoned \(backend\): gave up after", "backend_exhausted"),
    (r"abandoned \(backend\): (?:out of SLA budget|\w+ past the deadline)", "deadline_wait"),
    (r"abandoned \(backend\): the backend answered HTTP 4(?:04|10)", "backend_gone"),
    (r"abandoned \(backend\).*(?:out of funds|answered HTTP 402)", "backend_unfunded"),
    (r"abandoned \(backend\)", "backend_error"),
    (r"refusing claimed job \((\w+)\)", r"\1"),
    (r"settle refused \((\w+)\)", r"settle_\1"),
    (r"job not settled: the settle was refused with HTTP (\d{3})", r"settle_http_\1"),
    (r"job not settled: the settle could not be delivered", "settle_transport_error"),
    (r"settle rejected|job not settled", "settle_rejected"),
    (r"settle mined", "settle_reverted"),
)
_SYMPTOMS: tuple[tuple[re.Pattern[str], Symptom], ...] = (
    (re.compile(r"backend (?:unreachable|stream broke) \((?:Read|Write)Timeout\)"), "silence"),
    (re.compile(r"abandoned.*(?:ran past the SLA budget|poll timed out)"), "silence"),
    (re.compile(r"backend (?:unreachable|stream broke) \(PoolTimeout\)"), "no-connection"),
    (re.compile(r"backend throttled|abandoned.*HTTP 429"), "throttled"),
    (re.compile(r"backend (?:unreachable|failed|refused|stream|answered|task)|batch l"), "error"),
    (re.compile(r"backend (?:gone|[a-z ]{1,25} \(HTTP 402\):)"), "error"),
    (re.compile(r"abandoned.*(?:HTTP \d|backend reported failure)"), "error"),
)
_OWN_WORDS = re.compile(
    r"claimed|settled|recovered|resumed|suspended|backend_[a-z]+|abandoned \(SLA\)"
    r"|the network grants \d+ (?:of the \d+ )?slots(?: configured)?"
    r"(?:; the grant grows with reputation)?"
    r"|backend tripped after \d+ consecutive faults"
    r"|backend account out of funds \(HTTP 402\)|settle not delivered"
    r"|an earlier settle attempt landed|provider record unreadable|poll failed"
    r"|backend (?:unreachable|failed|throttled|refused|gone|stream broke)"
    r"(?: \((?:HTTP \d{3}|[A-Za-z]{1,30}(?:Error|Timeout))\))?|backend|batch line failed"
    r"|abandoned \(backend\)(?:: (?:gave up|out of SLA budget|(?:queued|throttled) past the "
    r"deadline) after \d+ attempt\(s\))?(?:: (?:the attempt ran past the SLA budget"
    r"|the backend was unreachable|the backend [a-z ]{1,30} HTTP \d{3}))?"
    r"|(?:refusing claimed job|settle refused) \([A-Za-z_]{1,30}\)|settle rejected|job not settled"
    r"|settle mined|could not report failure|failure report did not land|forgot a handle|job"
)


def failure_reason(message: str) -> str | None:
    """Return the label of the failure that a log message reports, if it reports one.

    >>> failure_reason("abandoned (backend): queued past the deadline after 0 attempt(s)")
    'deadline_wait'
    """
    for pattern, reason in _REASONS:
        found = re.match(pattern, message)
        if found:
            return found.expand(reason)
    return None


def symptom(message: str) -> Symptom | None:
    """Return how an attempt went wrong, if a log message says.

    >>> symptom("backend unreachable (ReadTimeout): …"), symptom("backend failed (HTTP 503): …")
    ('silence', 'error')
    """
    return next((name for pattern, name in _SYMPTOMS if pattern.match(message)), None)


def own_words(message: str) -> str:
    """Return the start of a message, up to where it could quote an address or a backend.

    >>> own_words("backend failed (HTTP 401): https://x.example/?key=secret — bad key")
    'backend failed (HTTP 401): …'
    """
    found = _OWN_WORDS.match(message)
    kept = found[0] if found else ""
    if kept == message:
        return kept
    return f"{kept}: …" if message.startswith(f"{kept}:") else f"{kept}…"
