"""Compare runs, hosts or kernels: what differs around them, and what changed from A to B."""

import argparse
import math
import sys
import traceback
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..analysis.changes import compare
from ..report import comparison
from ..runs.run import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "a",
        metavar="A",
        type=Path,
        nargs="+",
        help="the baseline run's folder; with several, the spread between them is allowed for",
    )
    parser.add_argument("b", metavar="B", type=Path, help="the folder of the run to judge; it may be A again")
    parser.add_argument("--hosts", nargs=2, metavar=("A", "B"), help="compare these two hosts")
    parser.add_argument("--targets", nargs=2, metavar=("A", "B"), help="compare these two targets")
    parser.add_argument("--metric", action="append", help="compare this and not the study's main metrics")
    parser.add_argument("--margin", default="5%", help="what counts as the same (default: 5%%)")
    parser.add_argument("--all", action="store_true", help="cut no list short")
    parser.add_argument("--json", action="store_true", help="print JSON, with no list cut short")
    parser.add_argument(
        "--fail-on-regression",
        action="store_true",
        help="exit with 1 if B is worse, 0 if it is not, and 125 where that cannot be told",
    )


def run(args: argparse.Namespace) -> int:
    if not args.fail_on_regression:
        _compare(args)
        return 0
    # `git bisect run` would take an error's usual exit code to mean a bad commit.
    try:
        return _compare(args)
    except (FsrigError, OSError) as error:
        print(f"fsrig: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return comparison.CANNOT_TELL


def _compare(args: argparse.Namespace) -> int:
    margin = _margin(args.margin)
    *baseline, b = (Run.open(path).measured() for path in (*args.a, args.b))
    known = {name for a in baseline for workload in a.study.workloads.values() for name in workload.metrics}
    if unknown := set(args.metric or ()) - known:
        raise FsrigError(f'A has no metric "{min(unknown)}". It has {", ".join(sorted(known))}.')
    pairs, notes = comparison.against_baseline(baseline, b, args.hosts, args.targets)
    found = compare(pairs, margin, args.metric or ())
    if args.json:
        print(comparison.as_json(found, margin, notes), end="")
    else:
        print(comparison.as_text(found, margin, args.all, notes), end="")
    if not any(each.changes for each in found):
        raise FsrigError(
            "Nothing was compared: the runs share no point of a workload with the same definition."
        )
    return comparison.conclusion(found, margin)[0]


def _margin(text: str) -> float:
    try:
        margin = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        margin = math.nan
    if not 0 <= margin < (math.inf if text.endswith("%") else 1):
        raise FsrigError(f'--margin: "{text}" is not a margin. Write it like 5% or 0.05.')
    return margin
