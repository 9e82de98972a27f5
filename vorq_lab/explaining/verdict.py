"""The cause of a night, what it cost, and how far the evidence goes."""

from collections import Counter
from collections.abc import Iterator

from vorq_lab import rules
from vorq_lab.daemon.config import CONNECTIONS
from vorq_lab.durations import exact, spoken
from vorq_lab.errors import option
from vorq_lab.explaining.case import Case
from vorq_lab.explaining.causes import Episode
from vorq_lab.explaining.cost import Cost
from vorq_lab.logs.diagnosis import Cause, Diagnosis
from vorq_lab.logs.night import Night
from vorq_lab.logs.timing import time_between_claims
from vorq_lab.report.document import Note
from vorq_lab.report.page import Table
from vorq_lab.words import counted

CAUSES: dict[Cause, str] = {
    "hang": "a hang",
    "outage": "an outage",
    "slowdown": "a slowdown",
    "timeout": "the timeout",
    "overclaim": "over-claiming",
    "downtime": "downtime",
    "stranded": "stranded jobs",
    "none": "nothing",
}
_UNENDED = "inferred from jobs whose end is not logged"
_WHY = {
    "silence": "The backend took requests and did not answer: it had hung, or was too slow to "
    "finish any. The daemon waited for it until the grace window had closed.",
    "errors": "The backend answered with errors, and the jobs were handed back only after "
    "the grace window had closed.",
    "slow": "The backend still answered, but far more slowly than usual, and some jobs ran out of "
    "time.",
    "tight": "Jobs ran out of time while others settled. The time that they were allowed is close "
    "to what a job usually takes.",
    "cut": "`timeout_s` cut off long jobs after their grace window had closed. Most others settled "
    "as usual all the while. The log cannot say how long these needed.",
    "never": "No job of this model was ever answered before its timeout.",
    "unread": "These jobs timed out before their status was read even once, so none could have "
    "settled. `poll.timeout_s` is no longer than the time between two reads.",
    "stated": "Jobs were cut off after their grace window had closed. By the job times that you "
    "gave, that happens on a healthy backend too.",
    "spent-quota": "The backend failed for a while, and the daemon held too many jobs to leave "
    "room in its quota for that.",
    "pool": f"All of vorqd's {CONNECTIONS} connections were in use, and jobs waited for one until "
    "the grace window had closed.",
    "crowded": "Jobs ran out of time when the daemon had the most in flight. It sent the backend "
    "more than it can run at once.",
    "queued": "Jobs waited inside the daemon until their time had run out. It claimed more "
    "than its own limits let it finish.",
    "throttled": "The backend answered HTTP 429. The daemon claimed more than its quota "
    "there allows.",
    "vanished": "The daemon was down while it held jobs. Their SLA ran out, and the "
    "keeper reclaimed them.",
    "expired": "The daemon was down while it held jobs, and came back too late to finish "
    "them, or to give them up for free.",
    "new-key": "The daemon restarted while it held jobs. A confidential daemon makes a new key at "
    "each start, so it could not open them.",
    "lost-settle": "The backend did its work, but the coordinator did not take the settles. vorqd "
    "never sends one again. A restart before their SLA ran out would have taken the jobs up again.",
    "lost-fail": "The daemon gave these jobs up in time, but the coordinator did not take the "
    "fails: it was away, or its queue was full. vorqd never sends one again, so the jobs stayed "
    "claimed. A restart before their SLA ran out would have taken them up again.",
    "not-the-backend": "These jobs failed in the daemon or on their way to the chain, and not "
    "at the backend. None of the causes fits well.",
}


def verdict_notes(case: Case) -> Iterator[Note]:
    if case.cost.still_stranded:
        yield _still_stranded(case)
    yield from _cause_notes(case)
    if case.night.pool_full:
        yield Note(
            "warn",
            f"vorqd used all its {CONNECTIONS} connections,",
            f"first at line {case.night.pool_full.line:,}. It then misses polls, and with a health "
            "check it can exit. Lower `concurrency`.",
        )


