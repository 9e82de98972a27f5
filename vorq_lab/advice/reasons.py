"""Why `size` advises each edit."""

from vorq_lab import rules
from vorq_lab.advice.edits import Edit
from vorq_lab.advice.plans import MOST_CONNECTIONS, SPREADING_WINDOW
from vorq_lab.advice.policies import TIMEOUT_IN_GRACE, share_cut, times_of
from vorq_lab.daemon.config import CONNECTIONS, window_seconds
from vorq_lab.durations import HOUR, job_length, spoken
from vorq_lab.inputs.deployment import Deployment, Model, best_load
from vorq_lab.words import percent


def reason(edit: Edit, advised: Deployment) -> str:
    if edit.key == "capacity":
        return _for_capacity(advised)
    if edit.model is None:
        live = rules.LIVE_AFTER_POLL
        if edit.old > live:
            return f"The coordinator counts you as live for only {live} s after each poll."
        return "A freed slot stays empty until the next poll, which matters with jobs this short."
    model = advised.models[edit.model]
    if edit.key == "rate_limit":
        return _for_window(edit, model)
    if edit.key == "concurrency":
        return _for_concurrency(model)
    if edit.key.startswith("retr"):
        return _for_retries(edit, model)
    if edit.key.startswith("trip"):
        return "After a failed job, the breaker keeps you from claiming into the same incident."
    return _for_waiting(edit, model)


def _for_capacity(advised: Deployment) -> str:
    reputation = advised.conditions.reputation
    grant = advised.grant_at(reputation)
    if any(model.queues for model in advised.models.values()):
        return (
            "It is the most that the daemon holds. That leaves time and starts to spare, for the "
            "retries of a bad day."
        )
    if advised.capacity < advised.conditions.ceiling:
        return (
            f"A small request keeps you to few jobs while your reputation is low: {grant} at "
            f"{reputation}. An incident then brings fewer penalties at once."
        )
    return (
        f"Your grant is a share of your request, so asking for the whole ceiling gives {grant} at "
        f"reputation {reputation}. Concurrency still guards the backend."
    )


def _for_window(edit: Edit, model: Model) -> str:
    if not edit.window:
        return (
            "A window exactly as long as your SLA makes the daemon claim jobs that it cannot start "
            "yet. One that is a minute longer keeps the quota, and stops the early claims."
        )
    length = window_seconds(edit.window) or 0
    quotas = [backend.quota_windows for backend in model.backends.values()]
    if any(length in quota or length - 60 in quota for quota in quotas):
        return "It keeps your starts within the vendor's quota, past which it answers 429."
    if length == model.entry.shortest_sla:
        return (
            "A window as long as your SLA is a hold budget: the daemon claims now, and runs later. "
            "It has room for the next burst, when it still counts the starts of this one."
        )
    if length == SPREADING_WINDOW:
        return (
            "When the backend drops every job at once, their retries wait in turn. So their fails "
            "reach the coordinator a few at a time, and none is lost."
        )
    return "It spreads the starts over the day, so that an incident reaches few of them."


def _for_concurrency(model: Model) -> str:
    advised, conditions = model.deployment, model.conditions
    name = conditions.backend_name(model.name, model.entry.shortest_sla) or ""
    best, sharers = best_load(conditions.backends[name]), advised.sharers[name]
    if advised.pace > 0.9 * conditions.claims_a_second:
        return (
            f"vorqd claims at most {conditions.claims_a_second * HOUR:,.0f} jobs an hour, and "
            "that fills no more slots than these."
        )
    if best is not None and sum(each.limits.concurrency or 0 for each in sharers) >= best:
        if len(sharers) > 1:
            return f"Its backend does most with {best} jobs at once, and this is this model's part."
        return f"The backend does its most with {best} jobs at once, and these slots keep it there."
    if advised.connections > MOST_CONNECTIONS - len(advised.models):
        return f"vorqd has {CONNECTIONS} connections in all, and needs some for the coordinator."
    if model.limits.concurrency == conditions.ceiling:
        return "Your ceiling lets you hold no more jobs than this."
    return "With fewer jobs in flight, an incident brings fewer penalties at once."


def _for_retries(edit: Edit, model: Model) -> str:
    entry, lasts = model.entry, model.limits.total_backoff
    if any(entry.api_for(sla).kind == "openai-batch" for sla in entry.sla_seconds):
        return "A batch that is sent again is billed again."
    if lasts > rules.FAIL_GRACE:
        if edit.key != "retries":
            return "Each attempt counts against your windows, so a long wait spends fewer."
        return (
            "A job that is past its grace already costs no more by waiting. Its retries last "
            f"{spoken(lasts)}."
        )
    if edit.key != "retries" or edit.raises:
        return (
            "A passing error is tried again within seconds, and every attempt still fits in the "
            "grace window."
        )
    return (
        "A job that keeps failing is then handed back sooner, while that is still free. The price "
        "is that a passing error can lose its job."
    )


def _for_waiting(edit: Edit, model: Model) -> str:
    api = model.entry.sla_apis[edit.sla] if edit.sla else model.entry.api
    sla = window_seconds(edit.sla) or model.entry.shortest_sla
    job = times_of(model, api)
    assert job
    mean = job_length(job.mean)
    if not edit.key.endswith("timeout_s"):
        return (
            f"A job's status is then read every {job_length(api.interval(sla))}, so a {mean} job "
            "gives up its slot soon after it is done."
        )
    if api.kind == "streamed":
        return (
            "On a stream this bounds the silence between chunks, and not the job. Raise it if your "
            "first token can take longer."
        )
    if model.limits.total_backoff > rules.FAIL_GRACE:
        return "It frees a hung slot for a retry, and lets a job that is only slowed finish."
    if edit.new <= TIMEOUT_IN_GRACE:
        cut = share_cut(model, sla)
        if cut < 0.001:
            return (
                f"It is well above your {mean} jobs, and cuts off a hung attempt in time for its "
                "fail to land inside the grace window."
            )
        return (
            "It cuts off a hung attempt inside the grace window. The price is that "
            f"{percent(cut)} of your jobs are slower still, and are handed back for free."
        )
    said = (
        "Your slowest jobs need longer than the grace window. To serve them, you accept that a "
        f"hung one costs {-rules.PENALTY} reputation."
    )
    if edit.new > job.slowest + 10:
        return (
            f"{said} With a short timeout the daemon would soon claim another, and lose that too."
        )
    return f"{said} This frees its slot once no healthy job would be running."
