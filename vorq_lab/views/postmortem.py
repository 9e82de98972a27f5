"""A post-mortem in words. What the log says is kept apart from what follows from it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from vorq_lab import rules
from vorq_lab.durations import clock_time, spoken
from vorq_lab.errors import option
from vorq_lab.postmortem.case import Case
from vorq_lab.postmortem.causes import Cause, Episode, run_time
from vorq_lab.postmortem.night import Night, Quote
from vorq_lab.postmortem.remedy import Remedy
from vorq_lab.postmortem.replay import course_of
from vorq_lab.postmortem.timeline import Moment, evidence, timeline
from vorq_lab.sim.what_if import Change
from vorq_lab.views.document import Block, Note
from vorq_lab.views.history import reputation_axis, time_axis
from vorq_lab.views.page import Table
from vorq_lab.views.theme import COLOURS, Figure, layout
from vorq_lab.words import counted

MOST_MOMENTS = 40
MOST_POINTS = 600

CAUSES: dict[Cause, str] = {
    "hang": "a hang",
    "outage": "an outage",
    "slowdown": "a slowdown",
    "overclaim": "over-claiming",
    "downtime": "downtime",
    "none": "nothing",
}
_WHY = {
    "silence": "The backend took requests and did not answer. The daemon waited for it until the "
    "grace window had closed.",
    "errors": "The backend answered with errors, and the jobs were handed back only after "
    "the grace "
    "window had closed.",
    "slow": "The backend still answered, but far more slowly than usual, and some jobs ran out of "
    "time.",
    "tight": "Jobs ran out of time while others settled. The time that they were allowed is close "
    "to what a job usually takes.",
    "crowded": "Jobs ran out of time when the daemon had the most in flight. It sent the backend "
    "more than it can run at once.",
    "queued": "Jobs waited inside the daemon until their time had run out. It claimed more "
    "than its "
    "own limits let it finish.",
    "throttled": "The backend answered HTTP 429. The daemon claimed more than its quota "
    "there allows.",
    "vanished": "The daemon was down while it held jobs. Their SLA ran out, and the "
    "keeper reclaimed "
    "them.",
    "expired": "The daemon was down while it held jobs, and came back too late to finish them.",
    "not-the-backend": "These jobs failed in the daemon or on their way to the chain, and not "
    "at the "
    "backend. None of the five causes fits well.",
}
_PARTS = {
    "claim": "a job's claim",
    "unended": "a job that no line ends",
    "sign": "a failed attempt",
    "recovered": "its recovery",
    "end": "its end",
    "last": "the old daemon's last line",
    "first": "the new daemon's first line",
    "slow-claim": "a slow job's claim",
    "slow-end": "the slow job's end",
    "grant": "the next grant",
}


def when(night: Night, at: float) -> str:
    zone = night.lines.zone
    if zone is None:
        return clock_time(at)
    long = night.lines.end - night.first.at > 20 * 3600
    return datetime.fromtimestamp(at, zone).strftime("%b %d %H:%M:%S" if long else "%H:%M:%S")


def blocks(case: Case) -> Iterator[Block]:
    yield from _verdict(case)
    yield from (Note("warn", "", doubt) for doubt in doubts(case))
    yield _cost(case)
    if quotes := evidence(case):
        yield _lines(case.night, quotes)
    yield _timeline(case)
    yield from _replay(case)
    yield _basis(case)


def _verdict(case: Case) -> Iterator[Note]:
    cost, worst = case.cost, case.inquiry.worst
    if worst is None:
        title = "No penalty." if case.decided else "No penalty that the log can show."
        failed = f" {counted(len(cost.free), 'job')} failed, at no cost." if cost.free else ""
        yield Note(
            "good" if case.decided else "info",
            title,
            f"{counted(cost.settled, 'job')} settled.{failed}",
        )
        return
    verdict = case.verdict
    assert verdict
    (_, first), (_, last) = cost.course[0], cost.course[-1]
    yield Note(
        "bad",
        f"{'The' if case.decided else 'The likeliest'} cause was {CAUSES[verdict.cause]}.",
        f"{_WHY[verdict.why]}{_measures(case.night, worst)} The night had "
        f"{counted(len(cost.late), 'penalty')}, of {-rules.PENALTY} each. Reputation began "
        f"at {first} and ended at {last}. Its lowest was {cost.lowest}.",
    )
    if len(case.inquiry.blame) > 1:
        shares = (f"{n:,} from {CAUSES[cause]}" for cause, n in case.inquiry.blame.most_common())
        yield Note("info", "The penalties had more than one cause:", f"{', '.join(shares)}.")


def _measures(night: Night, episode: Episode) -> str:
    if not (night.timed and episode.pace):
        return ""
    said = f" A job usually took {spoken(episode.pace.mean)}."
    if episode.verdict.why == "slow":
        slowest = max((run_time(job) or 0 for job in episode.slow), default=0)
        said += f" One settled after {spoken(slowest)}." * bool(slowest)
    ages = [s.job.end.at - s.job.claim.at for s in episode.steps if s.job.end and s.job.claim]
    if ages:
        span = " to ".join(dict.fromkeys(map(spoken, (min(ages), max(ages)))))
        said += f" These were given up {span} after their claim, and only the first 5m are free."
    return said


def doubts(case: Case) -> list[str]:
    """Return each way in which the evidence falls short."""
    night, cost, verdict, found = case.night, case.cost, case.verdict, []
    if not night.timed:
        found.append(
            "Times are missing. vorqd writes none itself, so this log gives only the order of "
            "events. Save it with `journalctl -o short-iso` or `docker logs -t`."
        )
    if verdict and verdict.rival:
        rival = CAUSES[verdict.rival]
        found.append(f"The evidence does not decide: {rival} could have left the same lines.")
    if cost.most_late > len(cost.late):
        found.append(
            f"The evidence does not decide whether {counted(cost.untimed, 'fail')} came inside "
            f"the grace window. There were {len(cost.late):,} to {cost.most_late:,} penalties, and "
            "the figures here are for the fewest."
        )
    low, high = cost.lowest_range
    if low < high:
        cure = f" Give {option('reputation')} for the start of the log." * (not case.reputation)
        found.append(f"A lowest reputation of anything from {low} to {high} fits the log.{cure}")
    if cost.misfits:
        first = cost.misfits[0]
        found.append(
            f"{len(cost.misfits):,} of the {len(night.grants):,} grants in the log do not fit the "
            f"reputation worked out here, from the {first.slots} on line {first.quote.line:,} on. "
            f"Check {option('reputation')} and {option('ceiling')}. Or else lines are missing, or "
            "curation changed your standing."
        )
    if cost.missing:
        found.append(
            f"No line ends {counted(len(cost.missing), 'job')} that cannot still be held. Lines "
            "seem to be missing, and the counts leave these out."
        )
    if night.lines.damaged:
        found.append(f"Cut short, and so left out: {counted(night.lines.damaged, 'line')}.")
    if night.capacity not in (None, night.config.capacity):
        found.append(
            f"The daemon requested {night.capacity} slots, and this config requests "
            f"{night.config.capacity}. It may not be the config that ran."
        )
    if strangers := {job.model for job in night.jobs.values()} - {"", *night.config.entries}:
        found.append(
            f"The log has jobs of {counted(len(strangers), 'model')} that this config lacks."
        )
    if case.unlogged:
        found.append(
            f"The /metrics pages count {counted(case.unlogged, 'ended job')} more than the log "
            "has. It does not cover the same time."
        )
    if case.pages and case.pages.restarted and not night.restarts:
        found.append("The /metrics pages show a restart, and the log shows no sign of one.")
    return found


def _cost(case: Case) -> Table:
    night, cost = case.night, case.cost
    ages = (
        "inferred from each job's age" if night.timed else "inferred from the config and the grants"
    )
    rows: list[tuple[str, object, str]] = [
        ("settled", cost.settled, "read"),
        ("free fails", len(cost.free), ages),
        ("penalties", len(cost.late), ages),
    ]
    if cost.vanished:
        rows.append(("  reclaimed while down", len(cost.vanished), "inferred: no line ends them"))
    rows.append(("lowest reputation", cost.lowest, "inferred from the rules"))
    if night.grants:
        slots = [grant.slots for grant in night.grants]
        rows.append(
            ("grant: highest, lowest, last", f"{max(slots)}, {min(slots)}, {slots[-1]}", "read")
        )
        requested, (_, now) = night.capacity or night.config.capacity, cost.course[-1]
        back = rules.settles_to_reach(
            max(slots), reputation=now, requested=requested, ceiling=cost.ceiling
        )
        if back and cost.late:
            rows.append((f"settles to regain {max(slots)} slots", back, "inferred from the rules"))
    caption = ""
    if cost.held:
        caption = (
            f"The log ends with {counted(len(cost.held), 'job')} held. If the daemon was down from "
            f"then on, each costs another {-rules.PENALTY}."
        )
    return Table(("what it cost", "", "how we know"), rows, caption, align_left=True)


def _lines(night: Night, quotes: list[tuple[Quote, str]]) -> Table:
    rows = [
        (f"{quote.line:,}", *[when(night, quote.at)] * night.timed, _PARTS[part], quote.text)
        for quote, part in quotes
    ]
    caption = "A line is cut off where it could quote an address or your backend."
    header = ("line", *["time"] * night.timed, "the evidence", "what vorqd wrote")
    return Table(header, rows, caption, align_left=True)


def sentence(moment: Moment) -> str:
    n = moment.number
    return {
        "begins": "The log begins.",
        "ends": "vorqd's last line.",
        "grant": f"The grant is {n}.",
        "silence": f"From here, {counted(n, 'job')} got no answer in time.",
        "error": f"From here, {counted(n, 'job')} met errors.",
        "throttled": f"From here, {counted(n, 'job')} met HTTP 429.",
        "tripped": f"From here, the breaker tripped {counted(n, 'time')}.",
        "gave-up": f"From here, the daemon gave up {counted(n, 'job')}.",
        "late": f"From here, {counted(n, 'fail')} came after the grace window.",
        "down": f"The daemon went down after this line, holding {counted(n, 'job')}.",
        "up": "A new daemon started.",
        "recovered": f"It recovered {counted(n, 'job')}.",
        "reclaimed": f"From here, the keeper could reclaim {counted(n, 'job')}.",
    }[moment.kind]


def _timeline(case: Case) -> Table:
    night, moments = case.night, timeline(case)
    shown = moments
    if len(moments) > MOST_MOMENTS:
        worst = case.inquiry.worst
        first = worst.steps[0].line if worst else night.last.line
        before = sum(moment.line < first for moment in moments)
        start = max(0, min(before - MOST_MOMENTS // 4, len(moments) - MOST_MOMENTS))
        shown = moments[start : start + MOST_MOMENTS]
    rows = [
        (
            *[when(night, m.at)] * night.timed,
            f"{m.line:,}" * m.read or "",
            "read" if m.read else "inferred",
            sentence(m),
        )
        for m in shown
    ]
    caption = f"These are {len(shown)} of {len(moments):,} moments. The JSON has them all."
    header = (*["time"] * night.timed, "line", "", "timeline")
    return Table(header, rows, caption * (shown is not moments), align_left=True)


def change_words(change: Change, several: bool) -> str:
    def value(number: float | None) -> str:
        return "unset" if number is None else f"{number:g}"

    key = f"{change.key}.{change.window}" if change.window else change.key
    whose = f" of {change.model}" if several and change.model else ""
    return f"`{key}`{whose} from {value(change.old)} to {value(change.new)}"


def remedy_words(remedy: Remedy) -> str:
    several = len(remedy.scenario.providers[0].config.entries) > 1
    steps = ["stop the daemon with SIGTERM, and wait until it exits"] * remedy.graceful
    if remedy.changes:
        steps.append("change " + ", and ".join(change_words(c, several) for c in remedy.changes))
    said = ", and ".join(steps)
    return f"{said[0].upper()}{said[1:]}."


def _replay(case: Case) -> Iterator[Block]:
    replay, remedy = case.replay, case.remedy
    if not replay:
        yield f"The night cannot be replayed: {no_replay(case)}"
        return
    rows = [("the log", *replay.logged), ("replayed", *replay.played)]
    if remedy:
        rows.append(("with the change", *remedy.played))
        yield _remedy(remedy, replay.played.late_failures)
    elif not replay.faithful:
        yield Note("warn", "The replay differs too much from the log", "to judge a change by it.")
    elif replay.played.late_failures:
        yield Note("warn", "No change of one key would have helped.", "`size` tries more at once.")
    end = replay.start + replay.scenario.duration
    stretch = f" from {when(case.night, replay.start)} to {when(case.night, end)}" * (
        not replay.whole
    )
    yield Table(
        ("", "settled", "free fails", "penalties", "lowest reputation"),
        rows,
        f"The night{stretch}, rebuilt from the log and played on the twin.",
    )
    yield _figure(case)


def no_replay(case: Case) -> str:
    if not case.night.timed:
        return "the log has no times."
    return "too few jobs of this config's models settled to tell how long one takes."


def _remedy(remedy: Remedy, before: int) -> Note:
    left = remedy.played.late_failures
    said = [remedy_words(remedy)]
    if left:
        said.append(f"In the replay that leaves {left:,} of {counted(before, 'penalty')}.")
    if remedy.graceful:
        said.append(
            "If it crashed, have it restarted at once: a new daemon recovers its jobs while their "
            "SLA lasts."
        )
    if remedy.changes:
        said.append("This fits one night. `compare` tries it on other bad days.")
    title = "What would have helped most:" if left else "What would have prevented it:"
    return Note("info" if left else "good", title, " ".join(said))


def _figure(case: Case) -> Figure:
    replay, remedy = case.replay, case.remedy
    assert replay
    end = replay.scenario.duration
    logged = [(at - replay.start, r) for at, r in case.cost.course if 0 < at - replay.start <= end]
    lines = [
        ("the log", [(0, case.cost.reputation_at(replay.start)), *logged], "reputation", "solid")
    ]
    lines.append(("replayed", course_of(replay.scenario), "reputation", "dot"))
    if remedy:
        lines.append(("with the change", course_of(remedy.scenario), "grant", "dash"))
    data: list[dict[str, Any]] = []
    for name, course, colour, dash in lines:
        points = course[:: len(course) // MOST_POINTS + 1]
        data.append(
            {
                "type": "scatter",
                "name": name,
                "x": [*(at for at, _ in points), end],
                "y": [*(reputation for _, reputation in points), course[-1][1]],
                "mode": "lines",
                "line": {"shape": "hv", "width": 2, "color": COLOURS[colour], "dash": dash},
                "hoverinfo": "y+name",
            }
        )
    since = {"title": {"text": f"time since {when(case.night, replay.start)}", "standoff": 4}}
    axes = {"xaxis": time_axis(0, end) | since, "yaxis": reputation_axis()}
    return {"data": data, "layout": layout(260, showlegend=True, **axes)}


def _basis(case: Case) -> str:
    night, lines, pages = case.night, case.night.lines, case.pages
    said = [f"Read {counted(lines.count, 'line')}, of which {lines.own:,} are vorqd's."]
    if not case.reputation:
        said.append(
            f"The first reputation, {case.cost.course[0][1]}, is the highest that fits the "
            "logged grants."
        )
    if case.ceiling is None:
        said.append(f"With no {option('ceiling')}, it is taken to be no lower than the request.")
    if any(len(set(entry.sla_seconds)) > 1 for entry in night.config.models):
        said.append(
            "The log does not give a job's SLA, so each is taken to have its model's shortest."
        )
    if pages:
        since = "since a restart between them" if pages.restarted else "in their time"
        failed = Counter(pages.failures).total()
        said.append(
            f"The /metrics pages count {pages.settled:,} settled and {failed:,} failed {since}."
        )
    return " ".join(said)
