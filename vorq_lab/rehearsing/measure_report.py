"""What `measure` returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import yaml

from vorq_lab.durations import exact
from vorq_lab.inputs.measured import Measured
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.stage.report import Report

if TYPE_CHECKING:
    from vorq_lab.rehearsing.measure import Sweep

_ENDINGS = {
    "level": "Throughput stopped growing there.",
    "budget": "Throughput may still grow: the most requests allowed were used up. The lab takes it "
    "to be level from there on.",
    "failure": "The next step failed, so the lab takes this for the most that it sustains: ",
}


class MeasureReport(Report):
    def __init__(self, source: str, sweeps: Sequence["Sweep"], *, own_requests: bool) -> None:
        self._sweeps, self._own_requests = sweeps, own_requests
        self._title = f"The backends of {source}, measured"

    def to_json(self) -> dict[str, Any]:
        """Return the backend file. It names no address."""
        backends = {f"backend-{i}": _backend(sweep) for i, sweep in enumerate(self._sweeps, 1)}
        return {"version": 1, "backends": backends}

    def to_yaml(self) -> str:
        return yaml.safe_dump(
            self.to_json(), sort_keys=False, default_flow_style=None, allow_unicode=True
        )

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for sweep in self._sweeps:
            rows = [
                (
                    step.in_flight,
                    f"{step.mean:,.2f}",
                    f"{3600 * (step.in_flight or 1) / step.mean:,.0f}",
                )
                for step in sweep.steps
            ]
            models = ", ".join(target.model for target in sweep.targets)
            shared = " They have one address, so they are taken to share it." * (
                len(sweep.targets) > 1
            )
            blocks += [
                f"{sweep.targets[0].server} runs {models}.{shared}",
                Table(("in flight", "seconds a job", "jobs an hour"), rows),
                _ENDINGS[sweep.ended_by] + sweep.failure,
            ]
        if not self._own_requests:
            blocks.append(
                Note(
                    "warn",
                    "These are times for one short request of the lab's own.",
                    "Real jobs may be far longer. Give requests like yours with --input.",
                )
            )
        return blocks


def _backend(sweep: "Sweep") -> dict[str, Any]:
    curve = {step.in_flight: exact(max(0.001, round(step.mean, 3))) for step in sweep.steps}
    p95 = Measured("", None, "", "s", sweep.steps).backend_keys().get("p95")
    keys = {
        "models": [target.model for target in sweep.targets],
        "sla": sweep.targets[0].sla,
        "job_time": curve,
        "p95": p95 and exact(round(p95 + 0.001, 3)),
        "weights": {model: max(0.001, round(weight, 3)) for model, weight in sweep.weights.items()},
    }
    return {key: value for key, value in keys.items() if value}
