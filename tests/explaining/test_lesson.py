import pytest

from tests.panels import click, set_value, state
from vorq_lab.course import lesson12


@pytest.mark.parametrize(
    ("settings", "goal"), [({}, 0), ({"down for": 300}, 1), ({"stop timeout": 1800}, 2)]
)
def test_each_kind_of_deploy_reaches_its_own_goal(settings, goal):
    panel = lesson12.panel()
    for label, value in settings.items():
        set_value(panel, label, value)
    panel.advance("10m")
    click(panel, "Deploy")
    panel.advance("90m")
    assert [each["reached"] for each in state(panel)["goals"]] == [i == goal for i in range(3)]
    assert bool(panel.lab.trace.provider().penalties) == (goal == 0)
    panel.close()
