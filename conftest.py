"""What must hold whichever folder pytest is pointed at."""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption(
        "--recordings",
        type=Path,
        default=Path(__file__).parent / "tests" / "conformance" / "recordings",
        metavar="DIR",
        help="holds contracts/*.json, daemon/runs/*.json and daemon/configs.json",
    )


def pytest_collectstart(collector):
    # Notebooks are saved with each output's text form alone, and that is what nbval compares.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
