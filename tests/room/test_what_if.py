from vorq_lab import Scenario, make_config, simulate
from vorq_lab.advice.what_if import Change, changes_for, what_if, with_change


def flat(config):
    limits = config.models[0].limits.to_mapping()
    return {"capacity": config.stated_capacity} | limits.pop("rate_limit", {}) | limits


def two_providers(config):
    rival = {"name": "rival", "config": make_config(concurrency=4)}
    demand = [{"kind": "steady", "per_hour": 400}]
    return Scenario(duration="1h", providers=[{"config": config}, rival], demand=demand)


def settled(trace):
    return trace.provider("you").outcomes["settled"]


def test_each_change_touches_one_key_of_one_provider():
    before = two_providers(make_config(concurrency=2, rate_limit={"1m": 3}, retries=4))
    changes = changes_for(before.providers[0])
    assert {c.key for c in changes} >= {"capacity", "concurrency", "rate_limit", "retries"}
    for change in changes:
        after = with_change(before, "you", change)
        old, new = (flat(scenario.providers[0].config) for scenario in (before, after))
        differing = {key for key in old | new if old.get(key) != new.get(key)}
        assert differing == {change.window or change.key}
        assert after.replace(providers=[before.providers[0], after.providers[1]]) == before


def test_the_best_change_comes_first_with_what_it_really_gives():
    scenario = two_providers(make_config(capacity=20, concurrency=1))
    best, *others = what_if(scenario, "you", settled, score=float)
    assert best.change == Change("concurrency", 1, 4, "example/chat")
    assert best.result == settled(simulate(two_providers(make_config(capacity=20, concurrency=4))))
    assert others and all(best.result > 2 * trial.result for trial in others)
