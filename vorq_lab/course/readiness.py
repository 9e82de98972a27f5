"""The readiness check, one situation at a time, and its one-page result."""

from dataclasses import replace
from random import Random, random

from vorq_lab.progress import store
from vorq_lab.progress.readiness import PASS_MARK, Mark, Marks, judge, situations
from vorq_lab.progress.record import MAX_SEED, SITUATIONS, Readiness, Record
from vorq_lab.report.markup import render
from vorq_lab.report.page import card
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.question import Asking, Question

LONGEST_ANSWER = 40


class ReadinessCheck(ShownAsWidget):
    def __init__(self) -> None:
        self.widget = Question(self._answer, self._go_on)
        self._seeds = Random(random())  # A web page seeds `random`, so that a reload asks the same.
        self._begin()

    def __repr__(self) -> str:
        return f"The readiness check: {SITUATIONS} situations, with new numbers each time."

    def _begin(self) -> None:
        self._seed = self._seeds.randint(0, MAX_SEED)
        self._answers: list[str] = []
        self._ask()

    def _ask(self) -> None:
        done = len(self._answers)
        self._situation = situation = situations(self._seed)[done]
        heading = f"Situation {done + 1} of {SITUATIONS}"
        self._asking = Asking(
            heading, situation.question, situation.choices, done=done, total=SITUATIONS
        )
        self.widget.ask(self._asking)

    def _answer(self, typed: str) -> None:
        given = "".join(filter(str.isprintable, typed))[:LONGEST_ANSWER]
        answer, why = self._situation.answer, self._situation.why
        if not (self._situation.choices or (given.isascii() and given.isdecimal())):
            self.widget.ask(replace(self._asking, reply=card("warn", "Type a whole number.")))
            return
        self._answers.append(given)
        if Mark(self._situation, given).right:
            reply = card("good", f"Yes: {answer}.", why)
        else:
            reply = card("warn", f"You said {given}. The answer: {answer}.", why)
        done = len(self._answers)
        onward = "Next" if done < SITUATIONS else "See my result"
        self.widget.ask(
            replace(self._asking, given=given, answer=answer, reply=reply, onward=onward, done=done)
        )

    def _go_on(self) -> None:
        if len(self._answers) < SITUATIONS:
            self._ask()
        elif self.widget.state["question"]:
            self._conclude(Readiness(seed=self._seed, answers=tuple(self._answers)))
        else:
            self._begin()

    def _conclude(self, readiness: Readiness) -> None:
        result = judge(readiness)
        page = score_card(result) + render("readiness", result.marks, result.revisit)
        store.note(lambda kept: kept.merged(Record(readiness=readiness)))
        page += card("warn", "", news) if (news := store.news()) else ""
        self.widget.ask(Asking("Your result", given="", reply=page, onward="Take it again"))


def score_card(result: Marks) -> str:
    said = f"{result.score} of {SITUATIONS} answers are right, and it takes {PASS_MARK}."
    return card("good", "Ready.", said) if result.ready else card("warn", "Not yet.", said)


def check() -> ReadinessCheck:
    return ReadinessCheck()
