"""Controls, declared as data. A control keeps no value: it reads and writes its subject's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from vorq_lab.errors import InputError, LabError
from vorq_lab.files import Json, Upload
from vorq_lab.report.page import Shown, card
from vorq_lab.stage.widgets.units import WHOLE, Unit

S = TypeVar("S")  # The subject: in a panel, its run.

MAX_UPLOAD_BYTES = 9_000_000  # Jupyter drops its connection at a message of 10 MiB.


class Control(Generic[S]):
    label: str = ""  # Unique among a widget's controls.
    replay: bool = False  # Whether a change starts the run over.

    def leaves(self, subject: S) -> Iterator["Control[S]"]:
        """Yield the plain controls that this one stands for, as things are now."""
        yield self

    def describe(self, subject: S) -> Json:
        raise NotImplementedError

    def apply(self, subject: S, value: Any) -> object:
        raise NotImplementedError


@dataclass(frozen=True)
class Heading(Control[Any]):
    """Starts a group of controls."""

    text: str
    folded: bool = False

    def describe(self, subject: object) -> Json:
        return {"kind": "heading", "label": self.text, "folded": self.folded}


@dataclass(frozen=True)
class Remark(Control[Any]):
    text: str
    warning: bool = False

    def describe(self, subject: object) -> Json:
        return {"kind": "remark", "label": "", "text": self.text, "warning": self.warning}


@dataclass(frozen=True)
class PageLink(Control[Any]):
    """A web page's own address, with values for its `linked` fields."""

    label: str = field()
    query: Mapping[str, object]

    def describe(self, subject: object) -> Json:
        return {"kind": "link", "label": self.label, "query": dict(self.query)}


@dataclass(frozen=True)
class Slider(Control[S]):
    """It stops at `values`. The box beside it takes any number in their range, or up to `most`."""

    label: str = field()
    values: Sequence[float]
    read: Callable[[S], Any]
    write: Callable[[S, Any], object]
    hint: str = ""
    unit: Unit = WHOLE
    words: Mapping[str, float] = field(default_factory=dict)  # Such as {"unset": 0}.
    most: float = 0
    replay: bool = False

    def describe(self, subject: S) -> Json:
        value = self.read(subject)
        at = next((i for i, stop in enumerate(self.values) if stop >= value), len(self.values) - 1)
        return {
            "kind": "slider",
            "label": self.label,
            "hint": self.hint,
            "replay": self.replay,
            "stops": [self._show(stop) for stop in self.values],
            "at": at,
            "text": self._show(value),
        }

    def apply(self, subject: S, value: Any) -> object:
        return self.write(subject, self._parse(str(value).strip().lower()))

    def _show(self, value: float) -> str:
        words = (word for word, meaning in self.words.items() if meaning == value)
        return next(words, None) or self.unit.show(value)

    def _parse(self, text: str) -> float:
        if text in self.words:
            return self.words[text]
        numbers = [value for value in self.values if value not in self.words.values()]
        least, most = min(numbers), max(*numbers, self.most)
        least = min(least, 1) if self.most else least
        try:
            value = self.unit.parse(text)
            if least <= value <= most or value in self.words.values():
                return value
        except InputError:
            pass
        span = f"from {self.unit.show(least)} to {self.unit.show(most)}"
        others = "".join(f", or “{word}”" for word in self.words)
        raise InputError(f"`{self.label}` takes {self.unit.example}, {span}{others}.")


@dataclass(frozen=True)
class Switch(Control[S]):
    label: str = field()
    read: Callable[[S], bool]
    write: Callable[[S, bool], object]

    def describe(self, subject: S) -> Json:
        return {"kind": "switch", "label": self.label, "on": self.read(subject)}

    def apply(self, subject: S, value: Any) -> object:
        return self.write(subject, bool(value))


