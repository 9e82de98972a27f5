"""The week on the stage, which shows only what an operator could see."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic
from typing import cast

from vorq_lab.course.first_week import log, plan
from vorq_lab.course.first_week.debrief import Debrief
from vorq_lab.course.first_week.pager import SCRAPE_EVERY
from vorq_lab.course.first_week.week import Week
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import config_from
from vorq_lab.durations import spoken
from vorq_lab.errors import InputError
from vorq_lab.files import Json, Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.report.markup import render
from vorq_lab.report.page import Aside, Lines, Numbers, Shown, Tone, card, paragraph
from vorq_lab.rules import PENALTY, SETTLE_REWARD
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import (
    Button,
    Control,
    Field,
    Files,
    Heading,
    PageLink,
    Remark,
    Slider,
    Text,
    Varying,
)
from vorq_lab.stage.widgets.panel import WORK_S, Panel

CALM_SPEED, ALERT_SPEED, HURRIED_SPEED = 3600, 20, 50_000
_LOG_LINES, _LOG_SEARCHES = 4, 300


def play(config: Config | None = None, *, seed: int | None = None) -> "WeekPanel":
    """Without a `seed`, the week is a surprise."""
    return WeekPanel(plan.CONFIGS | ({"your own": config} if config else {}), seed)


def week_of(run: Run) -> Week:
    return cast(Week, run.simulation)


class WeekPanel(Panel):
    _catch_up_s = 60  # A move that is made at another time is another move.
    _when_over = ""

    def __init__(self, configs: dict[str, Config], seed: int | None) -> None:
        self._configs, self._seed = configs, seed
        self._chosen = "your own" if "your own" in configs else next(iter(configs))
        self._surprises = random.Random(random.random())  # A reloaded page draws the same.
        self._began = False
        self._debrief = ""
        super().__init__(
            plan.plan_week(configs[self._chosen], 0),
            [Varying(self._controls_now)],
            speed=CALM_SPEED,
            untaught=["history"],
            simulation=Week,
        )

    def __repr__(self) -> str:
        return "Live panel: your first week. Choose a config, and press Start the week."

    @property
    def _is_over(self) -> bool:
        return self.lab.now >= plan.WEEK

    def _controls_now(self, run: Run) -> Iterator[Control[Run]]:
        if not self._began:
            yield from self._setting_up()
        elif self._is_over:
            yield Button("Play this week again", lambda run: self._set_up(run, run.scenario.seed))
            yield Button("Play another week", lambda run: self._set_up(run, None))
            yield Remark(f"This was week {run.scenario.seed}. Its seed gives anyone the same one.")
            yield PageLink("Challenge a friend", {"seed": run.scenario.seed})
        else:
            yield from _moves(week_of(run))

    def _setting_up(self) -> Iterator[Control[Run]]:
        yield Button("Start the week", self._start, role="primary")
        yield Remark(
            f"{plan.SETTING} Each that you settle earns {SETTLE_REWARD} points. One that you fail "
            f"late, or leave claimed for over an hour, costs {-PENALTY}. A seed picks the week."
        )
        yield Text("config", [*self._configs], lambda _: self._chosen, self._choose, only=True)
        seed = "" if self._seed is None else str(self._seed)
        yield Field("seed", "7", lambda _: seed, self._set_seed, True)
        yield Files("Use my vorqd.yaml", self._take_config)

    def _choose(self, run: Run, name: str) -> Run:
        if name not in self._configs:
            raise InputError("Choose your config again.")
        planned = plan.plan_week(self._configs[name], 0)
        self._chosen = name
        return run.again(planned)

    def _take_config(self, run: Run, uploads: list[Upload]) -> Run:
        if len(uploads) > 1:
            raise InputError("Choose one config.")
        config = ConfigFile.of(uploads[0]).config
        plan.plan_week(config, 0)  # One that cannot be played is refused now.
        self._configs[uploads[0].name] = config
        return self._choose(run, uploads[0].name)

    def _set_seed(self, _: Run, text: str) -> None:
        if text and not (text.isascii() and text.isdecimal() and len(text) <= 6):
            raise InputError(f"A seed is a whole number, up to {plan.MAX_SEED}.")
        self._seed = int(text) if text else None

    def _start(self, run: Run) -> Run:
        seed = self._surprises.randint(1, plan.MAX_SEED) if self._seed is None else self._seed
        self._began = True
        return run.again(plan.plan_week(self._configs[self._chosen], seed))

    def _set_up(self, run: Run, seed: int | None) -> Run:
        self._began, self._seed, self._debrief = False, seed, ""
        return self._choose(run, self._chosen)

    def _pass_time(self, seconds: float) -> None:
        week, began = week_of(self._run), monotonic()
        end = min(week.clock.now + seconds, plan.WEEK) if self._began else 0
        while week.clock.now < end and monotonic() < began + WORK_S:
            was_calm = not week.needs_you
            week.run_until(min(end, week.clock.now + SCRAPE_EVERY))
            if was_calm and week.needs_you:
                break
        calm = HURRIED_SPEED if week.is_hurried else CALM_SPEED
        self._speed = ALERT_SPEED if week.needs_you else calm
        if self._is_over or not self._began:
            self._player.playing = False

    def _wait(self) -> str:
        """The debrief plays the week three more times, so a frame says that before it begins."""
        self._player.queue(self._write_debrief, "debrief")
        return card("info", "The week is over.", "Working out how else it could have gone…")

    def _write_debrief(self) -> None:
        if self._is_over and not self._debrief:
            self._debrief = Debrief.of(week_of(self._run)).html()

    def _picture(self) -> Json:
        picture, week = super()._picture(), week_of(self._run)
        picture |= {"tools": ["play"], "stage": _as_the_daemon_knows_it(picture["stage"], week)}
        if self._is_over:
            return picture | {"untaught": "stage tools", "headline": self._debrief or self._wait()}
        if not self._began:
            return picture | {"untaught": "chain polls limits tools"}
        return picture | {
            "untaught": "chain polls limits",
            "headline": _status(week),
            "readouts": [each.html() for each in _instruments(week)],
        }


def _moves(week: Week) -> Iterator[Control[Run]]:
    def move(label: str, make: Callable[[], None], said: str, enabled: bool = True) -> Button[Run]:
        def action(_: Run) -> Aside:
            make()
            return Aside(f"{plan.when(week.clock.now)}: {said}")

        return Button(label, action, enabled=enabled)

    up = week.is_up
    yield move("Kill vorqd", week.kill_daemon, "you killed vorqd. Its jobs stay claimed.", up)
    yield move("Stop vorqd", week.stop_daemon, "you asked vorqd to finish its jobs and exit.", up)
    yield move("Start vorqd", week.start_daemon, "you started vorqd.", not up)
    yield move(
        "Restart the backend", week.restart_backend, "you restarted it, which ended its requests."
    )
    yield Button("Ping them", lambda _: Aside(_ping(week)))
    yield Button("Wait", lambda _: week.wait(), enabled=week.needs_you)
    yield Button("Skip ahead", lambda _: week.hurry(), enabled=not week.needs_you)
    for alert in week.ringing[:1]:
        yield Remark(f"The alert says: {alert.action}".replace("`", ""), warning=True)
    yield Remark(
        "Kill ends vorqd at once, and Stop lets it finish its jobs. Ping asks whether the backend "
        "and the coordinator answer. Wait ignores this alert, and Skip ahead runs to the next."
    )
    yield Heading("Change the config", folded=True)
    for knob in (knobs.CONCURRENCY, knobs.RETRIES, knobs.TIMEOUT):
        yield _in_the_file(knob, week)
    is_unread = week.draft != week.trace.scenario.providers[0].config
    yield Remark("vorqd reads the file only as it starts.", warning=is_unread)


def _in_the_file(knob: Slider[Run], week: Week) -> Slider[Run]:
    """Return the slider of a limit, made to edit every entry of the file and not the daemon."""

    def write(_: Run, value: float) -> None:
        draft, unset = week.draft, value in knob.words.values()
        for model in draft.entries:
            draft = draft.with_limits(model, **{knob.label: None if unset else value})
        week.draft = config_from(draft.to_mapping())

    limits = week.draft.models[0].limits
    return replace(knob, read=lambda _: getattr(limits, knob.label) or 0, write=write)


def _as_the_daemon_knows_it(frame: Json, week: Week) -> Json:
    """Leave out the cause of any trouble, and the jobs that only the chain still counts."""
    forgotten = ("dropped", "overdue")
    return frame | {
        "clock": plan.when(week.clock.now),
        "racing": not week.needs_you,  # Jobs then come and go faster than they could fly.
        "trouble": [],
        "shut": [],
        "life": None,
        "held": {state: n for state, n in frame["held"].items() if state not in forgotten},
        "jobs": [job for job in frame["jobs"] if job["state"] not in forgotten],
        "steps": [step for step in frame["steps"] if step["kind"] == "claim"],
    }


def _status(week: Week) -> str:
    said = ""
    for alert in week.ringing[:1]:
        tone: Tone = "bad" if alert.severity == "critical" else "warn"
        others = "".join(f" Also ringing: {other.name}." for other in week.ringing[1:2])
        said = card(tone, alert.name, _sentence(alert.summary) + others)
    facts = []
    if not week.is_up:
        facts.append("vorqd is not running.")
    elif week.is_stopping:
        facts.append("vorqd got SIGTERM, and waits for its jobs.")
    if week.backend_is_back_in:
        facts.append(f"The backend is restarting: {spoken(round(week.backend_is_back_in))} to go.")
    elif week.backend_restarts and week.clock.now < week.backend_restarts[-1] + 600:
        facts.append("The backend is back.")
    if not said:
        facts.insert(0, "No alert is ringing.")
    if not week.needs_you and not week.is_hurried:
        facts.append("You can skip ahead.")
    return said + paragraph(" ".join(facts)) + render("progress", week.clock.now / plan.WEEK)


def _sentence(summary: str) -> str:
    return summary[0].upper() + summary[1:]


def _ping(week: Week) -> str:
    now = week.clock.now
    kinds = week.troubles(now, now)
    backend = "answers"
    if "hang" in kinds:
        backend = "takes a request, and does not answer"
    elif "outage" in kinds or week.backend_is_back_in:
        backend = "answers with an error"
    coordinator = "does not answer" if "away" in kinds else "answers"
    return f"{plan.when(now)}: the backend {backend}. The coordinator {coordinator}."


def _instruments(week: Week) -> Iterator[Shown]:
    now = week.pager.metrics()
    if now.up:
        yield Numbers({"held": now.held, "settled": f"{now.settled:,}", "failed": now.failed})
    latest = [*log.lines_of(week, week.trace.events[-_LOG_SEARCHES:])]
    last = latest[-_LOG_LINES:]
    earlier = [line for line in latest[:-_LOG_LINES] if line.level == "warning"]
    if earlier:
        yield Lines(["Earlier warnings in the log:", *map(str, earlier[-_LOG_LINES:])])
    yield Lines(["The log's last lines:", *map(str, last)])
