import pytest

from harness.hosting import room_in_a_thread


@pytest.fixture(autouse=True)
def be_user(tmp_path, monkeypatch):
    """Switch between users, each with a state folder of their own."""

    def switch(user):
        folder = tmp_path / "homes" / user
        folder.mkdir(parents=True, exist_ok=True)
        monkeypatch.setattr("vorq_lab.room.tokens.user_state_path", lambda *_, **__: folder)

    switch("first")
    return switch


@pytest.fixture
def room(tmp_path):
    with room_in_a_thread(tmp_path) as hosted:
        yield hosted


@pytest.fixture
def slow_room(tmp_path):
    """Its round outlasts any test."""
    with room_in_a_thread(tmp_path, pace=3600) as hosted:
        yield hosted
