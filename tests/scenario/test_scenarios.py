import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness.tools import vorq_lab
from vorq_lab import InputError, Scenario, load_scenario, make_config, simulate
from vorq_lab.scenario.file import shipped_scenarios

CLEAN = """\
duration: 30m
providers:
  - name: Zoë 東京
    config: vorqd.yaml
demand:
  - {kind: steady, per_hour: 100}
"""
CONFIG = """\
provider: {capacity: 4}
models: [{model: example/chat, slas: {1h: {}}, backend: {concurrency: 4}}]
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 35))


@pytest.fixture
def write(tmp_path):
    (tmp_path / "vorqd.yaml").write_text(CONFIG)

    def write(text, encoding="utf-8"):
        (tmp_path / "día.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "día.yaml"

    return write


def test_a_file_from_windows_reads_as_a_clean_one(write):
    clean = load_scenario(write(CLEAN))
    assert (
        load_scenario(write(CLEAN.replace("\n", "\r\n").replace("steady", "Steady"), "utf-8-sig"))
        == clean
    )
    assert clean.providers[0].name == "Zoë 東京" and clean.duration == 1800


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("duration", "duraton", "duraton is not a key. .* Did you mean 'duration'"),
        ("30m", "30", "duration must be a duration with its unit"),
        ("    config", "\tconfig", "line 4.*found a tab"),
        ("30m", "91d", "duration must be between 0s and the limit of 90 days"),
        ("30m", "30m\nduration: 1h", "line 2.*a key is repeated"),
        ("30m", "30m\nversion: 2", "needs a newer VORQ Lab"),
        ("    config", "    reputation: 5000\n    config", r"providers\[0\].reputation .* 1000"),
        ("vorqd.yaml", "gone.yaml", r"providers\[0\].config: .*gone.yaml: cannot be read"),
        ("vorqd.yaml", "", r"providers\[0\].config must be a mapping"),
        ("steady", "stedy", r"demand\[0\] needs a kind.*Did you mean 'steady'"),
        ("100", "many", r"demand\[0\].per_hour must be a number"),
        ("100", "100, designated: Zoe", r"demand\[0\].designated names 'Zoe'"),
        ("100", "100, model: example/cat", "Did you mean 'example/chat'"),
        ("demand:", "  - {}\n" * 200 + "demand:", "limit of 200"),
        ("demand:", BOMB + "demand:", "aliases expanded"),
        ("30m", "[" * 100 + "]" * 100, "nests deeper"),
        ("30m", "30m #" + "x" * 1_000_000, "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_gets_one_message_that_names_the_file(write, old, new, says):
    with pytest.raises(InputError, match=f"día.yaml: .*{says}"):
        load_scenario(write(CLEAN.replace(old, new)))


def test_a_scenario_built_in_python_gets_the_same_messages():
    with pytest.raises(InputError, match="Did you mean 'ceiling'"):
        Scenario(providers=[{"config": make_config(capacity=1), "celing": 3}])
    with pytest.raises(InputError, match="seed must be a whole number"):
        load_scenario("ramp").replace(seed="x")


@pytest.mark.parametrize(("engine", "rate"), [("chain", 300_000), ("twin", 1_000_000)])
def test_too_many_orders_are_refused_before_the_run(write, engine, rate):
    path = write(CLEAN.replace("100", str(rate)).replace("30m", "2h"))
    result = vorq_lab("run", path, "--engine", engine)
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 1
    assert "día.yaml" in result.stderr and "past the limit" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_shipped_scenario_gives_the_same_events_on_both_engines(name):
    scenario = load_scenario(name)
    assert simulate(scenario, "chain").to_json() == simulate(scenario, "twin").to_json()


@pytest.mark.slow
def test_json_follows_the_seed_and_holds_no_hash():
    first, again, other = (
        vorq_lab("run", "ramp", "--json", *more).stdout
        for more in ([], ["--engine", "twin"], ["--engine", "twin", "--seed", 2])
    )
    assert first == again != other and "0x" not in first
    assert json.loads(first).keys() == {"summary", "events"}


def test_the_summary_fits_a_terminal_and_the_report_keeps_names_as_text(write, tmp_path):
    path = write(CLEAN.replace("Zoë 東京", "'[b]<img src=x>'"))
    result = vorq_lab("run", path, "--engine", "twin", "--html", tmp_path / "report.html")
    assert "[b]<img src=x>" in result.stdout and "reputation" in result.stdout
    assert "<img src=x>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_twin_needs_no_web3_and_no_widget():
    script = (
        "import sys, vorq_lab as v; v.simulate(v.load_scenario('ramp'));"
        "print(*sys.modules.keys() & {'web3', 'plotly', 'ipywidgets'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_a_file_saved_in_format_1_opens_whole():
    saved = load_scenario(Path(__file__).with_name("scenario_format_1.yaml"))
    assert (saved.duration, len(saved.demand), len(saved.incidents)) == (3 * 3600, 2, 3)
    assert simulate(saved).provider().outcomes["reclaimed"] == 4
