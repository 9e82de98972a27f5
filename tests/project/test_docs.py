"""The docs' links lead somewhere, and their examples run."""

import re
import subprocess

import pytest

from harness.tools import ROOT, VORQ_LAB, vorq_lab
from vorq_lab import simulate
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.scenario.file import parse_scenario

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(name, language):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    links = re.findall(r"\](?:\(|: )([\w./-]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "example",
    blocks("api.md", "python") + blocks("lessons.md", "python"),
    ids=lambda code: code[21:35],
)
def test_an_api_example_runs(example, capsys):
    exec(example, {})
    assert capsys.readouterr().out


def test_the_example_scenario_plays():
    (text,) = blocks("scenarios.md", "yaml")
    scenario = parse_scenario(text, source="example", folder=NOTEBOOKS / "examples")
    assert simulate(scenario).summary()["providers"]["you"]["settled"] > 500


def test_every_command_in_the_help_loads_by_itself():
    commands = re.findall(r"^│ ([a-z][a-z-]+)  ", vorq_lab("--help").stdout, re.MULTILINE)
    assert {"init", "doctor", "run", "forecast", "measure", "explain", "site"} < {*commands}
    for command in commands:
        assert f"Usage: vorq-lab {command} " in vorq_lab(command, "--help").stdout


def test_the_help_groups_the_commands():
    groups = re.findall(r"^╭─ ([A-Z][a-z ]+) ─", vorq_lab("--help").stdout, re.MULTILINE)
    assert groups == ["Options", "Your config", "The course", "Workshops"]


def test_a_closed_pipe_ends_a_command_quietly():
    command = [*VORQ_LAB, "check", NOTEBOOKS / "examples/vorqd.yaml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
