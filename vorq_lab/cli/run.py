"""`vorq-lab run`: play a scenario."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from vorq_lab.cli.terminal import progress, say, say_table
from vorq_lab.errors import InputError
from vorq_lab.files import check_outputs, write_text
from vorq_lab.network import Engine
from vorq_lab.scenario.file import load_scenario, shipped_scenarios
from vorq_lab.scenario.model import Scenario
from vorq_lab.scenario.size import check_size
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.views.summary import SUMMARY_HEADER, headline, summary_rows

app = Typer()


@app.command()
def run(
    name_or_file: Annotated[
        str, Argument(help=f"A scenario file, or one of: {', '.join(shipped_scenarios())}.")
    ],
    engine: Annotated[Engine, Option(help="The contracts on anvil, or their fast twin.")] = "chain",
    seed: Annotated[int | None, Option(min=0, max=2**64 - 1, help="Replaces the file's.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the summary and every event.")] = False,
    html: Annotated[Path | None, Option(help="Write a report that opens offline.")] = None,
) -> None:
    """Play a scenario, and sum up how each provider did."""
    scenario = load_scenario(name_or_file)
    if seed is not None:
        scenario = scenario.replace(seed=seed)
    try:
        check_size(scenario, engine)
    except InputError as error:
        raise InputError(f"{name_or_file}: {error}") from None
    check_outputs(html, inputs=[name_or_file])
    trace = play(scenario, engine)
    if html:
        from vorq_lab.views.report import run_report

        write_text(html, run_report(trace))
    if as_json:
        print(json.dumps(trace.to_json()))
    else:
        sum_up(trace)


def play(scenario: Scenario, engine: Engine) -> Trace:
    with progress(f"{scenario.name} on the {engine}", scenario.duration) as advance:
        return simulate(scenario, engine, progress=advance)


def sum_up(trace: Trace) -> None:
    say(headline(trace))
    say_table(SUMMARY_HEADER, summary_rows(trace))
