"""What an exercise's check says."""

from dataclasses import dataclass

from vorq_lab.report.page import Shown, Tone, card

_TITLES: dict[Tone, str] = {"info": "Not yet.", "warn": "Not quite.", "good": "Solved."}


@dataclass(frozen=True, repr=False)
class Verdict(Shown):
    _tone: Tone
    _why: str
    _hint: str = ""  # Folded, so that the reader chooses when to see it.

    @property
    def passed(self) -> bool:
        return self._tone == "good"

    @property
    def tried(self) -> bool:
        return self._tone != "info"

    def after(self, mishap: str) -> "Verdict":
        """Return it as the verdict on a try in which this went wrong."""
        return Verdict("good" if self.passed else "warn", f"{mishap} {self._why}", self._hint)

    def and_then(self, news: str) -> "Verdict":
        return Verdict(self._tone, f"{self._why} {news}".rstrip(), self._hint)

    def __repr__(self) -> str:
        return f"{_TITLES[self._tone]} {self._why}"

    def html(self) -> str:
        return card(self._tone, _TITLES[self._tone], self._why, self._hint)


def not_yet(why: str, hint: str = "") -> Verdict:
    """The exercise is as it was handed out, so this counts as no try."""
    return Verdict("info", why, hint)


def not_quite(why: str, hint: str = "") -> Verdict:
    return Verdict("warn", why, hint)


def unsolved(why: str, hint: str, *, untouched: bool) -> Verdict:
    return (not_yet if untouched else not_quite)(why, hint)


def solved(why: str) -> Verdict:
    return Verdict("good", why)


CURATIONS_DOING = not_quite(
    "You used curation's powers, which a provider does not have.",
    "Leave out the calls on `practice.curation`, and try again.",
)
