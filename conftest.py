"""Options must be declared at the root, whichever folder pytest is pointed at."""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption(
        "--recordings",
        type=Path,
        default=Path(__file__).parent / "tests" / "conformance" / "recordings",
        metavar="DIR",
        help="holds contracts/*.json, daemon/runs/*.json and daemon/configs.json",
    )
