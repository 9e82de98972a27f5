"""The lab's daemon and loader against what the real vorqd did."""

import pytest

from harness.daemon_runs import observed, scenario_of
from vorq_lab.daemon.loader import ConfigError, parse_config
from vorq_lab.sim.simulation import simulate


@pytest.mark.parametrize("engine", ["twin", "chain"])
def test_daemon_run(daemon_run, engine):
    seen = observed(daemon_run, simulate(scenario_of(daemon_run), engine))
    for part, expected in daemon_run["expect"].items():
        assert seen[part] == expected, part


def test_config_verdict(config_case):
    try:
        config = parse_config(config_case["yaml"], env=config_case.get("env", {}))
    except ConfigError as error:
        verdict = {"refused": error.path.rpartition(".")[2]}
    else:
        may_hold = {model: entry.may_hold for model, entry in config.entries.items()}
        verdict = {"capacity": config.capacity, "may_hold": may_hold}
    assert verdict == config_case["expect"]
