"""vorqd's metrics in PromQL, and the figures that it does not export but that follow from them.

One provider runs one daemon, whose `instance` may change at each restart. So a provider is known by
its job label, and by one more label if several providers share that.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vorq_lab.durations import exact

DOWN_WINDOW = 480  # A daemon is down once it has not worked for half of this.
# No fail is sent for these. After a settle that was not delivered one is, and is lost the same way.
_STILL_CLAIMED = (
    "sla_abandon|internal_error|session_http_.*|settle_(transport_error|http_5..|[A-Z].*|unknown)"
)


class RecordingRule(NamedTuple):
    name: str
    expr: str


def quoted(text: str) -> str:
    r"""Write any text as a string of PromQL, on one line.

    >>> print(quoted('a"\u2028'))
    "a\"\U00002028"
    """
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    letters = (each if each.isprintable() else f"\\U{ord(each):08x}" for each in escaped)
    return f'"{"".join(letters)}"'


def span(seconds: float) -> str:
    return exact(round(seconds))


class Series:
    def __init__(self, job: str, provider_label: str | None = None) -> None:
        self.job, self.provider_label = job, provider_label
        labels = f"job, {provider_label}" if provider_label else "job"
        self.by, self.on = f"by ({labels})", f"on ({labels})"
        self.by_model = f"by ({labels}, model)"
        self.up = self.of("up")
        self.claimed = self.of("vorqd_jobs_claimed_total")
        self.settled = self.of("vorqd_jobs_settled_total")
        self.granted = self.of("vorqd_capacity_granted")
        self.free = self.of("vorqd_capacity_free")
        self.asks = self.of("vorqd_asks_published")
        # These are recorded.
        self.working = self.of("vorqd:daemons_working")
        self.held = self.of("vorqd:jobs_held")
        self.failed = self.of("vorqd:jobs_failed")
        self.dropped = self.of("vorqd:jobs_dropped")

    def of(self, metric: str, *matchers: str, models: Sequence[str] = ()) -> str:
        labels = [f"job={quoted(self.job)}", *matchers]
        if len(models) == 1:
            labels.append(f"model={quoted(models[0])}")
        elif models:
            patterns = (re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", model) for model in models)
            labels.append(f"model=~{quoted('|'.join(patterns))}")
        return f"{metric}{{{', '.join(labels)}}}"

    def gain(self, counter: str, seconds: float, by: str | None = None) -> str:
        """By how much a provider's counter has grown, through restarts and missed scrapes."""
        return f"sum {by or self.by} (increase({counter}[{span(seconds)}]))"

    @property
    def held_now(self) -> str:
        """If a penalty cuts the grant below the jobs held, this is too low, but never 0."""
        return f"max {self.by} (({self.granted} > 0) - {self.free})"

    @property
    def is_down(self) -> str:
        return f"avg_over_time({self.working}[{span(DOWN_WINDOW)}]) < 0.5"

    def recordings(self) -> list[RecordingRule]:
        failed, offers = "vorqd_jobs_failed_total", self.of("vorqd_model_free")
        dropped = self.of(failed, f'reason=~"{_STILL_CLAIMED}"')
        return [
            RecordingRule(
                "vorqd:daemons_working",
                "# A daemon that is still starting has no grant.\n"
                f"count {self.by} ({self.granted} > 0)\n"
                f"or 0 * count {self.by} (last_over_time({self.up}[24h]))",
            ),
            RecordingRule(
                "vorqd:jobs_held",
                "# A missed scrape leaves a gap. Only a daemon that stays down counts as 0.\n"
                f"{self.held_now}\n"
                f"or 0 * ({self.is_down})",
            ),
            RecordingRule(
                "vorqd:jobs_failed",
                "# These four start at 0. vorqd's own start at 1, and `increase` would miss that.\n"
                f"sum without (reason) ({self.of(failed)}) or 0 * {self.claimed}",
            ),
            RecordingRule(
                "vorqd:jobs_dropped", f"sum without (reason) ({dropped})\nor 0 * {self.claimed}"
            ),
            RecordingRule(
                "vorqd:model_answers",
                f"{self.of('vorqd_backend_latency_seconds_count')} or 0 * {offers}",
            ),
            RecordingRule(
                "vorqd:model_retries", f"{self.of('vorqd_backend_retries_total')} or 0 * {offers}"
            ),
        ]
