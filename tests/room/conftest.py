import pytest

from tests.room.hosting import room_in_a_thread


@pytest.fixture
def room(tmp_path):
    with room_in_a_thread(tmp_path) as hosted:
        yield hosted


@pytest.fixture
def slow_room(tmp_path):
    """Its round outlasts any test."""
    with room_in_a_thread(tmp_path, pace=3600) as hosted:
        yield hosted
