"""What a rule finds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

from vorq_lab.advice.edits import Edit
from vorq_lab.daemon.config import Config
from vorq_lab.files import Json
from vorq_lab.report.document import Note

# fmt: off
WarningCode = Literal[
    "misspelt", "misplaced", "repeated-key", "listed-twice", "health-path", "poll-interval",
    "margin", "backoff", "attempts", "no-timeout", "batch-retries", "short-timeout",
    "late-timeout", "slow-reads", "longer-than-sla", "holding", "budget", "fails-fast", "headroom",
    "too-many", "quota", "pool", "stalled", "penalties",
]
# True of the config and worth knowing, but no fault in it. They do not fail `--strict`.
NoteCode = Literal[
    "restart-forgets", "polled-hang", "long-jobs", "larger-request", "failures", "lost-grant",
]
# fmt: on
CODES = (*get_args(WarningCode), *get_args(NoteCode))


@dataclass(frozen=True)
class Finding:
    """A rule proposes `mended` configs. `findings` tests them, and words the best as the cure."""

    code: WarningCode | NoteCode
    problem: str
    cost: str
    cure: str = ""  # What to do, if no edit is found that mends it.
    model: str | None = None
    mended: Sequence[Config] = field(default=(), repr=False)
    caveat: str = ""  # Follows the edits.
    size: float = 0  # Of two findings with one code and model, the larger is the worse.
    edits: tuple[Edit, ...] = ()

    def __str__(self) -> str:
        return f"[{self.code}] {self.problem} {self.cost} {self.cure}"

    @property
    def warns(self) -> bool:
        return self.code in get_args(WarningCode)

    @property
    def subject(self) -> tuple[str, str | None]:
        return self.code, self.model

    def note(self) -> Note:
        said = f"{self.cost} {self.cure} [{self.code}]"
        return Note("warn" if self.warns else "info", self.problem, said)

    def to_json(self) -> Json:
        return {
            "code": self.code,
            "severity": "warning" if self.warns else "note",
            "model": self.model,
            "problem": self.problem,
            "cost": self.cost,
            "cure": self.cure,
            "edits": [asdict(edit) for edit in self.edits],
        }
