"""Has Prometheus's own `promtool` run a rules file on the pages of a simulated day."""

import json
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml

from vorq_lab.alerting.series import Series, quoted
from vorq_lab.errors import LabError

_UNUSED = re.compile(r"#|\w+_bucket\b|(?!vorqd_jobs_claimed)\w+_created\b")
_RESULT = re.compile(r'\{alertname="(\w+)", severity="(\w+)"\} ([\d.Ee+-]+)')
_Dumper = yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper

HOW_TO_GET_IT = (
    "It is part of Prometheus: take it from a release at prometheus.io, or `brew install "
    "prometheus`. Beware of `apt install prometheus` on the daemon's machine: that starts a server "
    "on port 9090, which is vorqd's too."
)


class Ring(NamedTuple):
    at: float
    alert: str
    severity: str


@dataclass
class Scrapes:
    """What Prometheus would have stored of one daemon."""

    every: int
    count: int = 0
    series: dict[str, list[str]] = field(default_factory=dict)  # Each with a value for each scrape.

    def add(self, page: str | None, *, is_target: bool = True) -> None:
        """Service discovery may drop a target. It then has no `up` either."""
        lines = (line for line in (page or "").split("\n") if line and not _UNUSED.match(line))
        samples = dict(line.rsplit(" ", 1) for line in lines)
        if is_target:
            samples["up"] = "0" if page is None else "1"
        for name in samples.keys() - self.series.keys():
            self.series[name] = ["_"] * self.count
        for name, values in self.series.items():
            was_there = values and values[-1] not in ("_", "stale")
            values.append(samples.get(name, "stale" if was_there else "_"))
        self.count += 1


def is_installed() -> bool:
    return shutil.which("promtool") is not None


def first_rings(
    rules: str,
    series: Series,
    daemons: Mapping[str, Scrapes],
    since: float = 0,
    evaluated_every: int | None = None,
) -> list[Ring]:
    """Return when each alert first fires from `since` on, with the earliest first.

    `daemons` are by instance. The rules are evaluated at each scrape, unless told otherwise.
    """
    every, count = max((each.every, each.count) for each in daemons.values())
    firing = f'min by (alertname, severity) (timestamp(ALERTS{{alertstate="firing"}})) >= {since}'
    # Each of its series keeps its first value. A query over the whole run would be too large.
    recorder = {"name": "first", "rules": [{"record": "first", "expr": f"first or {firing}"}]}
    result = {"expr": "first + 0", "eval_time": f"{every * (count - 1)}s", "exp_samples": []}
    test = {
        "interval": f"{every}s",
        "input_series": [
            {"series": _labelled(name, series, instance), "values": " ".join(values)}
            for instance, scrapes in daemons.items()
            for name, values in scrapes.series.items()
        ],
        "promql_expr_test": [result],
    }
    plan = {
        "rule_files": ["rules.yaml", "recorder.yaml"],
        "group_eval_order": ["vorqd", "first"],
        "evaluation_interval": f"{evaluated_every or every}s",
        "tests": [test],
    }
    with TemporaryDirectory() as folder:
        Path(folder, "rules.yaml").write_text(rules, encoding="utf-8")
        Path(folder, "recorder.yaml").write_text(json.dumps({"groups": [recorder]}))
        Path(folder, "test.yaml").write_text(yaml.dump(plan, Dumper=_Dumper), encoding="utf-8")
        command = ["promtool", "test", "rules", "test.yaml"]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    # promtool shows a query's result only where that is not the expected one, which is none.
    said = done.stdout + done.stderr
    rings = [Ring(float(at), alert, severity) for alert, severity, at in _RESULT.findall(said)]
    if done.returncode and not rings:
        raise LabError(f"promtool could not run the rules: {said.strip()[-500:]}")
    return sorted(rings)


def _labelled(sample: str, series: Series, instance: str) -> str:
    name, _, labels = sample.partition("{")
    target = {
        "job": series.job,
        "instance": instance,
        series.provider_label or "instance": instance,
    }
    written = ",".join(f"{label}={quoted(value)}" for label, value in target.items())
    return f"{name}{{{written},{labels}" if labels else f"{name}{{{written}}}"
