"""What every report on a config shares: its warnings, and what was read."""

from functools import cached_property

from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.review import Review
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import read_json, what_was_read
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Note
from vorq_lab.stage.report import Report


class ConfigReport(Report):
    def __init__(self, file: ConfigFile, inputs: Inputs) -> None:
        self._file, self._inputs = file, inputs
        self._notes = [what_was_read(model, read) for model, read in inputs.measured.items()]
        self._notes += inputs.notes

    def _titled(self, title: str) -> str:
        project = self._inputs.options.get("project")
        return f"{title}, with the options of {project.source}" if project else title

    @cached_property
    def _diagnostics(self) -> list[Diagnostic]:
        deployment = self._inputs.deployment.with_config(self._file.config)
        return Review(self._file, deployment, self._inputs.pages).diagnostics()

    @property
    def warnings(self) -> list[str]:
        return [str(each) for each in self._diagnostics if each.warns]

    def to_json(self) -> Json:
        inputs = self._inputs
        times = {model: read_json(read) for model, read in inputs.measured.items()}
        for model, mean in inputs.timed_by_pages.items():
            times[model] = {"mean_s": mean, "source": "metrics"}
        project = inputs.options.get("project")
        return {
            "project": project and project.source,
            "warnings": self.warnings,
            "findings": [each.to_json() for each in self._diagnostics],
            "job_times": times,
            "notes": self._notes,
        }

    def _warning_notes(self) -> list[Note]:
        return [each.note() for each in self._diagnostics if each.warns]