def _still_stranded(case: Case) -> Note:
    night, jobs = case.night, case.cost.still_stranded
    dues = (night.began(job) + sla for job in jobs for sla in night.slas(job))
    left = min(at - night.lines.end for at in dues if at >= night.lines.end)
    return Note(
        "bad",
        f"The log ends with {counted(len(jobs), 'stranded job')}.",
        "The coordinator did not take their settle or fail, and vorqd has forgotten them. Each "
        f"costs {-rules.PENALTY} when its SLA runs out, which is {spoken(left)} after the log ends "
        "at the soonest. If there is still time, restart vorqd, which takes them up again.",
    )


def _cause_notes(case: Case) -> Iterator[Note]:
    cost, worst = case.cost, case.inquiry.worst
    if worst is None:
        yield _no_penalty(case)
        return
    diagnosis = case.diagnosis
    assert diagnosis
    (_, first), (_, last) = cost.course[0], cost.course[-1]
    penalties = counted(len(cost.late), "penalty")
    if cost.most_late > len(cost.late) or not case.night.has_info:
        penalties = f"at least {penalties}"
    said = f"{_WHY[diagnosis.why]}{_measures(case.night, worst, diagnosis)}"
    said += f" The night had {penalties}, of {-rules.PENALTY} each."
    if case.night.has_info:
        said += f" Reputation began at {first} and ended at {last}. Its lowest was {cost.lowest}."
    title = "The cause" if case.decided else "The likeliest cause"
    yield Note("bad", f"{title} was {CAUSES[diagnosis.cause]}.", said)
    if len(case.inquiry.blame) > 1:
        shares = (f"{n:,} from {CAUSES[cause]}" for cause, n in case.inquiry.blame.most_common())
        yield Note("info", "The penalties had more than one cause:", f"{', '.join(shares)}.")


def _no_penalty(case: Case) -> Note:
    cost = case.cost
    said = [f"{counted(cost.settled, 'job')} settled."] if case.night.has_info else []
    if cost.free:
        price = "The log does not show what that cost." if cost.most_late else "That cost nothing."
        said.append(f"{counted(len(cost.free), 'job')} failed. {price}")
    if cost.still_stranded:
        return Note("info", "No penalty yet.", " ".join(said))
    if case.decided:
        return Note("good", "No penalty.", " ".join(said))
    return Note("info", "No penalty that the log can show.", " ".join(said))


def _measures(night: Night, episode: Episode, diagnosis: Diagnosis) -> str:
    if diagnosis.why == "spent-quota" and (spent := episode.spent_quota):
        return (
            f" Retries used up the quota: they took {spent.retries:,} of the {spent.count:,} "
            f"attempts allowed in {exact(spent.length)}, so {counted(len(spent.starved), 'job')} "
            "never started. Hold fewer jobs than the quota allows."
        )
    pace, slow = episode.silence.pace, episode.silence.slow
    if not pace or diagnosis.cause == "stranded":
        return ""
    said = f" A job usually took {spoken(pace.mean)}."
    if diagnosis.why == "slow" and slow:
        slowest = max(job.run_time for job in slow)
        said += f" One settled after {spoken(slowest)}."
    if diagnosis.cause == "hang" and episode.silence.hangs:
        lulls = episode.silence.hangs
        longest = max(
            min(lull.end, night.last.at) - max(lull.start, night.first.at) for lull in lulls
        )
        said += f" No job of this model was answered for {spoken(longest)}."
        if not diagnosis.rival and (times := episode.silence.least_slowdown):
            said += f" A backend {times} or more times slower than usual would look the same."
    ages = [
        each.job.end.at - each.job.claim.at
        for each in episode.penalties
        if each.job.end and each.job.claim
    ]
    if ages:
        span = " to ".join(dict.fromkeys(map(spoken, (min(ages), max(ages)))))
        grace = exact(rules.FAIL_GRACE)
        said += f" These were given up {span} after their claim. Only the first {grace} are free."
    return said


