"""`vorq-lab run`: play a scenario."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

from vorq_lab.errors import InputError
from vorq_lab.inputs.flags import Force, Html
from vorq_lab.network import Engine
from vorq_lab.outputs import Outputs
from vorq_lab.report.summary import run_report, summed_up
from vorq_lab.report.terminal import play, put_out
from vorq_lab.scenario.file import load_scenario, shipped_scenarios
from vorq_lab.scenario.size import check_size

app = Typer()


@app.command()
def run(
    name_or_file: Annotated[
        str, Argument(help=f"A scenario file, or one of: {', '.join(shipped_scenarios())}.")
    ],
    engine: Annotated[Engine, Option(help="The contracts on anvil, or their fast twin.")] = "chain",
    seed: Annotated[int | None, Option(min=0, max=2**64 - 1, help="Replaces the file's.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the summary and every event.")] = False,
    html: Html = None,
    force: Force = False,
) -> None:
    """Play a scenario, and sum up how each provider did."""
    with Outputs(force, report=html) as outputs:
        scenario = load_scenario(name_or_file)
    if seed is not None:
        scenario = scenario.replace(seed=seed)
    try:
        check_size(scenario, engine)
    except InputError as error:
        raise InputError(f"{name_or_file}: {error}") from None
    trace = play(scenario, engine)
    result = json.dumps(trace.to_json()) if as_json else summed_up(trace)
    put_out(result, outputs, report=lambda: run_report(trace))
