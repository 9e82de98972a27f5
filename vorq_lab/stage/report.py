"""What every report shares."""

from typing import Any

from vorq_lab.report.document import Document


class Report(Document):
    """A document that a notebook shows with its figures."""

    watch = "Watch the worst run"  # On the button that calls `replay`, if there is one.

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from vorq_lab.stage.widgets.viewer import (
            view,  # Imported late: a terminal needs no widgets.
        )

        return view(self.drawn(), getattr(self, "replay", None), repr(self), self.watch)
