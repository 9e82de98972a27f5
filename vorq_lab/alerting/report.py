"""`alerts`, and what it returns."""

from dataclasses import asdict
from pathlib import Path
from typing import Unpack

from vorq_lab.advice.edits import instruction
from vorq_lab.advice.ranking import caveat
from vorq_lab.alerting import promtool, thresholds
from vorq_lab.alerting.lead_times import TIME_TO_ACT, LeadTime, bad_runs, buy_time, lead_time
from vorq_lab.alerting.rules import Rules
from vorq_lab.alerting.rules_file import rules_file
from vorq_lab.alerting.series import Series
from vorq_lab.durations import spoken
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import relay_assumed
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.forecasting.days import AWAY_LASTS
from vorq_lab.forecasting.forecast import FEW, Progress
from vorq_lab.forecasting.preparing import forecasts_of, playable, with_some_errors
from vorq_lab.inputs.conditions import ALL_DAYS
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import AlertsOptions
from vorq_lab.inputs.reading import Inputs
from vorq_lab.outputs import Outputs, holds
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.words import counted, joined, sentence

FILES = {"rules": "vorqd.rules.yaml", "dashboard": "vorqd.dashboard.json"}


def alerts(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[AlertsOptions]
) -> "AlertsReport":
    """Make Prometheus rules and a Grafana dashboard, and say how much warning the rules give."""
    return AlertsReport(_read(config, options), progress)


def out_of_date(config: Source, folder: Path, **options: Unpack[AlertsOptions]) -> list[Path]:
    """Return the files in a folder that are not what `alerts` would write. It plays nothing."""
    texts, paths = _texts(_rules(_read(config, options))), paths_in(folder)
    return [paths[kind] for kind, text in texts.items() if not holds(paths[kind], text)]


def paths_in(folder: str | Path) -> dict[str, Path]:
    return {kind: Path(folder, name) for kind, name in FILES.items()}


def _read(config: Source, options: AlertsOptions) -> Inputs:
    return with_some_errors(playable(ConfigFile.of(config), AlertsOptions, options))


def _rules(inputs: Inputs) -> Rules:
    series = Series(inputs.options["job"], inputs.options.get("provider_label"))
    return Rules(inputs.deployment, series)


def _texts(rules: Rules) -> dict[str, str]:
    from vorq_lab.alerting.dashboard import dashboard_file  # Imported late: it is slow to load.

    return {
        "rules": rules_file(rules),
        "dashboard": dashboard_file(rules.series, rules.silences()[1]),
    }


