"""The reader's sharing page, against a room."""

import pytest

from tests.panels import click, drawn, request, set_value
from vorq_lab.course import lesson1, sharing

pytestmark = pytest.mark.slow


def test_a_guess_reaches_the_host_only_when_the_reader_sends_it(room):
    request(lesson1.predict(), "answer", value="4")
    page = sharing.share()
    for label, text in (("your name", "row 3"), ("room address", room.url), ("room code", "no")):
        set_value(page, label, text)
    click(page, "Send to the room")
    assert (
        "Sent." not in drawn(page) and "row 3" not in room.ask("GET", "host/roster", room.host).text
    )
    set_value(page, "room code", room.code)
    click(page, "Send to the room")
    assert "Sent." in drawn(page)
    assert "How many jobs can you hold" in room.ask("GET", "host/roster", room.host).text
