"""The readiness check: eight situations drawn from a seed, and judged by playing them."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

from vorq_lab.progress.record import Readiness
from vorq_lab.progress.situations import DRAWS, Situation

PASS_MARK = 7


@dataclass(frozen=True)
class Mark:
    situation: Situation
    given: str

    @property
    def right(self) -> bool:
        given = self.given.strip().lower()
        return (given.lstrip("0") or given[:1]) == self.situation.answer.lower()


@dataclass(frozen=True)
class Marks:
    marks: tuple[Mark, ...]

    @property
    def score(self) -> int:
        return sum(mark.right for mark in self.marks)

    @property
    def ready(self) -> bool:
        return self.score >= PASS_MARK

    @property
    def revisit(self) -> list[int]:
        """The lessons behind the wrong answers."""
        return sorted({mark.situation.lesson for mark in self.marks if not mark.right})


@lru_cache(maxsize=256)
def situations(seed: int) -> tuple[Situation, ...]:
    """Return a seed's situations. Saved records rely on a seed always giving the same ones."""
    return tuple(draw(Random(f"{seed}/{i}")) for i, draw in enumerate(DRAWS))


def judge(readiness: Readiness) -> Marks:
    return Marks(tuple(map(Mark, situations(readiness.seed), readiness.answers)))
