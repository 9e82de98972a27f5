"""Four recorded nights of the real vorqd. The counts are the chain's."""

import gzip
import json
import re
import stat
from pathlib import Path

import pytest

from harness.tools import vorq_lab
from tests.panels import drawn
from vorq_lab import LabError, explain, load_config, load_scenario, simulate
from vorq_lab.files import Upload

pytestmark = pytest.mark.slow

RECORDINGS = Path(__file__).with_name("recordings")
KEYS = ("cause", "settled", "free_failures", "late_failures", "lowest_reputation")
TRUTH = {
    "hang": ("hang", 94, 0, 13, 480),
    "outage": ("outage", 88, 0, 14, 440),
    "downtime": ("downtime", 89, 0, 8, 680),
    "harmless": ("none", 97, 48, 0, 900),
}


def text_of(name):
    return gzip.decompress((RECORDINGS / name / "vorqd.log.gz").read_bytes()).decode()


def explained(name, text=None, **keys):
    log = Upload("vorqd.log", (text or text_of(name)).encode())
    return explain(
        RECORDINGS / name / "vorqd.yaml", log, **{"reputation": 900, "ceiling": 8} | keys
    )


def pages(name):
    return [RECORDINGS / name / page for page in ("before.txt", "after.txt")]


def figures(report):
    return tuple(report[key] for key in KEYS)


@pytest.mark.parametrize("name", TRUTH)
def test_the_cause_the_cost_and_the_remedy(name):
    report = explained(name, metrics=pages(name)).to_json()
    assert figures(report) == TRUTH[name]
    assert report["decided"] and not report["doubts"] and report["replay"]["faithful"]
    assert report["reclaimed_while_down"] == 8 * (name == "downtime") == 8 * report["restarts"]
    lines = text_of(name).splitlines()
    assert all(each["text"].rstrip(": …") in lines[each["line"] - 1] for each in report["evidence"])
    if name != "harmless":
        assert len(report["evidence"]) >= 3 and report["remedy"]["played"]["late_failures"] == 0


@pytest.mark.parametrize("name", TRUTH)
def test_a_bare_log_gives_the_same_and_says_that_times_are_missing(name):
    lines = text_of(name).splitlines()
    bare = [json.loads(x)["log"].strip() if x[0] == "{" else x[x.index("{") :] for x in lines]
    report = explained(name, "\n".join(bare))
    assert figures(report.to_json()) == TRUTH[name]
    assert "Times are missing" in repr(report) and not re.search(r"\d:\d\d", repr(report))
    with pytest.raises(LabError, match="no times"):
        report.replay()


def test_the_grants_give_a_reputation_that_was_not_stated():
    report = explained("hang", reputation=None, ceiling=None).to_json()
    assert figures(report) == TRUTH["hang"] and not report["doubts"]


def test_a_wrong_standing_is_noticed():
    assert "do not fit" in repr(explained("hang", reputation=600))


def test_pages_of_another_night_are_noticed():
    assert "more than the log has" in repr(explained("hang", metrics=pages("harmless")))
    assert "pages show a restart" in repr(explained("hang", metrics=pages("downtime")))


def test_an_outage_is_not_replayed_as_errors_all_night():
    night = explained("outage").scenario
    assert [incident.kind for incident in night.incidents] == ["outage"]
    assert night.providers[0].backend_for("example/chat").error_rate == 0


def test_the_night_plays_beside_its_remedy():
    report = explained("outage")
    stages, late = report.replay(), report.to_json()["replay"]["played"]["late_failures"]
    for panel in stages.panels:
        panel.advance("90m")
    night, mended = (panel.lab.trace for panel in stages.panels)
    assert night.engine == "twin" and "retries" in drawn(stages.panels[1])
    assert (
        (len(night.provider().penalties), len(mended.provider().penalties)) == (late, 0) != (0, 0)
    )
    stages.close()


def command(name, *more):
    folder = RECORDINGS / name
    given = (folder / "vorqd.yaml", "--log", folder / "vorqd.log.gz", "--metrics", *pages(name))
    return vorq_lab("explain", *given, "--reputation", 900, "--ceiling", 8, *more)


def test_the_command_saves_the_config_and_the_night(tmp_path):
    config, night, page = (tmp_path / name for name in ("new.yaml", "night.yaml", "night.html"))
    done = command("outage", "--json", "--write", config, "--scenario", night, "--html", page)
    report = json.loads(done.stdout)
    assert done.returncode == 0 and figures(report) == TRUTH["outage"]
    (change,) = report["remedy"]["changes"]
    assert getattr(load_config(config).models[0].limits, change["key"]) == change["new"]
    assert "box_key: fake" in config.read_text() and stat.S_IMODE(config.stat().st_mode) == 0o600
    assert "box_key" not in night.read_text() and "cause was an outage" in page.read_text()
    penalties = simulate(load_scenario(night)).provider().penalties
    assert len(penalties) == report["replay"]["played"]["late_failures"]


def test_no_config_is_written_where_none_would_have_helped(tmp_path):
    done = command("downtime", "--write", tmp_path / "new.yaml")
    assert "SIGTERM" in done.stdout and "was not written" in done.stderr
    assert not any(tmp_path.iterdir())


def test_an_output_is_checked_before_any_work(tmp_path):
    log = tmp_path / "vorqd.log"
    log.write_text(text_of("hang"))
    done = vorq_lab("explain", RECORDINGS / "hang/vorqd.yaml", "--log", log, "--scenario", log)
    assert done.returncode and not done.stdout and "is an input" in done.stderr
    assert log.read_text() == text_of("hang")
