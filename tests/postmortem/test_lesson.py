import pytest

from tests.panels import click, set_value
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
    assert panel._reached == {panel._goals[goal]}
    assert bool(panel.lab.trace.provider().penalties) == (goal == 0)
    panel.close()
