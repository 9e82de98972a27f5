"""The week's alerts: those of `vorq-lab alerts` that its troubles can ring, without Prometheus."""

import re
from collections import deque
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from vorq_lab.alerting import thresholds
from vorq_lab.alerting.rules import DOWN_RINGS_AFTER, RETRY_SPANS, Alert, Rules
from vorq_lab.alerting.series import Series
from vorq_lab.daemon import events
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.scenario.model import Scenario
from vorq_lab.trace.trace import Trace

SCRAPE_EVERY = 60


class Scrape(NamedTuple):
    """What the metrics say at one moment. The counts run on across restarts."""

    up: bool = True
    held: int = 0
    settled: int = 0
    failed: int = 0
    retries: int = 0
    dropped: int = 0  # Since the daemon last started.


class Pager:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._read = trace, 0
        self._failed = self._retries = self._dropped = 0
        self._scrapes = deque[Scrape](maxlen=25 * 60)
        self.write_rules(trace.scenario)

    def write_rules(self, scenario: Scenario) -> None:
        deployment = Deployment.of(scenario.providers[0], scenario)
        rules, models = Rules(deployment, Series("vorqd")), deployment.models.values()
        self._alerts = {alert.name: _filled_in(alert) for alert in rules.alerts()}
        self._sla = max(sla for model in models for sla in model.entry.sla_seconds)
        self._silences = rules.silences()
        self._hang_is_free = all(map(thresholds.hang_is_free, models))
        self._errors = min(map(thresholds.errors_in_a_row, models))

    def metrics(self) -> Scrape:
        record, now = self._trace.provider(), self._trace.now
        for event in self._trace.events[self._read :]:
            kind = type(event)
            self._retries += kind is events.BackingOff
            if isinstance(event, events.GaveUp):
                self._failed += 1
                self._dropped += event.reason.startswith(("settle_", "sla_abandon"))
            elif kind is events.Booted:
                self._dropped = 0
        self._read = len(self._trace.events)
        held = sum(job.phases_until(now)[-1][1] != "dropped" for job in record.held.values())
        settled = record.outcomes["settled"]
        return Scrape(record.up, held, settled, self._failed, self._retries, self._dropped)

    def scrape(self) -> list[Alert]:
        """Read the metrics, and return the alerts that ring."""
        now = self.metrics()
        self._scrapes.append(now)
        if not now.up:
            lately = self._lately(DOWN_RINGS_AFTER)
            rings = {"VorqdDown": bool(lately) and not any(scrape.up for scrape in lately)}
        else:
            failing = self._without_a_settle(max(600, self._silences[1]))
            retrying = map(self._without_a_settle, RETRY_SPANS)
            rings = {
                "VorqdJobsStalled": any(self._is_stalled(*each) for each in self._silences.items()),
                "VorqdRetriesOutlastGrace": any(
                    span and now.retries - span[0].retries >= self._errors for span in retrying
                ),
                "VorqdJobDropped": now.dropped > 0 and self._has_dropped_lately(),
                "VorqdJobsFailing": bool(failing) and now.failed - failing[0].failed >= 3,
            }
        return [self._alerts[name] for name in rings if rings[name] and name in self._alerts]

    def _lately(self, seconds: float) -> list[Scrape]:
        count = ceil(seconds / SCRAPE_EVERY) + 1
        return [self._scrapes[i] for i in range(-count, 0)] if count <= len(self._scrapes) else []

    def _without_a_settle(self, seconds: float) -> list[Scrape]:
        """Return the scrapes of that time, if no job has settled in it."""
        count, scrapes = ceil(seconds / SCRAPE_EVERY) + 1, self._scrapes
        is_silent = count <= len(scrapes) and scrapes[-count].settled == scrapes[-1].settled
        return self._lately(seconds) if is_silent else []

    def _has_dropped_lately(self) -> bool:
        lately = self._lately(self._sla)
        return not lately or any(scrape.dropped < self._dropped for scrape in lately)

    def _is_stalled(self, held: int, seconds: int) -> bool:
        span = self._without_a_settle(seconds)
        if not span or (self._hang_is_free and span[-1].failed > span[0].failed):
            return False
        return all(scrape.held >= held for scrape in span)


def _filled_in(alert: Alert) -> Alert:
    summary = alert.summary.replace("{{ $labels.model }}", "A model")
    return replace(alert, summary=re.sub(r"\{\{.*?\}\}", "your machine", summary))
