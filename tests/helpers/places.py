"""Where the checkout and the tests' files are."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES, RELEASED = ROOT / "tests/cases", ROOT / "tests/released"
