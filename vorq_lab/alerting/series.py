"""vorqd's metrics in PromQL, and the figures that it does not export but that follow from them.

No expression adds up over daemons, so several under one job label each get their own alerts.
"""

import json

from vorq_lab.durations import exact


def quoted(text: str) -> str:
    """Write any text as a string of PromQL, whose escapes include JSON's."""
    return json.dumps(text, ensure_ascii=False)


def span(seconds: float) -> str:
    return exact(round(seconds))


class Series:
    def __init__(self, job: str) -> None:
        self.job = job
        self.up = self.of("up")
        self.claimed = self.of("vorqd_jobs_claimed_total")
        self.settled = self.of("vorqd_jobs_settled_total")
        self.failed = self.of("vorqd_jobs_failed_total")
        self.granted = self.of("vorqd_capacity_granted")
        self.free = self.of("vorqd_capacity_free")
        self.asks = self.of("vorqd_asks_published")
        # Counters would lose the jobs that a restart recovers. If a penalty cuts the grant below
        # the jobs held, this is too low, but never 0.
        self.held = f"({self.granted} - {self.free})"

    def of(self, metric: str, *matchers: str, model: str | None = None) -> str:
        labels = [f"job={quoted(self.job)}", *matchers]
        if model:
            labels.append(f"model={quoted(model)}")
        return f"{metric}{{{', '.join(labels)}}}"

    def least_held(self, seconds: float) -> str:
        """The fewest jobs that were held in the last so many seconds."""
        within = span(seconds)
        return f"(min_over_time({self.granted}[{within}]) - max_over_time({self.free}[{within}]))"

    def was_down(self, seconds: float) -> str:
        return f"min_over_time({self.up}[{span(seconds)}]) == 0"

    def scraped(self, seconds: float) -> str:
        """The daemons whose page was read that long ago."""
        return f"{self.claimed} offset {span(seconds)}"


def changed(counter: str, seconds: float) -> str:
    """The counter's series that differ from that long ago. `increase` would miss a new series."""
    return f"({counter} unless {counter} == {counter} offset {span(seconds)})"


def gain(counter: str, seconds: float) -> str:
    """By how much a counter has grown, from 0 if its series is new."""
    return f"({counter} - ({counter} offset {span(seconds)} or 0 * {counter}))"