def doubts(case: Case) -> list[str]:
    """Return each way in which the evidence falls short."""
    night, cost, diagnosis, found = case.night, case.cost, case.diagnosis, []
    unclaimed = len(night.unknown_ages())
    if not night.has_info:
        found.append(
            "The log has no claims and no settles, so it cannot tell how old a job was when it "
            "failed, or what became of your reputation. vorqd writes them only with `log_level: "
            "info`, which is its default."
        )
    elif unclaimed:
        found.append(
            f"The log has no claim for {counted(unclaimed, 'job')}. Lines are missing, or "
            "`log_level` was above `info` for a while."
        )
    if not night.timed:
        found.append(
            "Times are missing. vorqd writes none itself, so this log gives only the order of "
            "events. Save it with `journalctl -o short-iso` or `docker logs -t`."
        )
    if case.doubts_the_clock:
        found.append(
            "The log skips an hour on a night when the clocks may have gone forward, and its "
            "times name no zone. Save it with `journalctl -o short-iso` or `--utc`."
        )
    if diagnosis and diagnosis.rival:
        rival = _rival(case, diagnosis.rival)
        found.append(f"The evidence does not decide: {rival} could have left the same lines.")
        if diagnosis.cause == "timeout" and not night.backends:
            found[-1] += f" Give {option('job_time')}, which may settle that."
    elif diagnosis and case.inquiry.lead < 0:
        found.append("The evidence does not decide which of several causes cost most.")
    if cost.most_late > len(cost.late):
        found.append(
            f"The evidence does not decide {', or '.join(_open_counts(cost))}. There were "
            f"{len(cost.late):,} to {cost.most_late:,} penalties, and the figures here are for the "
            "fewest."
        )
    low, high = cost.lowest_range
    if low < high and night.has_info:
        cure = "" if case.reputation else f" Give {option('reputation')} for the start of the log."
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
            "held. Lines seem to be missing, or else vorqd was killed as a settle was on its way. "
            "The counts leave these out."
        )
    if night.lines.damaged:
        found.append(f"Cut short, and so left out: {counted(night.lines.damaged, 'line')}.")
    if night.capacity not in (None, night.config.capacity):
        found.append(
            f"The daemon requested {night.capacity} slots, and this config requests "
            f"{night.config.capacity}. It may not be the config that ran."
        )
    strangers = {job.model for job in night.jobs.values()} - {"", *night.config.entries}
    if strangers:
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


def _open_counts(cost: Cost) -> Iterator[str]:
    if cost.untimed:
        yield f"whether {counted(cost.untimed, 'fail')} came inside the grace window"
    if cost.maybe_reclaimed:
        yield f"whether the SLA of {counted(cost.maybe_reclaimed, 'stranded job')} has run out"


def _rival(case: Case, rival: Cause) -> str:
    worst = case.inquiry.worst
    if worst and rival == "slowdown" and (times := worst.silence.least_slowdown):
        return f"a backend that was {times} or more times slower than usual"
    return CAUSES[rival]


def cost_table(case: Case) -> Table:
    night, cost = case.night, case.cost
    if not night.has_info:
        fails = len(cost.free) + len(cost.late)
        known = [
            ("fails", fails, "read"),
            ("of those, surely late", len(cost.late), "inferred from the config"),
        ]
        return Table(("the night", "", "how we know"), known, align_left=True)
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
    if (gap := time_between_claims(night)) is not None:
        rows.append(("between back-to-back claims", f"{gap:.1f}s", "read"))
    caption = ""
    if held := len(cost.held) - len(cost.still_stranded):
        caption = (
            f"The log ends with {counted(held, 'job')} held. If the daemon was down from "
            f"then on, each costs another {-rules.PENALTY}."
        )
    return Table(("the night", "", "how we know"), rows, caption, align_left=True)


def basis(case: Case) -> str:
    night, lines, pages = case.night, case.night.lines, case.pages
    said = [f"Read {counted(lines.count, 'line')}, of which {lines.own:,} are vorqd's."]
    if not case.reputation and night.has_info:
        said.append(
            f"The first reputation, {case.cost.course[0][1]}, is the highest that fits the "
            "logged grants."
        )
    if case.ceiling is None:
        said.append(f"With no {option('ceiling')}, it is taken to be no lower than the request.")
    if any(len(set(entry.sla_seconds)) > 1 for entry in night.config.models):
        said.append(
            "The log does not give a job's SLA, so each is taken to have the shortest that fits."
        )
    if pages:
        since = "since a restart between them" if pages.restarted else "in their time"
        failed = Counter(pages.failures).total()
        said.append(
            f"The /metrics pages count {pages.settled:,} settled and {failed:,} failed {since}."
        )
    return " ".join(said)
