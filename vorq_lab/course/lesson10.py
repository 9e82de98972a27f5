"""Does it survive company?"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from vorq_lab.advice.policies import TIMEOUT_IN_GRACE
from vorq_lab.course import tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.verdict import Verdict, solved, unsolved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.errors import InputError
from vorq_lab.network import DEFAULT_ENGINE
from vorq_lab.room.board import ranking
from vorq_lab.room.bots import HABITS
from vorq_lab.room.client import Seat, seat_from_the_form, take_seat
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import BOT_PREFIX, HandIn
from vorq_lab.room.solo import SEED, SoloSeat, play_the_bots
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.scenario.model import Scenario
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Heading, Several, Slider
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.panel import Panel, open_panels
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace

_LESSON = Lesson("10")
_STARTER = make_config(concurrency=4, rate_limit={"1h": 110}, retries=4)
_UNSEEN_SEED, _CLOSE_ENOUGH = 4242, 0.9
_CLEAN_RUN = 50
_UNTELLING = "quitter"  # The advised bot's own name would give the guess away.

_UNTUNED = HandIn(capacity=4, concurrency=4)
_NOBODY = "you"  # What a reader who gives no name is called.

_practice: tuple[HandIn, Panel] | None = None  # The latest panel, and the config it began with.


def predict() -> Prediction:
    def experiment() -> Finding:
        rows = ranking(play_the_bots({}, SEED, DEFAULT_ENGINE))
        for row in rows:
            row["name"] = row["name"].removeprefix(BOT_PREFIX).replace("advised", _UNTELLING)
        said = (f"{r['name']} settled {r['settled']} (reputation {r['reputation']})" for r in rows)
        return Finding(
            rows[0]["name"],
            f"Sharing one order book, {', '.join(said)}. The {_UNTELLING} follows this course's "
            "advice, so a room calls it “advised”.",
        )

    return _LESSON.prediction(
        "Four bots share one order book for 90 minutes, and their backends have a bad day. "
        "Which settles the most?",
        [habit.replace("advised", _UNTELLING) for habit in HABITS],
        experiment,
    )


def join(*, address: str = "", code: str = "", name: str = "") -> Seat | SoloSeat:
    """Take a seat in a workshop's room. A seat is renamed only by a name of the reader's own.

    With no address and no code, it is the seat taken on the room's form, or one with the bots.
    """
    name = name.strip() or _NOBODY
    if address.strip() or code.strip():
        return take_seat(address, code, name, rename=name != _NOBODY)
    return seat_from_the_form() or SoloSeat(name)


def panel(seat: Seat | SoloSeat, config: Config | None = None) -> Panel:
    """Practise the next round, starting from `config` or else from what the seat holds.

    Called again, it keeps the sliders, unless that start has been changed somewhere else.
    """
    global _practice
    start = HandIn.of(config or seat.held() or _UNTUNED)
    sent_from_here = config is None and start == seat.last_sent
    scenario = None
    with suppress(InputError):  # The sliders may be set to what the next round refuses.
        if (
            _practice
            and _practice[1] in open_panels()
            and (_practice[0] == start or sent_from_here)
        ):
            scenario = seat.practice(_practice[1].config)
    scenario = scenario or seat.practice(start)
    timeout, about = _timeout_slider(scenario), seat.brief()
    shown = _LESSON.panel(
        scenario,
        controls=[
            Heading("Your vorqd.yaml"),
            knobs.CAPACITY,
            knobs.CONCURRENCY,
            knobs.RETRIES,
            timeout,
            knobs.WindowsKnob(),
            Heading("Try some trouble"),
            Several([knobs.OUTAGE, knobs.HANG, knobs.RESTART]),
        ],
        goals=[
            Goal("Keep the whole backend busy", _backend_is_full),
            Goal("Cause trouble, and hand a job back for free", _failed_for_free_in_trouble),
            Goal(f"Settle {_CLEAN_RUN} jobs with no penalty", _settled_cleanly),
        ],
        headline=lambda _: f"Practice for the {scenario.name} round.",
        readouts=[lambda _: about],
        prepare=_refuse_as_the_room_does,
        untaught=["history"],
        speed=120 if scenario.duration <= 6 * 3600 else 1800,
    )
    _practice = start, shown
    return shown


def _refuse_as_the_room_does(run: Run) -> None:
    run.vet = HandIn.of


def _backend_is_full(run: Run) -> bool:
    running = sum(job.state(run.lab.now) == "running" for job in run.record.held.values())
    return running >= (run.setup.backend.slots or 1)


def _failed_for_free_in_trouble(run: Run) -> bool:
    free = [job.ended_at or 0 for job in run.record.ended if job.outcome == "failed_free"]
    return any(
        trouble.at <= ended_at <= trouble.at + trouble.lasts
        for trouble in run.record.incidents
        for ended_at in free
    )


def _settled_cleanly(run: Run) -> bool:
    return run.record.outcomes["settled"] >= _CLEAN_RUN and not run.record.penalties


def _timeout_slider(scenario: Scenario) -> Slider[Run]:
    """Offer timeouts from half of the round's job to five times it, and one inside the grace."""
    job = scenario.providers[0].backend.mean
    stops = {0, TIMEOUT_IN_GRACE, *(max(1, round(job * n)) for n in (0.5, 1, 1.5, 2, 3, 5))}
    return replace(knobs.TIMEOUT, values=sorted(stops))


