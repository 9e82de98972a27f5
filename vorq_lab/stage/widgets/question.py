"""A question that the reader answers with a click or a number, and then sees judged."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from vorq_lab.files import Json
from vorq_lab.stage.widgets.base import Widget, script


@dataclass(frozen=True)
class Asking:
    heading: str
    question: str = ""
    choices: Sequence[str] = ()  # With none, the answer is typed.
    given: str | None = None
    answer: str | None = None
    reply: str = ""  # HTML.
    onward: str = ""  # The label of the button that goes on, if there is one.
    done: int = 0
    total: int = 0  # Of a series of questions.


class Question(Widget):
    _esm = script("question.js")

    def __init__(
        self, on_answer: Callable[[str], object], on_onward: Callable[[], object] = lambda: None
    ) -> None:
        def receive(request: Json) -> None:
            if request["do"] == "resume":
                for change in request["changes"]:
                    receive(change)
            # A second click may be on its way before the browser has drawn the first one's result.
            elif request["do"] == "answer" and self.state["given"] is None:
                on_answer(str(request["value"]))
            elif request["do"] == "onward" and self.state["onward"] == request["value"]:
                on_onward()

        super().__init__(receive)

    def ask(self, asking: Asking) -> None:
        self.state = asdict(asking)
