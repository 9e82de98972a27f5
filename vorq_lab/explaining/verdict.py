"""The cause of a night, what it cost, and how far the evidence goes."""

from collections import Counter
from collections.abc import Iterator

from vorq_lab import rules
from vorq_lab.durations import spoken
from vorq_lab.errors import option
from vorq_lab.explaining.case import Case
from vorq_lab.explaining.causes import Cause, Episode, run_time
from vorq_lab.explaining.night import Night
from vorq_lab.report.document import Note
from vorq_lab.report.page import Table
from vorq_lab.words import counted

CAUSES: dict[Cause, str] = {
    "hang": "a hang",
    "outage": "an outage",
    "slowdown": "a slowdown",
    "overclaim": "over-claiming",
    "downtime": "downtime",
    "none": "nothing",
}
_UNENDED = "inferred from jobs whose end is not logged"
_WHY = {
    "silence": "The backend took requests and did not answer. The daemon waited for it until the "
    "grace window had closed.",
    "errors": "The backend answered with errors, and the jobs were handed back only after "
    "the grace window had closed.",
    "slow": "The backend still answered, but far more slowly than usual, and some jobs ran out of "
    "time.",
    "tight": "Jobs ran out of time while others settled. The time that they were allowed is close "
    "to what a job usually takes.",
    "crowded": "Jobs ran out of time when the daemon had the most in flight. It sent the backend "
    "more than it can run at once.",
    "queued": "Jobs waited inside the daemon until their time had run out. It claimed more "
    "than its own limits let it finish.",
    "throttled": "The backend answered HTTP 429. The daemon claimed more than its quota "
    "there allows.",
    "vanished": "The daemon was down while it held jobs. Their SLA ran out, and the "
    "keeper reclaimed them.",
    "expired": "The daemon was down while it held jobs, and came back too late to finish them.",
    "not-the-backend": "These jobs failed in the daemon or on their way to the chain, and not "
    "at the backend. None of the five causes fits well.",
}


def verdict_notes(case: Case) -> Iterator[Note]:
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
            f"The log gives no end for {counted(len(cost.missing), 'job')} that cannot still be "
            "held. Lines seem to be missing, and the counts leave these out."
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


def cost_table(case: Case) -> Table:
    night, cost = case.night, case.cost
    ages = (
        "inferred from each job's age" if night.timed else "inferred from the config and the grants"
    )
    rows: list[tuple[str, object, str]] = [
        ("settled", cost.settled, "read"),
        ("free fails", len(cost.free), ages),
        ("penalties", len(cost.late), ages if len(cost.late) > len(cost.vanished) else _UNENDED),
    ]
    if cost.vanished:
        rows.append(("of those, reclaimed while down", len(cost.vanished), _UNENDED))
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
    return Table(("the night", "", "how we know"), rows, caption, align_left=True)


def basis(case: Case) -> str:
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
