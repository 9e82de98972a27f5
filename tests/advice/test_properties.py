"""What holds of all advice, on random configs of every kind of backend."""

import pytest

from tests.sizing.configs import KINDS, random_case
from vorq_lab import check, compare, forecast, parse_config, size
from vorq_lab.advice.edits import edited
from vorq_lab.advice.findings import findings, warnings_of
from vorq_lab.advice.moves import Move, moves, whole_plans
from vorq_lab.advice.ranking import Score, Trial, ranked
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import ForecastOptions
from vorq_lab.inputs.reading import read_inputs

pytestmark = pytest.mark.slow

every_kind = pytest.mark.parametrize("kind", KINDS)


def read(text, options):
    inputs = read_inputs(ConfigFile.of(text), ForecastOptions, options)
    return inputs.file.config, inputs.conditions


def keeps_every_window(old, new):
    """A window is kept by one that is at least as long, and allows no more."""
    return all(
        any(longer >= length and n <= count for longer, n in now.limits.windows.items())
        for now, was in zip(new.models, old.models, strict=True)
        for length, count in was.limits.windows.items()
    )


def subjects(config, conditions):
    return {warning.subject for warning in warnings_of(config, conditions)}


@every_kind
@pytest.mark.parametrize("timed", [True, False])
def test_a_cure_removes_its_finding_and_brings_no_warning(kind, timed):
    cured = 0
    for seed in range(20):
        text, options = random_case(seed, kind)
        config, conditions = read(text, options if timed else {})
        for finding in findings(config, conditions):
            assert finding.edits or finding.cure, (seed, finding.code)
            if finding.edits:
                mended = edited(config, finding.edits)
                assert subjects(mended, conditions) <= subjects(config, conditions) - {
                    finding.subject
                }, (seed, finding.code)
                cured += 1
    assert cured >= 10


@every_kind
def test_no_two_cures_pull_a_key_different_ways(kind):
    for seed in range(20):
        ways = {}
        for finding in findings(*read(*random_case(seed, kind))):
            for edit in finding.edits if finding.warns else ():
                way = ways.setdefault((edit.model, edit.name), edit.raises)
                assert way == edit.raises or edit.old is None, (seed, edit)


@every_kind
def test_no_candidate_raises_or_removes_a_window(kind):
    for seed in range(8):
        text, options = random_case(seed, kind)
        config, conditions = read(text, options | {"burst": 50 * (seed % 2)})
        candidates = [move.config for move in moves(config, conditions)]
        candidates += [plan.config(config, conditions) for plan in whole_plans(conditions)]
        assert len(candidates) > 10
        assert all(keeps_every_window(config, each) for each in candidates if each), seed


@every_kind
@pytest.mark.parametrize("seed", [0, 2])
def test_the_advice_of_size_is_no_riskier_and_hides_no_warning(seed, kind, tmp_path):
    text, options = random_case(seed, kind)
    options["seeds"] = 5
    report = size(text, risk="30%", **options)
    if not report.met:
        assert "No config that was tried meets the target" in report.to_text()
        return
    report.write(advised := tmp_path / "advised.yaml")
    assert not compare(text, advised, **options).riskier
    assert keeps_every_window(parse_config(text), parse_config(advised.read_text()))
    for warning in check(advised, **options).warnings:
        assert warning.split()[0] in report.to_text()


@every_kind
def test_penalties_on_a_normal_day_get_a_warning(kind):
    costly = 0
    for seed in range(6):
        text, options = random_case(seed, kind)
        options |= {"seeds": 2, "restarts_per_day": 24 * (seed % 2)}
        if forecast(text, **options).to_json()["days"]["normal"]["late_failures"]["high"]:
            assert check(text, **options).warnings, seed
            costly += 1
    assert costly


@pytest.mark.parametrize(("work", "chosen"), [(80, "clean"), (70, "costly")])
def test_doing_little_work_is_no_way_to_avoid_penalties(work, chosen):
    scores = [Score(0, 100, 3, "costly"), Score(0, work, 0, "clean")]
    trials = [Trial(Move((), None), score, warnings=0) for score in scores]
    assert ranked(trials)[0].score.result == chosen
