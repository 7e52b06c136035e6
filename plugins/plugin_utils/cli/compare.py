"""Compare runs, hosts or kernels: what differs around them, and what changed from A to B."""

import argparse
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..analysis.changes import compare
from ..analysis.levels import SPREAD
from ..report import comparison
from ..runs import nights
from ..runs.run import Run
from ..study import values, variables


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "a",
        metavar="A",
        type=Path,
        nargs="+",
        help="the baseline run's folder; with several, the intervals allow for their variation",
    )
    parser.add_argument("b", metavar="B", type=Path, help="the folder of the run to judge; it may be A again")
    parser.add_argument("--hosts", nargs=2, metavar=("A", "B"), help="compare these two hosts")
    parser.add_argument("--targets", nargs=2, metavar=("A", "B"), help="compare these two targets")
    configure_judging(parser, "B is worse")
    parser.add_argument("--all", action="store_true", help="print long lists in full")
    parser.add_argument("--json", action="store_true", help="print JSON, with all lists in full")


def configure_judging(parser: argparse.ArgumentParser, failure: str) -> None:
    """The options that `fsrig history` has too."""
    parser.add_argument("--metric", action="append", help="judge this and not the study's main metrics")
    parser.add_argument("--margin", default="5%", help="what counts as the same (default: 5%%)")
    parser.add_argument(
        "--spread",
        default=f"{SPREAD:.0%}",
        help="the standard deviation between runs, assumed where there are few (default: %(default)s)",
    )
    parser.add_argument(
        "--fail-on-regression",
        action="store_true",
        help=f"exit with 1 if {failure}, and with 125 if that is undecided",
    )


def margin_and_spread(args: argparse.Namespace) -> tuple[float, float]:
    with variables.about("--margin"):
        margin = values.margin(args.margin)
    with variables.about("--spread"):
        if not 0 <= (spread := values.number(args.spread)) < 1:
            raise FsrigError(f'"{args.spread}" is not a spread. Write a percentage under 100, such as 3%.')
    return margin, spread


def run(args: argparse.Namespace) -> int:
    return as_gate(_compare, args)


def as_gate(judge: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    if not args.fail_on_regression:
        judge(args)
        return 0
    # `git bisect run` would take an error's usual exit code to mean a bad commit.
    try:
        return judge(args)
    except (FsrigError, OSError) as error:
        print(f"fsrig: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return comparison.CANNOT_TELL


def _compare(args: argparse.Namespace) -> int:
    margin, spread = margin_and_spread(args)
    *baseline, b = (Run.open(path).measured() for path in (*args.a, args.b))
    known = {name for a in baseline for workload in a.study.workloads.values() for name in workload.metrics}
    if unknown := set(args.metric or ()) - known:
        raise FsrigError(f'A has no metric "{min(unknown)}". It has {", ".join(sorted(known))}.')
    accepted = [
        a.path for path, a in zip(args.a, baseline, strict=True) if nights.is_accepted(path, a.request)
    ]
    pairs, notes = comparison.against_baseline(baseline, b, args.hosts, args.targets)
    found = compare(pairs, margin, args.metric or (), spread, accepted)
    if args.json:
        print(comparison.as_json(found, margin, notes), end="")
    else:
        print(comparison.as_text(found, margin, args.all, notes), end="")
    if not any(each.changes for each in found):
        raise FsrigError(
            "Nothing was compared: the runs share no point of a workload with the same definition."
        )
    return comparison.conclusion(found, margin)[0]