def task() -> Panel:
    scenario = SoloSeat(_NOBODY).practice(_STARTER)
    sliders = [knobs.CAPACITY, knobs.RETRIES, _timeout_slider(scenario), knobs.WindowsKnob()]
    return tasks.by_config(scenario, sliders, check, speed=120)


@_LESSON.exercise
def check(config: Config) -> Verdict:
    trace = play_the_bots({"you": config}, _UNSEEN_SEED, "twin")
    rows = ranking(trace)
    you = next(row for row in rows if row["name"] == "you")
    said = f"You settled {you['settled']}. The best score was {rows[0]['settled']}."
    if you["penalties"] or you["settled"] < _CLOSE_ENOUGH * rows[0]["settled"]:
        if you["penalties"]:
            said += f" The goal is no penalty, and you took {you['penalties']}."
        said += f" {cost_most(trace, 'you', clean=True)}"
        return unsolved(said, _hint(trace), untouched=config == _STARTER)
    return solved(f"{said} Your reputation never took a penalty.")


def _hint(trace: Trace) -> str:
    you = trace.provider("you")
    if not you.penalties:
        started = (job for job in you.jobs if job.attempt_starts)
        ran = ((job.ended_at or trace.now) - job.attempt_starts[-1] for job in started)
        longest = max(ran, default=0)
        if longest > 2 * FAIL_GRACE:
            return (
                f"You took no penalty, but a hung job kept its slot for {spoken(longest)}. "
                "What would have ended it (lesson 4)?"
            )
        (polls,) = you.polls.values()
        commonest = Counter(poll.because for poll in polls if not poll.free).most_common(1)
        return "You took no penalty, so look for what limits you." + "".join(
            f" Most often, `free` was 0 because {because}." for because, _ in commonest
        )
    spent = Counter(map(_grace_spent_on, you.penalties)).most_common()
    causes = ", and ".join(f"{count} {how}" for how, count in spent)
    return f"One change may not be enough. Of the jobs that cost you a penalty, {causes}."


def _grace_spent_on(job: JobRecord) -> str:
    starts, closes = job.attempt_starts, (job.claimed_at or 0) + FAIL_GRACE
    if not starts or starts[0] > closes:
        return "could not start within the grace window, which a hold budget causes (lesson 8)"
    if len(starts) > 1:
        return "were retried past the grace window (lesson 3)"
    return "had one attempt that ended after the grace window (lesson 4)"
