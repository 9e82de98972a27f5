"""Objects that a notebook shows as a widget, and anything else as their stable `repr`."""

from typing import Any


def bundle(widget: Any, text: str) -> dict[str, Any]:
    return {**widget._repr_mimebundle_(), "text/plain": text}


class ShownAsWidget:
    _widget: Any

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return bundle(self._widget, repr(self))
