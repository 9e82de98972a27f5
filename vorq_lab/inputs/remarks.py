"""The sentence for each kind of remark: what was read or assumed, and why a key changes."""

from vorq_lab.inputs.remark import Remark
from vorq_lab.inputs.wording import fill

_MEAN = "{model}: the metrics give a mean of {mean:,.1f} s over {jobs:of job}."
_WAITED = f"{_MEAN} That mean includes waiting, and cannot be taken for job time: "
_INSTEAD = " Time each request at the backend itself, with `vorq-lab measure` or a load tester."

_SENTENCES = {
    "metrics-mean": f"{_MEAN} They show no waiting, so it is taken for the job time. They give "
    "only the mean, and nothing about your slowest jobs.",
    "metrics-may-queue": "{model}: this config lets jobs queue, so that mean may be high.",
    "metrics-not-in-mean": "The pages also count {failed:of failure}, which that mean leaves out.",
    "metrics-queued": _WAITED + "the daemon held {held} jobs and could run {at_once:g}." + _INSTEAD,
    "metrics-expired": _WAITED + "{expired:of job} waited until the deadline." + _INSTEAD,
    "metrics-retried": _WAITED + "{retries:of retry} added their backoffs." + _INSTEAD,
    "metrics-polled": _WAITED + "a finished job waits up to {reads:spoken} for its status to be "
    "read." + _INSTEAD,
    "metrics-clipped": _MEAN + " That is too low for the job time, because {exhausted:of job} ran "
    "out of attempts under a `timeout_s` that is less than twice the mean." + _INSTEAD,
    "metrics-no-job": "{model}: the metrics count no finished job, so they give no job time.",
    "metrics-other-models": "{model}: the metrics have no job of this name. They name "
    "{others:list}. Are they from a daemon with another config?",
    "metrics-restart": "vorqd restarted between the two pages, and its counters began again. "
    "The later page alone is used: {settled:of job} settled since the restart. Neither page shows "
    "what happened in the time before it, or which jobs were reclaimed while vorqd was down.",
    "metrics-one-page": "To get throughput, give two pages and the time between them ({--apart}).",
    "metrics-no-rate": "{settled:of job} settled between the pages. A page holds no time of its "
    "own, so give {--apart} to get a rate.",
    "metrics-rate": "{settled:of job} settled between the pages, {apart:spoken} apart: "
    "{rate:,.1f} an hour. That is what the backend sustains only if every slot was busy "
    "throughout, with jobs that settled.",
    "typed-outranks-metrics": "{model}: {--job_time} is used, and not the metrics.",
    "curve-outranks-slots": "{model}: the measured sweep is used, and not {--backend_slots}.",
    "slots-assumed": "{model}: with no {--backend_slots}, its concurrency is taken as safe.",
    "errors-assumed": "{name}: with no {--error_rate}, advice is tested with {rate:.0%} "
    "of attempts "
    "failing.",
    "ceiling-assumed": "With no {--ceiling}, it is taken to equal the capacity requested.",
    "shortest-sla": "{model}: with no {--sla_mix}, every order has its shortest SLA, {sla:exact}.",
    "unmodelled": "{model}: the lab does not model `{key}`, which {effect}.",
    "notice-assumed": "The advice assumes SIGTERM {notice:spoken} before each switching off.",
    "least-risk": "No number of seeds can show a smaller chance, so the risk is taken "
    "as {risk:.0%}.",
    "why-whole-ceiling": "Your grant is a share of your request, so asking for the whole ceiling "
    "gives {grant} at reputation {reputation}. Concurrency still guards the backend.",
    "why-small-request": "A small request keeps you to few jobs while your reputation is low: "
    "{grant} at {reputation}. An incident then brings fewer penalties at once.",
    "why-live": "The coordinator counts you as live for only 15 s after each poll.",
    "why-quick-polls": "A freed slot stays empty until the next poll. Your jobs are short enough "
    "for that to matter.",
    "why-no-holding": "A window exactly as long as your SLA makes the daemon claim jobs that it "
    "cannot start yet. One that is a minute longer keeps the quota, and stops the early claims.",
    "why-quota": "It keeps your starts within the vendor's quota, past which it answers 429.",
    "why-best-load": "The backend does its most with {best} jobs at once. More only slow each job.",
    "why-shared": "The backend {name} does its most with {best} jobs at once, and this is this "
    "model's part of them.",
    "why-fewer-running": "With fewer jobs in flight, an incident brings fewer penalties at once.",
    "why-ceiling-running": "Your ceiling lets you hold no more jobs than this.",
    "why-reads": "A job's status is then read every {interval:spoken}, so a {mean:spoken} job "
    "gives up its slot soon after it is done.",
    "why-retry": "A passing error is tried again within seconds, and every attempt still fits in "
    "the grace window.",
    "why-fewer-retries": "A job that keeps failing is then handed back sooner, while that is "
    "still free. The price is that a passing error can lose its job.",
    "why-no-rebilling": "A batch that is sent again is billed again.",
    "why-silence": "On a stream this bounds the silence between chunks, and not the job. Raise it "
    "if your first token can take longer.",
    "why-in-grace": "It is well above your {mean:spoken} jobs, and cuts off a hung attempt inside "
    "the grace window.",
    "why-clipping": "It cuts off a hung attempt inside the grace window. The price is that any "
    "job that is slower still is handed back, for free.",
    "why-past-grace": "Your {mean:spoken} jobs need longer than the grace window, so a hung one "
    "costs 40 reputation whatever is set. This frees its slot once no healthy job would "
    "be running.",
    "why-lasting": "Your {mean:spoken} jobs need longer than the grace window, so a hung one costs "
    "40 reputation whatever is set. With a short timeout the daemon would soon claim another job, "
    "and lose that one too.",
    "why-stray": "vorqd ignores this key, so it is deleted.",
    "why-repeated": "This key is written twice. The copy has it once.",
}


def say(remark: Remark) -> str:
    return fill(_SENTENCES[remark.kind], remark.facts)
