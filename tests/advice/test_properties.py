"""What holds of all advice, on random configs of every kind of backend."""

import pytest

from tests.sizing.configs import KINDS, random_case
from vorq_lab import check, compare, forecast, parse_config, size
from vorq_lab.advice.cures import holds_no_more, warnings_of
from vorq_lab.advice.edits import edited
from vorq_lab.advice.moves import kinds_of_step, small_moves
from vorq_lab.advice.plans import overloading_plans, usual_plans
from vorq_lab.advice.review import Review
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import ForecastOptions
from vorq_lab.inputs.reading import read_inputs

pytestmark = pytest.mark.slow

every_kind = pytest.mark.parametrize("kind", KINDS)


def read(text, options):
    return read_inputs(ConfigFile.of(text), ForecastOptions, options)


def keeps_every_window(old, new):
    """A window is kept by one that is at least as long, and allows no more."""
    return all(
        any(longer >= length and n <= count for longer, n in now.limits.windows.items())
        for now, was in zip(new.models, old.models, strict=True)
        for length, count in was.limits.windows.items()
    )


def subjects(deployment):
    return {warning.subject for warning in warnings_of(deployment)}


@every_kind
@pytest.mark.parametrize("timed", [True, False])
def test_the_cures_agree_and_together_remove_their_warnings_and_bring_none(kind, timed):
    cured = 0
    for seed in range(20):
        text, options = random_case(seed, kind)
        inputs = read(text, options if timed else {})
        is_safe = (lambda old, new: True) if timed else holds_no_more
        found = Review(inputs.file, inputs.deployment).prescribe(is_safe).diagnostics
        edits = [edit for each in found for edit in each.edits]
        values = {(edit.model, edit.name, repr(edit.new)) for edit in edits}
        assert len(values) == len({key[:2] for key in values}), seed
        mended = inputs.deployment.with_config(edited(inputs.file.config, edits))
        gone = {each.subject for each in found if each.edits}
        assert subjects(mended) <= subjects(inputs.deployment) - gone, seed
        assert all(each.cure for each in found if each.warns), seed
        assert timed or holds_no_more(inputs.deployment, mended), seed
        cured += len(gone)
    assert cured >= 5


@every_kind
def test_no_candidate_raises_or_removes_a_window(kind):
    for seed in range(6):
        text, options = random_case(seed, kind)
        current = read(text, options | {"burst": 50 * (seed % 2)}).deployment
        plans = [*usual_plans(current), *overloading_plans(current)]
        candidates = [*small_moves(current), *(plan.applied(current) for plan in plans)]
        assert len(candidates) > 10
        ways = kinds_of_step(current, may_overload=True)
        steps = [step for way in ways for step in way(current)]
        assert all(keeps_every_window(current.config, step) for step in steps), seed
        assert all(keeps_every_window(current.config, c.config) for c in candidates if c), seed


@every_kind
def test_the_advice_of_size_is_no_riskier_and_hides_no_warning(kind, tmp_path):
    cases = (random_case(seed, kind) for seed in range(2, 30))
    text, options = next(case for case in cases if '"24h"' not in case[0])  # Such days are long.
    options |= {"seeds": 4, "risk": "40%"}
    report = size(text, **options)
    if not report.met:
        assert "No advice for" in report.to_text()
        return
    report.write(advised := tmp_path / "advised.yaml")
    same = {key: value for key, value in options.items() if key != "risk"}
    assert not compare(text, advised, **same).riskier
    assert keeps_every_window(parse_config(text), parse_config(advised.read_text()))
    for warning in check(advised, **options).warnings:
        assert warning.split()[0] in report.to_text(verbose=True)


def test_penalties_on_a_normal_day_get_a_warning():
    costly = 0
    for seed, kind in enumerate(KINDS):
        text, options = random_case(seed, kind)
        options |= {"seeds": 2, "restarts_per_day": 24 * (seed % 2), "incident_lasts": "1m"}
        if forecast(text, **options).forecast.penalties_on_a_normal_day:
            assert check(text, **options).warnings, seed
            costly += 1
    assert costly
