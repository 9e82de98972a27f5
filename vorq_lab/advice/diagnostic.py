"""What a rule finds."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

from vorq_lab.advice.edits import Edit
from vorq_lab.daemon.config import Config
from vorq_lab.files import Json
from vorq_lab.report.document import Note, SourceLine

# fmt: off
WarningCode = Literal[
    "misspelt", "misplaced", "repeated-key", "listed-twice", "health-path", "poll-interval",
    "margin", "backoff", "attempts", "no-timeout", "batch-retries", "short-timeout",
    "late-timeout", "slow-reads", "longer-than-sla", "holding", "budget", "fails-fast", "headroom",
    "too-many", "quota", "pool", "stalled", "penalties", "collapse",
]
# True of the config and worth knowing, but no fault in it. They do not fail `--strict`.
NoteCode = Literal[
    "restart-forgets", "polled-hang", "long-jobs", "larger-request", "unfilled", "full-relay",
    "failures", "lost-grant",
]
# fmt: on
WARNING_CODES = get_args(WarningCode)
CODES = (*WARNING_CODES, *get_args(NoteCode))


@dataclass(frozen=True)
class Diagnostic:
    code: WarningCode | NoteCode
    problem: str
    cost: str
    cure: str = ""  # What to do, if no edit is found that mends it.
    model: str | None = None
    key: str = ""  # The one that it points at, named as in an edit.
    # Configs that may mend it, with the best first.
    proposals: Callable[[], Iterable[Config]] | None = field(default=None, repr=False)
    caveat: str = ""  # Follows the edits.
    size: float = 0  # Of two with one subject, the larger is the worse.
    edits: tuple[Edit, ...] = ()
    line: SourceLine | None = None

    def __str__(self) -> str:
        return f"[{self.code}] {self.problem} {self.cost} {self.cure}".rstrip()

    @property
    def warns(self) -> bool:
        return self.code in WARNING_CODES

    @property
    def subject(self) -> tuple[str, str | None]:
        return self.code, self.model

    def note(self) -> Note:
        said = "\n".join(filter(None, (self.cost, self.cure)))
        return Note("warn" if self.warns else "info", self.problem, said, self.code, self.line)

    def to_json(self) -> Json:
        return {
            "code": self.code,
            "severity": "warning" if self.warns else "note",
            "model": self.model,
            "line": self.line and self.line.number,
            "problem": self.problem,
            "cost": self.cost,
            "cure": self.cure,
            "edits": [asdict(edit) for edit in self.edits],
        }
