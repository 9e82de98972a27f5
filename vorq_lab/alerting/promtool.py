"""Has Prometheus's own `promtool` run a rules file on the pages of a simulated day."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from vorq_lab.alerting.series import quoted
from vorq_lab.errors import LabError
from vorq_lab.sim.simulation import Simulation

_UNUSED = re.compile(r"#|\w+_(bucket|created)\b")
_RESULT = re.compile(r'\{alertname="(\w+)", severity="(\w+)"\} ([\d.Ee+-]+)')

HOW_TO_GET_IT = (
    "It is part of Prometheus: `apt install prometheus` or `brew install prometheus`, or take it "
    "from a release at prometheus.io."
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

    @classmethod
    def of(
        cls, simulation: Simulation, page: Callable[[], str | None], end: float, every: int
    ) -> "Scrapes":
        """Play a run, and read its `page`, which is None while the daemon is down."""
        scrapes = cls(every)
        while scrapes.count * every <= end:
            simulation.run_until(scrapes.count * every)
            scrapes.add(page())
        return scrapes

    def add(self, page: str | None) -> None:
        lines = (line for line in (page or "").splitlines() if not _UNUSED.match(line))
        samples = dict(line.rsplit(" ", 1) for line in lines)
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
    rules: str, job: str, daemons: Mapping[str, Scrapes], since: float = 0
) -> list[Ring]:
    """Return when each alert first fires from `since` on, with the earliest first."""
    every, count = max((each.every, each.count) for each in daemons.values())
    firing = f'min by (alertname, severity) (timestamp(ALERTS{{alertstate="firing"}})) >= {since}'
    # Each of its series keeps its first value. A query over the whole run would be too large.
    recorder = {"name": "first", "rules": [{"record": "first", "expr": f"first or {firing}"}]}
    result = {"expr": "first + 0", "eval_time": f"{every * (count - 1)}s", "exp_samples": []}
    test = {
        "interval": f"{every}s",
        "input_series": [
            {"series": _labelled(name, job, instance), "values": " ".join(values)}
            for instance, scrapes in daemons.items()
            for name, values in scrapes.series.items()
        ],
        "promql_expr_test": [result],
    }
    plan = {
        "rule_files": ["rules.yaml", "recorder.yaml"],
        "group_eval_order": ["vorqd", "first"],
        "evaluation_interval": f"{every}s",
        "tests": [test],
    }
    with TemporaryDirectory() as folder:
        Path(folder, "rules.yaml").write_text(rules, encoding="utf-8")
        Path(folder, "recorder.yaml").write_text(json.dumps({"groups": [recorder]}))
        Path(folder, "test.yaml").write_text(json.dumps(plan, ensure_ascii=False), encoding="utf-8")
        command = ["promtool", "test", "rules", "test.yaml"]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    # promtool shows a query's result only where that is not the expected one, which is none.
    said = done.stdout + done.stderr
    rings = [Ring(float(at), alert, severity) for alert, severity, at in _RESULT.findall(said)]
    if done.returncode and not rings:
        raise LabError(f"promtool could not run the rules: {said.strip()[-500:]}")
    return sorted(rings)


def _labelled(series: str, job: str, instance: str) -> str:
    name, _, labels = series.partition("{")
    target = f"job={quoted(job)},instance={quoted(instance)}"
    return f"{name}{{{target},{labels}" if labels else f"{name}{{{target}}}"
