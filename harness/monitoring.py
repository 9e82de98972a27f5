"""A daemon's day as an imperfect Prometheus stores it, and providers to try alerts on."""

from dataclasses import dataclass
from random import Random

import yaml

from harness.random_scenarios import KINDS, api_keys
from vorq_lab import make_config
from vorq_lab.alerting.promtool import Scrapes, first_rings
from vorq_lab.alerting.report import AlertsOptions
from vorq_lab.alerting.rules import Rules
from vorq_lab.alerting.rules_file import rules_file
from vorq_lab.alerting.series import Series
from vorq_lab.daemon.events import Booted
from vorq_lab.forecasting.days import open_scenario
from vorq_lab.forecasting.preparing import playable, with_some_errors
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.metrics import Scraper

STEP = 15
SERIES = Series("vorqd")
# vorqd serves this from before its start-up can fail.
BOOTING = "".join(
    f"vorqd_{name} 0\n"
    for name in (
        "jobs_claimed_total",
        "jobs_settled_total",
        "capacity_granted",
        "capacity_free",
        "asks_published",
    )
)


@dataclass(frozen=True)
class SetUp:
    every: int = 60
    evaluated_every: int = 60
    missed: float = 0  # The share of scrapes that fail.
    in_pods: bool = False  # Then each start has a new instance, and a dead one's target is dropped.


SET_UPS = {
    "once a minute": SetUp(),
    "missed scrapes": SetUp(15, 47, missed=1 / 80),
    "slow, missed and out of step": SetUp(60, 37, missed=1 / 40),
    "pods": SetUp(60, 53, missed=1 / 80, in_pods=True),
}

PATIENT = {"retries": 12, "retry_backoff_s": 60, "retry_backoff_max_s": 1800, "timeout_s": 410}
HOLDER = make_config(
    sla="24h", capacity=100, concurrency=2, rate_limit={"24h": 300, "1h": 20}, **PATIENT
)
TWO_MODELS = """provider: {capacity: 8}
models:
  - {model: "a\\"{{b\\L", slas: {1h: {}}, backend: {concurrency: 2, base_url: "http://a.invalid"}}
  - {model: c.d, slas: {1h: {}}, backend: {concurrency: 2, base_url: "http://c.invalid"}}
"""
ODD_NAME = 'a"{{b\u2028'


def _seeded(kind):
    """Return a config that takes no penalty on a normal day, and pays for a hang."""
    draw = Random(f"alerts/{kind}")
    mean = draw.choice([120, 150, 200])
    limits = {"concurrency": draw.choice([1, 2, 4]), "timeout_s": draw.choice([None, 1500])}
    keys = api_keys(kind, draw)
    if kind == "polled":
        keys["response"]["poll"] |= {"interval_s": 15, "timeout_s": None}
    return make_config(**limits, **keys), {"job_time": f"{mean}s,p95={mean * 1.5}s"}


PROVIDERS = {kind: _seeded(kind) for kind in KINDS} | {
    "eight seconds": (make_config(concurrency=2), {"job_time": "8s"}),
    "eight minutes": (make_config(concurrency=4), {"job_time": "8m"}),
    "long tail": (make_config(concurrency=8), {"job_time": "60s,p95=3m"}),
    "retries": (make_config(concurrency=2, retries=5), {"job_time": "2m"}),
    "holder": (HOLDER, {"job_time": "90s", "burst": 300}),
    "daily quota": (
        make_config(sla="24h", concurrency=4, retries=2, rate_limit={"23h": 200}),
        {"job_time": "12s", "error_rate": "5%"},
    ),
    "two models": (TWO_MODELS, {"job_time": {ODD_NAME: "10s", "c.d": "6m"}}),
}


class Watched:
    """A provider with the rules that `alerts` writes for it."""

    def __init__(self, config, series=SERIES, **options):
        inputs = with_some_errors(playable(ConfigFile.of(config), AlertsOptions, options))
        self.deployment, self.config, self.series = inputs.deployment, inputs.file.config, series
        self.rules = rules_file(Rules(self.deployment, series))

    def scenario(self, duration, *incidents, seed=1):
        scenario = open_scenario(self.deployment, duration, seed)
        return scenario.replace(incidents=[*scenario.incidents, *incidents])

    def rings(self, pages, set_up=SET_UPS["once a minute"], severity="critical", since=0):
        """Return when each alert of one severity first rings. The others are not evaluated."""
        document = yaml.safe_load(self.rules)
        (group,) = document["groups"]
        group["rules"] = [
            rule
            for rule in group["rules"]
            if rule.get("labels", {}).get("severity") in (severity, None)
        ]
        daemons, every = stored(pages, set_up), set_up.evaluated_every
        found = first_rings(yaml.safe_dump(document), self.series, daemons, since, every)
        return {ring.alert: ring.at for ring in found if ring.severity == severity}


def pages_of(run, page=None, every=STEP):
    """Play a run. Return the count of starts and the page, or None, at each `STEP`.

    A page is read anew only `every` so often, since that is slow.
    """
    page, pages, starts, read = page or Scraper(run.trace).scrape, [], 0, 0
    for at in range(0, int(run.scenario.duration) + 1, every):
        run.run_until(at)
        starts += sum(isinstance(event, Booted) for event in run.trace.events[read:])
        read = len(run.trace.events)
        pages += [(starts, page())] * (every // STEP)
    return pages


def modelled_pages(scenario, every=STEP):
    with Simulation(scenario, "twin") as run:
        return pages_of(run, every=every)


def stored(pages, set_up):
    """Return what Prometheus keeps of the pages, by instance."""
    draw, scraped = Random(len(pages)), pages[:: set_up.every // STEP]
    pods = {starts for starts, _ in scraped} if set_up.in_pods else {0}
    daemons = {f"pod-{pod}": Scrapes(set_up.every) for pod in pods}
    for starts, page in scraped:
        is_gone = page is None and set_up.in_pods
        if page is not None:
            page += f"vorqd_jobs_claimed_created {starts}\n"
        if draw.random() < set_up.missed:
            page = None
        for name, scrapes in daemons.items():
            is_target = not is_gone and name == f"pod-{starts if set_up.in_pods else 0}"
            scrapes.add(page if is_target else None, is_target=is_target)
    return daemons
