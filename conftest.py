"""What must hold whichever folder pytest is pointed at."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_progress_record(tmp_path_factory, monkeypatch):
    """No test may add to the record of whoever runs it."""
    monkeypatch.setenv("VORQ_LAB_PROGRESS", str(tmp_path_factory.mktemp("reader") / "record.json"))


def pytest_addoption(parser):
    parser.addoption(
        "--recordings",
        type=Path,
        default=Path(__file__).parent / "tests" / "conformance" / "recordings",
        metavar="DIR",
        help="holds contracts/*.json, daemon/{runs,relayed}/*.json and daemon/configs.json",
    )


def pytest_collectstart(collector):
    # Notebooks are saved with each output's text form alone, and that is what nbval compares.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