@dataclass(frozen=True)
class Button(Control[S]):
    """A `check` is not pressed again after a reload. A `stop` ends what a `work` has begun."""

    label: str = field()
    action: Callable[[S], object]
    hint: str = ""
    enabled: bool = True
    replay: bool = False
    role: Literal["", "primary", "check", "work", "stop"] = ""

    def describe(self, subject: S) -> Json:
        shown = {"label": self.label, "hint": self.hint, "enabled": self.enabled, "role": self.role}
        return shown | {"kind": "button"}

    def apply(self, subject: S, value: Any) -> object:
        return self.action(subject)


@dataclass(frozen=True)
class Text(Control[S]):
    """A line of text, with `options` on offer. If `only` is set, it is a menu of them."""

    label: str = field()
    options: Sequence[str]
    read: Callable[[S], str]
    write: Callable[[S, str], object]
    only: bool = False
    caption: str = ""  # What stands beside a menu, where its heading says the rest of its label.

    def describe(self, subject: S) -> Json:
        shown = {"label": self.label, "options": list(self.options), "text": self.read(subject)}
        return shown | {
            "kind": "menu" if self.only else "text",
            "caption": self.caption or self.label,
        }

    def apply(self, subject: S, value: Any) -> object:
        if self.only and value not in self.options:
            raise InputError(f"“{self.caption or self.label}” has no such choice any more.")
        return self.write(subject, str(value))


@dataclass(frozen=True)
class Field(Control[S]):
    """A labelled line of text, sent when the reader has finished it."""

    label: str = field()
    example: str
    read: Callable[[S], str]
    write: Callable[[S, str], object]
    linked: bool = False  # Whether a page's address may fill it in, as `?label=text`.
    caption: str = ""  # What stands beside it, where its heading says the rest of its label.

    def describe(self, subject: S) -> Json:
        shown = {"label": self.label, "example": self.example, "text": self.read(subject)}
        caption = self.caption or self.label
        return shown | {"kind": "field", "linked": self.linked, "caption": caption}

    def apply(self, subject: S, value: Any) -> object:
        return self.write(subject, str(value).strip())


@dataclass(frozen=True)
class Files(Control[S]):
    """Files, chosen or pasted. They come as messages, so no notebook ever saves their secrets."""

    label: str = field()
    write: Callable[[S, list[Upload]], object]

    def describe(self, subject: S) -> Json:
        return {"kind": "files", "label": self.label, "most": MAX_UPLOAD_BYTES}

    def apply(self, subject: S, value: Any) -> object:
        if not value:  # The page sends none of an upload that is too large.
            raise InputError(
                f"One upload may have {MAX_UPLOAD_BYTES:,} bytes. Give a larger file by its path, "
                "in Python or in a command."
            )
        return self.write(subject, value)


@dataclass(frozen=True)
class Several(Control[S]):
    controls: Sequence[Control[S]]

    def leaves(self, subject: S) -> Iterator[Control[S]]:
        for control in self.controls:
            yield from control.leaves(subject)


@dataclass(frozen=True)
class Varying(Control[S]):
    """The controls that suit the subject as it is now."""

    controls: Callable[[S], Iterable[Control[S]]]

    def leaves(self, subject: S) -> Iterator[Control[S]]:
        return Several(list(self.controls(subject))).leaves(subject)


def reply_to(label: str, result: object) -> Json:
    """Return what is shown under a control: its refusal, its verdict, or its sentence."""
    if isinstance(result, LabError):
        return {"label": label, "html": card("warn", "", str(result))}
    if isinstance(result, str):
        return {"label": label, "html": card("good", "", result)}
    return {"label": label, "html": result.html()} if isinstance(result, Shown) else {}


def describe(controls: Sequence[Control[S]], subject: S) -> list[Json]:
    return [leaf.describe(subject) for leaf in Several(controls).leaves(subject)]


def find(controls: Sequence[Control[S]], subject: S, label: str) -> Control[S]:
    for leaf in Several(controls).leaves(subject):
        if leaf.label == label:
            return leaf
    raise InputError(f"There is no control called “{label}” any more.")