class AlertsReport(ConfigReport):
    def __init__(self, inputs: Inputs, progress: Progress) -> None:
        super().__init__(inputs.file, inputs)
        config, conditions = inputs.file.config, inputs.conditions
        self.title = self._titled(f"Alerts for {inputs.file.source}")
        self._rules = _rules(inputs)
        self._alerts, silence = self._rules.alerts(), self._rules.silences()[1]
        self._drain = thresholds.time_to_drain(inputs.deployment)
        (forecast,) = forecasts_of([config], inputs, lambda done: progress(done / 3), ALL_DAYS, FEW)
        self._is_sound, self._judged = forecast.is_sound, promtool.is_installed()
        runs = list(bad_runs(forecast))
        self._leads: list[LeadTime] = []
        self._bought = {}
        for done, run in enumerate(runs, 1):
            lead = lead_time(run, self.rules, self._rules.series)
            self._leads.append(lead)
            if self._judged and lead.is_late:
                self._bought[run.day] = buy_time(lead, conditions, silence)
            progress((1 + 2 * done / len(runs)) / 3)

    @property
    def rules(self) -> str:
        """The text of the Prometheus rules file."""
        return rules_file(self._rules)

    @property
    def dashboard(self) -> str:
        """The text of the Grafana dashboard."""
        return self.texts["dashboard"]

    @property
    def texts(self) -> dict[str, str]:
        """Both files, by their kind."""
        return _texts(self._rules)

    def write(self, folder: str | Path, *, force: bool = False) -> None:
        """Save both files in a folder, which is made if need be."""
        outputs = Outputs(force, self._inputs.files, folder=folder, **paths_in(folder))
        outputs.write_together(self.texts)

    def to_json(self) -> Json:
        days = {}
        for lead in self._leads:
            bought = self._bought.get(lead.run.day)
            days[lead.run.day] = {
                "first_penalty_after_s": lead.penalty_after,
                "alert": lead.ring and lead.ring.alert,
                "severity": lead.ring and lead.ring.severity,
                "rings_after_s": lead.rings_after,
                "lead_s": lead.lead,
                "buys_time": bought and [asdict(edit) for edit in bought.edits],
            }
        return {
            "alerts": [
                {"alert": each.name, "severity": each.severity, "rings_when": each.rings_when}
                for each in self._alerts
            ],
            "promtool": self._judged,
            "days": days,
            "stop_timeout_s": self._drain,
        } | super().to_json()

    def _blocks(self) -> list[Block]:
        header = ("bad day", "first penalty", "alert", "rings after", "warning that it gives")
        caption = (
            "Times are from the start of the incident, in the worst run of each kind of day. A "
            "restart is a crash of 2 minutes. After a crash, nobody starts the daemon again. "
            f"On the day called away, the coordinator is gone for {spoken(AWAY_LASTS)}. "
            "Prometheus is taken to scrape once a minute."
        )
        listed = [f"• {each.name} ({each.severity}): {each.rings_when}" for each in self._alerts]
        return [
            self._verdict(),
            "" if self._judged else f"Lead times need `promtool`. {promtool.HOW_TO_GET_IT}",
            Table(header, [*map(self._row, self._leads)], caption, align_left=True),
            *self._too_late(),
            self._about_stopping(),
            "\n".join(listed),
            "\n".join([*self._notes, relay_assumed(self._inputs.conditions)]),
        ]

    def _verdict(self) -> Note:
        if not self._is_sound:
            return Note(
                "bad",
                "This config takes penalties, or settles nothing, with no incident at all.",
                "No alert can mend that. Run `vorq-lab size` first.",
            )
        if not self._judged:
            return Note("warn", "The lab cannot say how much warning these alerts give.")
        late = [lead.run.day for lead in self._leads if lead.is_late]
        if late:
            return Note(
                "bad",
                f"On {counted(len(late), 'kind')} of bad day, no alert can come in time:",
                f"{joined(late)}. What would buy that time is below.",
            )
        leads = [lead.lead for lead in self._leads if lead.lead is not None]
        if not leads:
            return Note("good", "No bad day that was tried takes a penalty.")
        return Note(
            "good",
            "On each bad day that costs a penalty, a critical alert rings first,",
            f"by {spoken(min(leads))} or more.",
        )

    def _row(self, lead: LeadTime) -> tuple[str, ...]:
        penalty = "none" if lead.penalty_after is None else spoken(lead.penalty_after)
        if not self._judged:
            return lead.run.day, penalty, "unknown", "", ""
        warning = ""
        if lead.penalty_after is not None:
            warning = "none" if lead.lead is None else spoken(lead.lead)
        if not lead.ring:
            return lead.run.day, penalty, "none", "", warning
        return lead.run.day, penalty, lead.ring.alert, spoken(lead.rings_after or 0), warning

    def _too_late(self) -> list[Note]:
        """Give one note for all the days that one change mends."""
        days: dict[str, list[str]] = {}
        several = len(self._file.config.entries) > 1
        for day, bought in self._bought.items():
            said = "No small change buys that time. `vorq-lab size` tries larger ones."
            if bought:
                said = sentence(instruction(bought.edits, name_models=several))
                if bought.penalty_after is None:
                    said += " That run then takes no penalty."
                else:
                    said += f" The first penalty then comes after {spoken(bought.penalty_after)}."
                said += caveat(bought.warnings)
            days.setdefault(said, []).append(day)
        short = spoken(TIME_TO_ACT)
        return [
            Note("warn", f"Less than {short} of warning: {joined(names)}.", said)
            for said, names in days.items()
        ]

    def _about_stopping(self) -> Note:
        config, drain = self._file.config, spoken(self._drain)
        said = "Send SIGTERM that long before a maintenance window."
        if config.confidential:
            title = f"Give vorqd a stop timeout of {drain}, because it must finish its own jobs."
            said += " The next confidential daemon has a new key, and cannot open them."
        elif any(map(config.queues, config.models)):
            title = f"After SIGTERM, vorqd may need {drain} to finish the jobs that it holds."
            said += " A deploy need not wait: a daemon that starts at once takes the jobs up again."
        else:
            title = f"Give vorqd a stop timeout of {drain}, to finish its jobs after SIGTERM."
        return Note("info", title, f"{said} Start a new daemon only once the old one has exited.")
