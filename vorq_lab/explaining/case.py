"""All that is known of one night."""

from collections import Counter
from functools import cached_property

from vorq_lab.explaining.causes import Diagnosis, Inquiry
from vorq_lab.explaining.cost import reckon
from vorq_lab.explaining.remedy import Remedy, find_remedy
from vorq_lab.explaining.replay import Replay, rebuild
from vorq_lab.inputs.metrics_pages import Reading
from vorq_lab.logs.night import Night


class Case:
    """`reputation` and `ceiling` are those at the start of the log, where the reader knows them."""

    def __init__(
        self,
        night: Night,
        reputation: int | None = None,
        ceiling: int | None = None,
        pages: Reading | None = None,
    ) -> None:
        self.night, self.reputation, self.ceiling, self.pages = night, reputation, ceiling, pages
        self.cost = reckon(night, reputation, ceiling)
        self.inquiry = Inquiry(night, self.cost)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        """The evidence for the main cause, in the episode where it cost most."""
        worst, cause = self.inquiry.worst, self.inquiry.cause
        if worst is None:
            return None
        return Counter(
            each for each in worst.diagnoses.values() if each.cause == cause
        ).most_common(1)[0][0]

    @property
    def decided(self) -> bool:
        """Whether the evidence leaves one cause, whatever the lines that are missing held."""
        night, cost = self.night, self.cost
        if not night.has_info or self.doubts_the_clock:
            return False
        open_ends = cost.most_late - len(cost.late) + len(cost.missing)
        if not self.diagnosis:
            return not (open_ends or cost.misfits or night.lines.damaged or self.unlogged)
        return self.diagnosis.rival is None and self.inquiry.blame[self.diagnosis.cause] > open_ends

    @cached_property
    def doubts_the_clock(self) -> bool:
        """Whether a job that did not settle was held while the clocks may have gone forward."""
        night = self.night
        return any(night.spans_clock_change(job) for job in night.jobs.values() if not job.settled)

    @property
    def unlogged(self) -> int:
        """How many more jobs ended on the /metrics pages than in the log."""
        if not self.pages:
            return 0
        failed = sum(self.pages.failures.values()) - self.night.failures().total()
        return max(0, self.pages.settled - self.cost.settled) + max(0, failed)

    @cached_property
    def replay(self) -> Replay | None:
        return rebuild(self.night, self.cost, self.inquiry)

    @cached_property
    def remedy(self) -> Remedy | None:
        if not (self.replay and self.replay.faithful and self.replay.played.late_failures):
            return None
        return find_remedy(self.replay, downtime="downtime" in self.inquiry.blame)
