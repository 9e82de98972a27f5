"""Small things to try, which tick themselves off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from vorq_lab.files import Json
from vorq_lab.stage.widgets.controls import S


@dataclass(frozen=True)
class Goal(Generic[S]):
    """Something to try. It is ticked off once `reached` is true, and stays so."""

    text: str
    reached: Callable[[S], object]


class Checklist(Generic[S]):
    def __init__(self, goals: Sequence[Goal[S]]) -> None:
        self._reached = dict.fromkeys(goals, False)

    def restore(self, earlier: Sequence[Json]) -> None:
        """Tick off again what `ticked` once said was reached."""
        texts = {goal["text"] for goal in earlier if goal["reached"]}
        self._reached |= {goal: True for goal in self._reached if goal.text in texts}

    def ticked(self, subject: S) -> list[Json]:
        """Tick off what `subject` has reached by now, and describe every goal."""
        for goal, reached in self._reached.items():
            self._reached[goal] = reached or bool(goal.reached(subject))
        return [{"text": goal.text, "reached": reached} for goal, reached in self._reached.items()]
