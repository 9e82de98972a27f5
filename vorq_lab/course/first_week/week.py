"""A week in play, and the moves of whoever is on call."""

from math import inf
from typing import Any

from vorq_lab.alerting.rules import Alert
from vorq_lab.clock import collector_paused
from vorq_lab.course.first_week.pager import SCRAPE_EVERY, Pager
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.errors import InputError
from vorq_lab.network import Engine
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import Simulation

BACKEND_BOOTS_IN = 30
WATCHES_FOR = 120  # After a move, to see what comes of it.


class Week(Simulation):
    def __init__(self, scenario: Scenario, engine: Engine = "twin") -> None:
        super().__init__(scenario, engine)
        self._you = scenario.providers[0].name
        self.draft = scenario.providers[0].config  # The file, which vorqd reads only as it starts.
        self._configs = {0.0: self.draft}  # By when vorqd read each.
        self.pager = Pager(self.trace)
        self.ringing: list[Alert] = []
        self.backend_restarts: list[float] = []
        self.is_stopping = self.is_hurried = False
        self._scraped_at = self._watching_until = 0.0
        self._snoozed: dict[str, float] = {}  # Until when, by an alert's name.

    @property
    def is_up(self) -> bool:
        return self.trace.provider().up

    @property
    def backend_is_back_in(self) -> float:
        back_at = (at + BACKEND_BOOTS_IN for at in self.backend_restarts[-1:])
        return max(0.0, next(back_at, 0) - self.clock.now)

    @property
    def needs_you(self) -> bool:
        is_new = any(alert.name not in self._snoozed for alert in self.ringing)
        return is_new or self.clock.now < self._watching_until

    def config_at(self, at: float) -> Config:
        return self._configs[max(since for since in self._configs if since <= at)]

    def troubles(self, start: float, end: float) -> set[str]:
        """Return the kinds of trouble in that time. A restart of the backend ends its own."""
        kinds = set()
        for trouble in self.trace.provider().incidents:
            over = trouble.at + trouble.lasts
            if trouble.kind in ("hang", "outage"):
                over = min([over, *(at for at in self.backend_restarts if at >= trouble.at)])
            if trouble.at <= end and start < over:
                kinds.add(trouble.kind)
        return kinds

    def run_until(self, end: float) -> None:
        while self._scraped_at + SCRAPE_EVERY <= end:
            self._scraped_at += SCRAPE_EVERY
            super().run_until(self._scraped_at)
            self._scrape()
        super().run_until(end)

    def wait(self) -> None:
        """Let time pass, until another alert rings."""
        self._snoozed |= {alert.name: self.clock.now + HOUR for alert in self.ringing}
        self._watching_until = 0

    def hurry(self) -> None:
        self.is_hurried = True

    def restart_backend(self) -> None:
        self.backend_restarts.append(self.clock.now)
        self.restart_backends(self._you, BACKEND_BOOTS_IN)
        self._watch(WATCHES_FOR)

    def stop_daemon(self) -> None:
        self._need(up=True).stop(inf, None)
        self.is_stopping = True
        self._watch(inf)

    def kill_daemon(self) -> None:
        self._need(up=True).crash(inf)
        self._watch(inf)

    def start_daemon(self) -> None:
        daemon = self._need(up=False)
        self._read_the_file()
        daemon.start()
        self._watching_until = self.clock.now + WATCHES_FOR

    def _need(self, *, up: bool) -> Any:
        if self.is_up != up:
            raise InputError("vorqd is not running." if up else "vorqd is still running.")
        self.is_stopping = False
        return self.processes[self._you]

    def _watch(self, seconds: float) -> None:
        self._watching_until = max(self._watching_until, self.clock.now + seconds)

    def _scrape(self) -> None:
        self.ringing = self.pager.scrape()
        self.is_hurried &= not self.needs_you
        if not self.is_up:
            self._read_the_file()
        if self._snoozed:  # An alert that comes and goes counts as one.
            now, names = self.clock.now, {alert.name for alert in self.ringing}
            renewed = dict.fromkeys(names & self._snoozed.keys(), now + HOUR)
            snoozed = (self._snoozed | renewed).items()
            self._snoozed = {name: until for name, until in snoozed if until > now}

    def _read_the_file(self) -> None:
        scenario = self.trace.scenario
        if self.draft != scenario.providers[0].config:
            setup = scenario.providers[0].replace(config=self.draft)
            self.trace.scenario = scenario.replace(providers=[setup])
            self.change_provider(setup)
            self._configs[self.clock.now] = self.draft
            self.pager.write_rules(self.trace.scenario)


def follow_the_alerts(week: Week, reacts_in: float = SCRAPE_EVERY) -> Week:
    """Play to the end, and do what each alert says, that long after it rings."""
    with collector_paused():
        while week.clock.now < week.scenario.duration:
            week.run_until(week.clock.now + SCRAPE_EVERY)
            if week.needs_you and week.ringing:
                names = {alert.name for alert in week.ringing}
                week.run_until(week.clock.now + reacts_in)
                _answer(week, names)
    return week


def _answer(week: Week, alerts: set[str]) -> None:
    if week.is_up:
        week.kill_daemon()
    if alerts - {"VorqdDown", "VorqdJobDropped"}:
        week.restart_backend()
        week.run_until(week.clock.now + BACKEND_BOOTS_IN)
    week.start_daemon()
    week.wait()
