"""What one flipped bit in a run folder does, for each format. See docs/reference/run-folder.md."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.support import flips

SAVED = Path(__file__).resolve().parents[1] / "tests/data/runs"
FLIPS = {
    "format-1-crash": 340,
    "format-1-pmem-fio": 100,
    "format-2-budget": 60,
    "format-2-kernels": 60,
    "format-2-plain": 120,
    "format-2-pool": 40,
    "format-2-retake": 170,
    "format-3-budget": 450,
}

by_format: dict[str, Counter[str]] = defaultdict(Counter)
with tempfile.TemporaryDirectory() as folder:
    for name, count in FLIPS.items():
        by_format[name.split("-")[1]] += flips.outcomes(SAVED / name, Path(folder), count)
for number, found in by_format.items():
    print(f"Format {number}: {found.total()} flips")
    for outcome in (flips.NAMED, flips.UNNAMED, flips.HARMLESS, flips.UNANNOUNCED, flips.TRACEBACK):
        print(f"  {found[outcome]:4}  {outcome}")
