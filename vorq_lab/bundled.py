"""Where the notebooks, the contracts and the shipped scenarios are, and where the lab runs."""

import sys
from pathlib import Path

# There, Python has no processes, no threads, and no folder that a reader can open.
IN_BROWSER = sys.platform == "emscripten"

_PACKAGE = Path(__file__).parent

# A wheel carries the top-level folders inside the package; a checkout has them beside it.
IN_CHECKOUT = not (_PACKAGE / "bundle").is_dir()
_ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundle"

NOTEBOOKS = _ROOT / "notebooks"
CONTRACTS = _ROOT / "contracts"
SCENARIOS = _PACKAGE / "scenarios"
