"""All that is known of one night."""

from collections import Counter
from functools import cached_property

from vorq_lab import rules
from vorq_lab.explaining.causes import Inquiry
from vorq_lab.explaining.cost import reckon
from vorq_lab.explaining.excerpt import LogExcerpt
from vorq_lab.explaining.healthy import HealthyNight
from vorq_lab.explaining.rebuilding import Rebuilding
from vorq_lab.explaining.remedy import Remedy, find_remedy
from vorq_lab.explaining.replay import Replay, closest_replay
from vorq_lab.inputs.metrics_pages import Reading
from vorq_lab.inputs.options import Options
from vorq_lab.logs.diagnosis import Cause, Diagnosis
from vorq_lab.logs.night import Night


class Case:
    """The `reputation` and `ceiling` among the options are those at the start of the log."""

    def __init__(self, night: Night, options: Options, pages: Reading | None = None) -> None:
        self.night, self.pages = night, pages
        self.reputation, self.ceiling = options.get("reputation"), options.get("ceiling")
        self.relay = {
            "block_time": options.get("block_time", rules.BLOCK_TIME),
            "relay_depth": options.get("relay_depth", rules.RELAY_DEPTH),
        }
        self.cost = reckon(night, self.reputation, self.ceiling)
        self.inquiry = Inquiry(night, self.cost, HealthyNight(night, self.cost, self.relay))

    @property
    def cause(self) -> Cause:
        if not self.inquiry.blame and self.cost.still_stranded:
            return "stranded"
        return self.inquiry.cause

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        """The evidence for the main cause, in the episode where it cost most."""
        worst, cause = self.inquiry.worst, self.inquiry.cause
        if worst is None:
            return None
        counts = Counter(each for each in worst.diagnoses.values() if each.cause == cause)
        return max(counts, key=counts.__getitem__)

    @property
    def decided(self) -> bool:
        """Whether the evidence leaves one cause, whatever the lines that are missing held."""
        night, cost = self.night, self.cost
        if not night.has_info or self.doubts_the_clock:
            return False
        open_ends = cost.most_late - len(cost.late) + len(cost.missing) - cost.missing_in_grace
        if self.cause == "stranded":  # Whether those have been reclaimed yet changes no cause.
            open_ends -= cost.maybe_reclaimed
        if not self.diagnosis:
            return not (open_ends or cost.misfits or night.lines.damaged or self.unlogged)
        is_ahead = self.inquiry.lead >= open_ends and self.inquiry.blame[self.cause] > open_ends
        return self.diagnosis.rival is None and is_ahead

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
        """None for a log without times, or without a claim for any model in the config."""
        if not self.night.timed:
            return None
        worst = self.inquiry.worst
        excerpt = LogExcerpt(self.night, self.cost, self.relay, worst.penalties if worst else ())
        return closest_replay(Rebuilding(excerpt, self.inquiry)) if excerpt.jobs else None

    @cached_property
    def remedy(self) -> Remedy | None:
        if not (self.replay and self.replay.faithful and self.replay.played.late_failures):
            return None
        if self.cause == "stranded" and self.night.failed_polls:  # No key keeps a coordinator up.
            return None
        return find_remedy(self.replay, downtime="downtime" in self.inquiry.blame)
