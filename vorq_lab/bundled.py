"""Where the notebooks, the contracts and the shipped scenarios are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

# A wheel carries the top-level folders inside the package; a checkout has them beside it.
IN_CHECKOUT = not (_PACKAGE / "bundle").is_dir()
_ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundle"

NOTEBOOKS = _ROOT / "notebooks"
CONTRACTS = _ROOT / "contracts"
SCENARIOS = _PACKAGE / "scenarios"
