"""What every report on a config shares: its warnings, and what was read."""

from vorq_lab.advice.file_rules import all_findings
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import read_json, what_was_read
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Note
from vorq_lab.stage.report import Report


class ConfigReport(Report):
    def __init__(self, file: ConfigFile, inputs: Inputs) -> None:
        self._file, self._inputs = file, inputs
        self._findings = all_findings(file, inputs.conditions, inputs.pages)
        self._notes = [what_was_read(model, read) for model, read in inputs.measured.items()]
        self._notes += inputs.notes

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self._findings if finding.warns]

    def to_json(self) -> Json:
        inputs = self._inputs
        times = {model: read_json(read) for model, read in inputs.measured.items()}
        for model, mean in inputs.timed_by_pages.items():
            times[model] = {"mean_s": mean, "source": "metrics"}
        return {
            "warnings": self.warnings,
            "findings": [finding.to_json() for finding in self._findings],
            "job_times": times,
            "notes": self._notes,
        }

    def _warning_notes(self) -> list[Note]:
        return [finding.note() for finding in self._findings if finding.warns]
