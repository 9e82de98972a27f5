"""Works a widget from Python, with the requests that its script would send."""

import html
import json


def request(shown, do, **more):
    shown._widget._handle_custom_msg({"do": do, **more}, [])
    if hasattr(shown, "advance"):
        shown.advance("0s")


def set_value(shown, label, value):
    request(shown, "set", label=label, value=value)


def click(shown, label):
    request(shown, "set", label=label)


def state(shown):
    return shown._widget.state


def control(shown, label):
    return next(each for each in state(shown)["controls"] if each["label"] == label)


def drawn(shown):
    return html.unescape(json.dumps(state(shown), ensure_ascii=False))
