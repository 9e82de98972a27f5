"""Works a panel's widgets from Python."""

import html


def widgets_in(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from widgets_in(child)


def find(panel, label):
    return next(
        widget
        for widget in widgets_in(panel._widget)
        if label in (getattr(widget, "description", ""), getattr(widget, "placeholder", ""))
    )


def set_value(panel, label, value):
    find(panel, label).value = value
    panel.advance("0s")


def click(panel, label):
    find(panel, label).click()
    panel.advance("0s")


def drawn(panel):
    return html.unescape("".join(part for part in panel._screen.parts if isinstance(part, str)))
