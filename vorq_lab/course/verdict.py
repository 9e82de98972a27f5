"""What an exercise's check says."""

from dataclasses import dataclass

from vorq_lab.views.page import Shown, Tone, card

_TITLES: dict[Tone, str] = {"info": "Not yet.", "warn": "Not quite.", "good": "Solved."}


@dataclass(frozen=True, repr=False)
class Verdict(Shown):
    _tone: Tone
    _why: str

    @property
    def passed(self) -> bool:
        return self._tone == "good"

    def __repr__(self) -> str:
        return f"{_TITLES[self._tone]} {self._why}"

    def _html(self) -> str:
        return card(self._tone, _TITLES[self._tone], self._why)


def not_yet(why: str) -> Verdict:
    return Verdict("info", why)


def not_quite(why: str) -> Verdict:
    return Verdict("warn", why)


def solved(why: str) -> Verdict:
    return Verdict("good", why)
