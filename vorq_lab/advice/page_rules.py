"""Rules about what a daemon's /metrics pages show."""

from collections.abc import Iterator

from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.policies import times_at
from vorq_lab.durations import spoken
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.metrics_pages import Reading
from vorq_lab.rules import FAIL_GRACE, PENALTY, SETTLE_REWARD
from vorq_lab.words import counted


def of_pages(pages: Reading, deployment: Deployment) -> Iterator[Diagnostic]:
    if _is_stalled(pages, deployment):
        since = f"for {spoken(pages.apart)}" if pages.apart else "between the two pages"
        yield Diagnostic(
            "stalled",
            f"The daemon holds {counted(pages.held[-1], 'job')}, and none has settled {since}.",
            f"The backend may hang. Each job costs {-PENALTY} reputation when its time runs out.",
            "Kill vorqd with SIGKILL, mend the backend, and then start vorqd. In any other order, "
            "it fails the jobs that it holds, late.",
        )
    if pages.failures:
        reasons = ", ".join(f"{count:,} `{reason}`" for reason, count in pages.failures.items())
        failed = counted(sum(pages.failures.values()), "failed job")
        yield Diagnostic(
            "failures",
            f"The metrics count {failed} beside {pages.settled:,} settled: {reasons}.",
            f"Each that failed over {FAIL_GRACE} s after its claim cost {-PENALTY} reputation.",
            "`vorq-lab explain` finds the cause in the daemon's log.",
        )
    full = deployment.full_grant
    if pages.grants and pages.grants[-1] < max(pages.grants[0], full):
        before, after = pages.grants[0], pages.grants[-1]
        history = f", down from {before}" if after < before else f" of {full}"
        yield Diagnostic(
            "lost-grant",
            f"The metrics show a grant of {after}{history}.",
            "The grant follows reputation, and only penalties or curation lower that.",
            f"Each clean settle earns {SETTLE_REWARD} reputation back.",
        )


def _is_stalled(pages: Reading, deployment: Deployment) -> bool:
    if len(pages.held) < 2 or pages.restarted or pages.settled or min(pages.held) < 1:
        return False
    # How long a healthy daemon may settle nothing: a long job, or a holder's wait for its window.
    pauses = [float(FAIL_GRACE)]
    for model in deployment.models.values():
        entry = model.entry
        times = (times_at(model, sla) for sla in entry.sla_seconds)
        pauses += [job.p99 for job in times if job]
        if entry.hold_budget:
            pauses += [length for length in entry.limits.windows if length < entry.shortest_sla]
    return pages.apart is None or pages.apart >= max(pauses)
